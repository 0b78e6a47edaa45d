settle_library(settle_backend . settle_loops)
