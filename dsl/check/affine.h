// Expressions as subscripts.
#pragma once

#include <optional>

#include "dsl/program.h"

namespace settle::dsl {

// Nothing unless it is a whole number plus whole multiples of indices, `step` and table elements, within
// limits.
std::optional<Subscript> to_subscript(const Expr& expr);

// Whether two terms always differ only by their coefficients.
bool same_variable(const SubscriptTerm& a, const SubscriptTerm& b);

bool names_step(const Subscript& subscript);

}  // namespace settle::dsl
