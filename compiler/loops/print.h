// The loop IR as text.
#pragma once

#include <string>

#include "compiler/loops/ir.h"

namespace settle::loops {

// Opens with the counts of functions and instructions.
std::string print(const Module& module);
std::string print(const Function& function);

// Bytes that are equal for functions that differ only in names, notes and comments.
std::string structure_key(const Function& function);
// The same for a module. The names of its arrays do count.
std::string structure_key(const Module& module);

// The instructions in a function, at any depth.
int64_t instruction_count(const Function& function);

}  // namespace settle::loops
