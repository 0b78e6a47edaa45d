#include "compiler/graph/space.h"

namespace settle::graph {
namespace {

constexpr int kFirstRowAxis = ir::kMaxAxes / 2;

}  // namespace

ir::Array tabulate(const std::vector<ir::Index>& axes, ir::Expr body) {
  ir::Shape shape;
  std::vector<ir::Index> renamed(ir::kMaxAxes);
  for (ir::Index axis : axes) {
    renamed[axis->value] = ir::axis(*body->context, int(shape.size()), axis->high + 1);
    shape.push_back(axis->high + 1);
  }
  return ir::map(std::move(shape), ir::substitute_axes(body, renamed));
}

State Space::vector(const Element& element) const {
  State arrays(system.model.units.size());
  for (int unit : system.iterated) arrays[unit] = ir::map(shape(unit), element(unit));
  return arrays;
}

ir::Expr Space::sum(const Element& element) const {
  std::vector<ir::Expr> terms;
  terms.reserve(system.iterated.size());
  for (int unit : system.iterated)
    terms.push_back(ir::sum(ir::axes(system.context, shape(unit)), element(unit)));
  return ir::enclose(ir::add(system.context, terms));
}

ir::Expr Space::squared_norm(const Element& element) const {
  return sum([&](int unit) { return ir::power(element(unit), 2); });
}

ir::Index Space::row(int64_t count, int which) const {
  return ir::axis(system.context, kFirstRowAxis + which, count);
}

State Space::stack(int64_t count, const Element& element) const {
  State arrays(system.model.units.size());
  for (int unit : system.iterated) {
    std::vector<ir::Index> axes = ir::axes(system.context, shape(unit));
    axes.insert(axes.begin(), row(count));
    arrays[unit] = tabulate(axes, element(unit));
  }
  return arrays;
}

ir::Expr Space::in_row(const State& stack, int unit, ir::Index row) const {
  std::vector<ir::Index> subscripts = ir::axes(system.context, shape(unit));
  subscripts.insert(subscripts.begin(), row);
  return ir::read(stack[unit], std::move(subscripts));
}

State Space::carry(LoopBuilder& loop, const State& initial) const {
  State carried(initial.size());
  for (int unit : system.iterated) carried[unit] = loop.carry(initial[unit]);
  return carried;
}

void Space::set(LoopBuilder& loop, const State& carried, const State& next,
                const std::vector<ir::Index>& position) const {
  for (int unit : system.iterated) loop.set(carried[unit], next[unit], position);
}

State Space::result(const LoopBuilder& loop, const State& carried) const {
  State arrays(carried.size());
  for (int unit : system.iterated) arrays[unit] = loop.result(carried[unit]);
  return arrays;
}

}  // namespace settle::graph
