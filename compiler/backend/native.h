// Kernels compiled ahead of time, as files.
#pragma once

#include <string>

#include "compiler/backend/backend.h"
#include "compiler/emit_c/header.h"

namespace settle::backend {

// Writes an object, a static library or a shared library, as `path` ends in .o, .a or .so, and beside it a
// header that ends in .h, whose path it returns. Each file appears whole or not at all. A shared library
// needs lld. Throws std::invalid_argument for any other ending, and std::runtime_error if a file cannot be
// written or if the header would replace one that Settle did not write.
std::string write_native(const emit_c::Library& library, const Target& target, const std::string& path);

}  // namespace settle::backend
