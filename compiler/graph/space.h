// The arrays that a solver iterates, as one vector for each sample.
#pragma once

#include <functional>

#include "compiler/graph/loop_builder.h"
#include "compiler/graph/request.h"
#include "compiler/graph/system.h"

namespace settle::graph {

// A State here is one vector, or a stack of them along a leading axis. Only its iterated arrays are set.
class Space {
 public:
  // An element of a unit's array, in the axes of that array.
  using Element = std::function<ir::Expr(int unit)>;

  Space(const System& system, Precision precision) : system(system), precision(precision) {}

  const System& system;
  const Precision precision;

  ir::Expr number(double value) const { return ir::constant(system.context, value); }
  const ir::Shape& shape(int unit) const { return system.model.units[unit].variable->shape; }

  State vector(const Element& element) const;
  ir::Expr sum(const Element& element) const;
  ir::Expr squared_norm(const Element& element) const;

  // The stack of `count` vectors of this element, in which `row` is an axis beyond those of any unit.
  State stack(int64_t count, const Element& element) const;
  ir::Index row(int64_t count, int which = 0) const;
  // A unit's element in one row of a stack.
  ir::Expr in_row(const State& stack, int unit, ir::Index row) const;

  State carry(LoopBuilder& loop, const State& initial) const;
  void set(LoopBuilder& loop, const State& carried, const State& next,
           const std::vector<ir::Index>& position = {}) const;
  State result(const LoopBuilder& loop, const State& carried) const;
};

// The array of `body` over these Axis indices, in this order.
ir::Array tabulate(const std::vector<ir::Index>& axes, ir::Expr body);

}  // namespace settle::graph
