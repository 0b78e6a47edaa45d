// Solves g_E - L g_E = E term by term, for an error that is not held.
#pragma once

#include <optional>
#include <unordered_map>
#include <vector>

#include "compiler/derive/degree.h"
#include "compiler/derive/model.h"

namespace settle::derive {

constexpr int kQuadraturePoints = 30;

struct ErrorPotential {
  ir::Expr value;  // g_E
  // It has the slopes of g_E by the units of nonzero degree, once ErrorSolver::slopes() are put into those.
  // Where a slope is known outright, it is simpler than the derivative of g_E, and is finite at 0.
  ir::Expr surrogate;
  ir::Expr doubt;  // 0, or NaN where a quadrature has failed
};

class ErrorSolver {
 public:
  explicit ErrorSolver(Degrees& degrees) : degrees_(degrees) {}

  // Nothing if a term of `error` fits no row of the table. Adds the rows that it uses to `note`.
  std::optional<ErrorPotential> solve(ir::Expr error, ErrorNote& note);

  // The variables that stand for known slopes in surrogates, and their values.
  const std::unordered_map<ir::Array, ir::Array>& slopes() const { return slopes_; }

 private:
  using Solution = std::optional<ErrorPotential>;

  Solution solve(ir::Expr e);
  Solution by_degrees(ir::Expr e);
  Solution by_elements(ir::Expr e);
  Solution by_linearity(ir::Expr e);
  Solution of_one_unit(ir::Expr e);
  ErrorPotential with_slope(ir::Expr value, ir::Expr unit, ir::Expr slope, ir::Expr doubt);
  bool is_rough(ir::Expr e);

  Degrees& degrees_;
  std::unordered_map<ir::Array, ir::Array> slopes_;
  std::unordered_map<ir::Expr, Solution> solved_;
  ErrorNote* note_ = nullptr;
};

}  // namespace settle::derive
