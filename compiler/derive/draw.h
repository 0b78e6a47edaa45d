// The language's distributions, as functions of one uniform draw.
#pragma once

#include <span>

#include "compiler/expr/expr.h"
#include "dsl/program.h"

namespace settle::derive {

// `uniform` lies strictly between 0 and 1. A normal quantile has a relative error under 1e-6.
ir::Expr draw(dsl::Distribution distribution, std::span<const ir::Expr> arguments, ir::Expr uniform);

}  // namespace settle::derive
