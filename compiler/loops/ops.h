// Facts about the operations of the loop IR.
#pragma once

#include <string_view>
#include <vector>

#include "compiler/loops/ir.h"

namespace settle::loops {

std::string_view name_of(Op op);
std::string_view name_of(Kind kind);

// Whether the result depends on the operands alone.
bool is_pure(Op op);

// Whether an instruction matters even if nothing uses its result.
bool has_effect(Op op);

// Whether Instruction::integer has a meaning.
bool takes_integer(Op op);

// The type of a pure operation on such operands; not for Constant, Lanes or Splat, which choose their lanes.
// Throws std::logic_error if the operands do not fit.
Type result_type(Op op, const std::vector<Type>& operands);

}  // namespace settle::loops
