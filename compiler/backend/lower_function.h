// One function of the loop IR as LLVM IR: its control, variables and memory.
#pragma once

#include <functional>

#include "compiler/backend/term.h"
#include "compiler/loops/ir.h"

namespace settle::backend {

// What a function needs of its module.
struct Surroundings {
  llvm::Type* real;
  Features features;
  std::function<llvm::Function*(int64_t)> function;
  std::function<llvm::Constant*(int64_t)> constant;
};

llvm::Type* lower_type(loops::Type type, llvm::Type* real);

// Fills in the body of `target`. Variables become stack slots, for a later pass to put in registers.
void lower_function(const loops::Function& source, llvm::Function& target, const Surroundings& surroundings);

}  // namespace settle::backend
