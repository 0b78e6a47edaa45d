# The page's libraries come from Debian's packages. Elsewhere, set these to their folders.
find_path(SETTLE_KATEX katex.min.js PATHS /usr/share/javascript/katex REQUIRED)
find_path(SETTLE_CHARTJS chart.min.js PATHS /usr/share/javascript/chart.js REQUIRED)
find_path(SETTLE_DAGRE dagre.min.js PATHS /usr/lib/python3/dist-packages/xstatic/pkg/dagre/data REQUIRED)
find_path(SETTLE_PRISM prism-core.min.js PATHS /usr/share/nodejs/prismjs/components REQUIRED)
set(SETTLE_NOTICES /usr/share/doc CACHE PATH "Holds PACKAGE/copyright for each of the report's libraries")

set(bundle ${CMAKE_CURRENT_BINARY_DIR}/bundle.html)
file(GLOB page_files CONFIGURE_DEPENDS page/*)
add_custom_command(
  OUTPUT ${bundle}
  COMMAND ${CMAKE_COMMAND} -DKATEX=${SETTLE_KATEX} -DCHARTJS=${SETTLE_CHARTJS} -DDAGRE=${SETTLE_DAGRE}
          -DPRISM=${SETTLE_PRISM} -DNOTICES=${SETTLE_NOTICES} -DOUTPUT=${bundle}
          -P ${CMAKE_CURRENT_SOURCE_DIR}/Bundle.cmake
  DEPENDS Bundle.cmake ${page_files}
  VERBATIM)

find_package(nlohmann_json REQUIRED)
settle_library(settle_report . settle_api nlohmann_json::nlohmann_json)
set_source_files_properties(bundle.cpp PROPERTIES OBJECT_DEPENDS ${bundle}
                            COMPILE_DEFINITIONS SETTLE_BUNDLE="${bundle}")
# JSON takes far longer to optimise than it could ever take to run.
target_compile_options(settle_report PRIVATE -O0)
set_target_properties(settle_report PROPERTIES DISABLE_PRECOMPILE_HEADERS ON)
