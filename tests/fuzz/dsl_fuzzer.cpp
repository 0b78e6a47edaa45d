// Any text must give a program or a CompileError. docs/reliability.md has the command.
#include <cstddef>
#include <cstdint>
#include <string>

#include "dsl/load.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  std::string text(reinterpret_cast<const char*>(data), size);
  // `use "PATH"` would read files that are no part of the input.
  if (text.find("use") != std::string::npos && text.find_first_of("\"\x9C\x9D") != std::string::npos)
    return -1;
  try {
    settle::dsl::load_text(std::move(text));
  } catch (const settle::dsl::CompileError&) {
    return 0;
  }
  return 0;
}
