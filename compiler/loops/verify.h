// Checks that a loop module is well formed.
#pragma once

#include "compiler/loops/ir.h"

namespace settle::loops {

// Throws std::logic_error, since a fault here is the compiler's own.
void verify(const Module& module);

}  // namespace settle::loops
