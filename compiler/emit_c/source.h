// A loop module as readable, portable C99.
#pragma once

#include <string>

#include "compiler/loops/ir.h"

namespace settle::emit_c {

// The module must be scalar: scheduled for a Machine with vector_bytes = 0. The file exports one
// settle_kernel, named identifier(name), and needs only the thin runtime and libm. `preface` opens it, as a
// comment.
std::string source(const loops::Module& module, const std::string& name, const std::string& preface = "");

}  // namespace settle::emit_c
