// Runs LLVM: a few passes, then its code generator.
#pragma once

#include <string>
#include <vector>

#include "compiler/backend/backend.h"

namespace settle::backend {

// The same code as emit_object's, made on several cores if the module is large. The objects refer to each
// other.
std::vector<std::string> emit_objects_in_parallel(const Export& source, const Target& target);

}  // namespace settle::backend
