settle_library(settle_dsl .)
