#include "compiler/graph/linear_model.h"

#include <algorithm>

#include "compiler/derive/differentiate.h"
#include "compiler/graph/scalars.h"

namespace settle::graph {
namespace {

using ir::Array;
using ir::Expr;
using ir::Index;
using ir::Op;

constexpr int kAndersonMemory = 6;
constexpr int kKrylovSize = 12;

Expr is_same(Index a, Index b) { return ir::apply(Op::Equal, {ir::value_of(a), ir::value_of(b)}); }

// `vector` less its parts along the rows of `basis`, each of which has this squared length or is 0.
State orthogonalised(const Space& space, const State& vector, const State& basis, Index row,
                     Expr squared_length) {
  const Expr parts = space.sum([&](int u) { return space.in_row(basis, u, row) * ir::read(vector[u]); });
  const Expr shares = ir::enclose(parts / squared_length);
  return space.vector([&](int u) {
    return ir::read(vector[u]) - ir::sum(std::span(&row, 1), shares * space.in_row(basis, u, row));
  });
}

// `vector` with the given squared length; or 0, if its own is not above `least`.
State stretched(const Space& space, const State& vector, Expr squared_length, Expr least) {
  const Expr own = space.squared_norm([&](int u) { return ir::read(vector[u]); });
  const Expr factor =
      ir::enclose(ir::where(below(least, own), ir::power(squared_length / own, {1, 2}), space.number(0)));
  return space.vector([&](int u) { return factor * ir::read(vector[u]); });
}

// Solves the system [matrix | right side] by Gauss-Jordan elimination, which needs no pivoting as the matrix
// is positive definite. An unknown whose pivot is not above `least_pivot` is 0.
Array eliminated(Array augmented, Expr least_pivot) {
  ir::Context& context = *augmented->context;
  const int64_t rows = augmented->shape[0];
  const Index a = ir::axis(context, 0, rows);
  const Index b = ir::axis(context, 1, rows + 1);
  LoopBuilder loop(context, 1);
  const Index k = loop.counter();
  const Array matrix = loop.carry(augmented);
  const Expr pivot = ir::read(matrix, {k, k});
  const Expr inverse =
      ir::enclose(ir::where(below(least_pivot, pivot), ir::power(pivot, -1), number(pivot, 0)));
  const Expr pivot_row = ir::enclose(inverse * ir::read(matrix, {k, b}));
  const Expr pivot_column = ir::enclose(ir::read(matrix, {a, k}) - is_same(a, k));
  loop.set(matrix, ir::where(is_same(a, k), pivot_row, ir::read(matrix) - pivot_column * pivot_row));
  loop.finish(ir::constant(context, double(rows)));
  return ir::map({rows}, ir::read(loop.result(matrix), {a, ir::index(context, rows)}));
}

}  // namespace

// The bound also stops the scale from being moved out of a sum of squares, which would then underflow.
Expr Point::scaled(int unit, Expr element) const {
  constexpr double kBound = 1e15;
  return smaller(ir::enclose(ir::power(scales[unit], -1)) * element, kBound);
}

Point measure(const Space& space, const State& x, const State& target, const State& earlier) {
  const State sizes = space.vector([&](int u) {
    return larger(ir::apply(Op::Abs, {ir::read(x[u])}), ir::apply(Op::Abs, {ir::read(target[u])}));
  });
  Point point{x, target, std::vector<Expr>(x.size())};
  for (int u : space.system.iterated) {
    const Expr size =
        ir::reduce(ir::Reducer::Max, ir::axes(space.system.context, space.shape(u)), ir::read(sizes[u]));
    point.scales[u] =
        ir::enclose(larger(larger(size, 0.5 * ir::read(earlier[u])), limits_of(space.precision).tiny));
  }
  point.residual = space.vector([&](int u) { return point.scaled(u, ir::read(target[u]) - ir::read(x[u])); });
  point.squared_size = space.squared_norm([&](int u) { return point.scaled(u, ir::read(sizes[u])); });
  return point;
}

int64_t model_rows(const System& system) {
  int64_t elements = 0;
  for (int unit : system.iterated) elements += ir::element_count(system.model.units[unit].variable->shape);
  const int usual = system.method == dsl::Method::Newton ? kKrylovSize : kAndersonMemory;
  return std::clamp<int64_t>(elements, 1, system.solver.memory.value_or(usual));
}

LinearModel secant_model(const Space& space, LoopBuilder& loop, const Point& point, const State& accepted,
                         const State& accepted_target, Expr keeps) {
  const int64_t rows = model_rows(space.system);
  const Index row = space.row(rows);
  const Index slot = ir::remainder(loop.counter(), rows);
  const State zeros = space.stack(rows, [&](int) { return space.number(0); });
  const State places = space.carry(loop, zeros);
  const State residuals = space.carry(loop, zeros);
  const Array is_known = loop.carry(ir::filled(space.system.context, {rows}, 0));
  space.set(loop, places, accepted, {slot});
  space.set(loop, residuals,
            space.vector([&](int u) { return ir::read(accepted_target[u]) - ir::read(accepted[u]); }),
            {slot});
  loop.set(is_known, tabulate({row}, either(is_same(row, slot), both(keeps, ir::read(is_known, {row})))));

  const auto move = [&](int u) {
    return point.scaled(u, space.in_row(places, u, row) - ir::read(point.x[u]));
  };
  const auto change = [&](int u) {
    return point.scaled(u, space.in_row(residuals, u, row)) - ir::read(point.residual[u]);
  };
  return {space.stack(rows, move), space.stack(rows, change), is_known};
}

LinearModel krylov_model(const Space& space, const Point& point) {
  const System& system = space.system;
  const int64_t rows = model_rows(system);
  const Expr length = ir::enclose(larger(point.squared_size, limits_of(space.precision).tiny));
  const State zeros = space.stack(rows, [&](int) { return space.number(0); });
  LoopBuilder loop(system.context, 1);
  const State basis = space.carry(loop, zeros);
  const State changes = space.carry(loop, zeros);
  const State move = space.carry(loop, stretched(space, point.residual, length, space.number(0)));

  std::vector<Array> outputs;
  std::vector<Array> variables;
  std::vector<Array> tangents;
  for (int u : system.iterated) {
    outputs.push_back(point.target[u]);
    variables.push_back(point.x[u]);
    tangents.push_back(ir::map(space.shape(u), point.scales[u] * ir::read(move[u])));
  }
  const std::vector<Array> slopes = derive::jvp(outputs, variables, tangents);
  const State change = space.vector([&](int u) {
    const Array slope = slopes[std::ranges::find(system.iterated, u) - system.iterated.begin()];
    return (slope ? point.scaled(u, ir::read(slope)) : space.number(0)) - ir::read(move[u]);
  });

  // The basis does not hold this trip's move yet.
  const Expr along_move = space.sum([&](int u) { return ir::read(change[u]) * ir::read(move[u]); });
  const Expr share = ir::enclose(along_move / length);
  const State across = space.vector([&](int u) { return ir::read(change[u]) - share * ir::read(move[u]); });
  const State fresh = orthogonalised(space, across, basis, space.row(rows), length);
  space.set(loop, basis, move, {loop.counter()});
  space.set(loop, changes, change, {loop.counter()});
  space.set(loop, move, stretched(space, fresh, length, limits_of(space.precision).epsilon * 1e-3 * length));
  loop.finish(space.number(double(rows)));
  return {space.result(loop, basis), space.result(loop, changes)};
}

Array best_weights(const Space& space, const LinearModel& model, const Point& point, int64_t rows) {
  const double epsilon = limits_of(space.precision).epsilon;
  const Index a = space.row(rows, 0);
  const Index b = space.row(rows, 1);
  const Index column = space.row(rows + 1, 1);
  const auto change = [&](int u, Index row) { return space.in_row(model.changes, u, row); };
  const Array gram = tabulate({a, b}, space.sum([&](int u) { return change(u, a) * change(u, b); }));
  const Expr right = -space.sum([&](int u) { return change(u, a) * ir::read(point.residual[u]); });

  // The diagonal is raised by more than the sums can be wrong.
  const Expr raised = (32 * epsilon * is_same(a, column) + 1) * ir::read(gram, {a, column});
  Expr entry = ir::where(below(ir::value_of(column), double(rows)), raised, right);
  if (model.is_known) entry = ir::where(ir::read(model.is_known, {a}), entry, space.number(0));
  return eliminated(tabulate({a, column}, entry), ir::enclose(4 * epsilon * epsilon * point.squared_size));
}

}  // namespace settle::graph
