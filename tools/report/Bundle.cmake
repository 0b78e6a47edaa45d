# A script: writes OUTPUT, which is page/page.html with its styles, fonts, scripts and licences inlined.
set(page ${CMAKE_CURRENT_LIST_DIR}/page)

# concatenate(VARIABLE FILE...)
function(concatenate variable)
  set(all "")
  foreach(path IN LISTS ARGN)
    file(READ ${path} text)
    string(APPEND all "${text}\n")
  endforeach()
  set(${variable} "${all}" PARENT_SCOPE)
endfunction()

concatenate(LIBRARIES ${KATEX}/katex.min.js ${CHARTJS}/chart.min.js ${DAGRE}/dagre.min.js
            ${PRISM}/prism-core.min.js ${PRISM}/prism-clike.min.js ${PRISM}/prism-c.min.js)
concatenate(SCRIPTS ${page}/dom.js ${page}/graph.js ${page}/charts.js ${page}/images.js ${page}/code.js
            ${page}/sections.js)
concatenate(STYLES ${KATEX}/katex.min.css ${page}/style.css)

# KaTeX links to its fonts. Those that our equations need are put in their place.
string(REGEX REPLACE "@font-face{[^}]*}" "" STYLES "${STYLES}")
foreach(font Main-Regular Math-Italic Size1-Regular Size2-Regular Size3-Regular Size4-Regular)
  execute_process(COMMAND base64 --wrap=0 ${KATEX}/fonts/KaTeX_${font}.woff2 OUTPUT_VARIABLE bytes
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX REPLACE "-.*" "" family ${font})
  string(REGEX REPLACE ".*-" "" style ${font})
  string(REPLACE Regular normal style ${style})
  string(APPEND STYLES
         "@font-face{font-family:KaTeX_${family};font-style:${style};src:url(data:font/woff2;base64,${bytes})}\n")
endforeach()

concatenate(LICENCES ${NOTICES}/libjs-katex/copyright ${NOTICES}/libjs-chart.js/copyright
            ${NOTICES}/python3-xstatic-dagre/copyright ${NOTICES}/node-prismjs/copyright)
string(REPLACE "&" "&amp;" LICENCES "${LICENCES}")
string(REPLACE "<" "&lt;" LICENCES "${LICENCES}")

file(READ ${page}/page.html html)
string(CONFIGURE "${html}" html @ONLY)
file(WRITE ${OUTPUT} "${html}")
