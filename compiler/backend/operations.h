// The loop IR's operations on numbers, as LLVM IR.
#pragma once

#include "compiler/backend/term.h"
#include "compiler/loops/ir.h"

namespace settle::backend {

// For each operation from Splat to ZipHigh. `result` is the instruction's type.
Term lower_operation(const loops::Instruction& instruction, llvm::ArrayRef<Term> operands,
                     llvm::Type* result);

}  // namespace settle::backend
