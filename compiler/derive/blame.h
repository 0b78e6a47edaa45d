// Finds the part of a statement that is at fault, and words the diagnostic.
#pragma once

#include <functional>

#include "compiler/derive/degree.h"
#include "compiler/derive/lower.h"

namespace settle::derive {

// For a lowered potential whose degree is not 1.
dsl::Diagnostic blame_potential(const dsl::Program& program, const dsl::Expr& potential,
                                const Lowering& lowering, Degrees& degrees);

// For a lowered error that has no potential. `is_solvable` tries one of its parts.
dsl::Diagnostic blame_error(const dsl::Program& program, const dsl::Expr& error, const Lowering& lowering,
                            Degrees& degrees, const std::function<bool(ir::Expr)>& is_solvable);

}  // namespace settle::derive
