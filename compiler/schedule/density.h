// A guess at the share of an expression's values that are not 0. It steers the schedule, and no result.
#pragma once

#include <set>
#include <string>

#include "compiler/expr/expr.h"

namespace settle::schedule {

// 1 where nothing is known.
double expected_density(ir::Expr e, const std::set<std::string>& sparse_inputs);

}  // namespace settle::schedule
