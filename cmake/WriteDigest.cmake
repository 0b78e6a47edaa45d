# A script: writes the header OUTPUT, which defines MACRO as a digest of the files INPUTS.
foreach(input IN LISTS INPUTS)
  file(SHA256 ${input} digest)
  string(APPEND digests ${digest})
endforeach()
string(SHA256 digest "${digests}")
file(WRITE ${OUTPUT} "#define ${MACRO} \"${digest}\"\n")
