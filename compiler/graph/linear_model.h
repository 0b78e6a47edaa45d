// What Anderson's method and Newton's know of F near a point: some moves, and how each changes F(x) - x.
#pragma once

#include "compiler/graph/space.h"

namespace settle::graph {

// A point, in units that give each of its arrays a size of about 1, so that a faint array counts in full.
struct Point {
  State x;
  State target;                  // F(x)
  std::vector<ir::Expr> scales;  // for each unit array
  State residual;                // F(x) - x, scaled
  ir::Expr squared_size;         // of the larger of x and F(x), scaled

  ir::Expr scaled(int unit, ir::Expr element) const;
};

// `earlier` holds a scalar for each array, which keeps its scale from falling too fast.
Point measure(const Space& space, const State& x, const State& target, const State& earlier);

// Two stacks of scaled vectors.
struct LinearModel {
  State moves;
  State changes;
  ir::Array is_known;  // for each row; null if all are
};

// The differences between `point` and the last points that the loop accepted. `accepted` joins them for the
// next trip, and the others are forgotten unless `keeps` holds.
LinearModel secant_model(const Space& space, LoopBuilder& loop, const Point& point, const State& accepted,
                         const State& accepted_target, ir::Expr keeps);

// An orthogonal basis of the Krylov space of the residual, and its exact derivatives. `point.x` holds
// carries.
LinearModel krylov_model(const Space& space, const Point& point);

// The weights of the rows whose changes best cancel the residual, by regularised least squares. A row that
// adds no more than rounding to the others gets 0, so a singular model gives a finite answer.
ir::Array best_weights(const Space& space, const LinearModel& model, const Point& point, int64_t rows);

// How many rows the solver's model has.
int64_t model_rows(const System& system);

}  // namespace settle::graph
