// The matrix T, and what follows from it alone.
#pragma once

#include <span>

#include "compiler/derive/model.h"

namespace settle::derive {

// The rows of T that the program declares, following Model::units. Throws where Tᵀ + τT is singular.
std::vector<Pairing> declared_pairings(const Model& model);

// (T x) for one array, in its axes; null where its row is 0.
ir::Expr paired_value(const std::vector<Pairing>& pairings, int unit, std::span<const ir::Array> arrays);

// (Tᵀ + τT)⁻¹ slopes, for one array; null where it is 0. `slopes` follows Model::units.
ir::Expr solve_pairing(const std::vector<Pairing>& pairings, ir::Rational slack, int unit,
                       std::span<const ir::Expr> slopes);

bool is_symmetric(const std::vector<Pairing>& pairings);

}  // namespace settle::derive
