// Writes an expression of mixed degree as a sum of parts on which L acts simply.
#pragma once

#include <map>
#include <optional>

#include "compiler/derive/degree.h"

namespace settle::derive {

// For a part of degree j, L value = j * value + residue. So c * log(m), where m has degree k, has the residue
// k * c. A homogeneous part has a null one.
struct Part {
  ir::Expr value;
  ir::Expr residue;
};

using Expansion = std::map<ir::Rational, Part>;

// Distributes products and whole powers over sums of mixed degree. Gives nothing if some term is of another
// kind, or if there would be more than 64 parts.
std::optional<Expansion> expand(ir::Expr e, Degrees& degrees);

}  // namespace settle::derive
