#include "compiler/graph/solvers.h"

#include "compiler/graph/accelerate.h"

namespace settle::graph {
namespace {

using ir::Array;

Array moved(const System& system, int unit, Array from, Array to) {
  const Array next = ir::map(from->shape, system.damp(unit, ir::read(from), ir::read(to)));
  system.context.set_origin(next, {system.model.units[unit].variable->name});
  return next;
}

Proposal damped_step(const System& system, ir::Index step, const State& state) {
  Proposal proposal{state, system.targets(state, step), state};
  for (int unit : system.iterated)
    proposal.next[unit] = moved(system, unit, state[unit], proposal.target[unit]);
  return proposal;
}

// Updates an array element by element, each seeing the newest values. Gives F as it was met, and the array.
std::pair<Array, Array> sweep_elements(const System& system, const dsl::OrderEntry& entry, ir::Index step,
                                       State state, int visit) {
  ir::Context& context = system.context;
  const ir::Shape shape = state[entry.unit]->shape;
  const int64_t size = ir::element_count(shape);
  LoopBuilder loop(context, 1);
  ir::Index element = loop.counter();
  if (entry.visit == dsl::Visit::Shuffled) {
    const auto phase = &system.phase - system.model.phases.data();
    const Array key = ir::variable(context, "random/order", ir::Role::Setting, {2}, false);
    element = ir::shuffle(key, phase * std::ssize(state) + entry.unit, element, step, size);
  }
  std::vector<ir::Index> position;
  int64_t stride = size;
  for (int64_t extent : shape)
    position.push_back(ir::remainder(ir::quotient(element, stride /= extent), extent));

  const Array met = loop.carry(state[entry.unit]);
  const Array values = state[entry.unit] = loop.carry(state[entry.unit]);
  const ir::Expr target = ir::read(system.next_at(entry.unit, state, step, visit), position);
  loop.set(met, ir::map({}, target), position);
  loop.set(values, ir::map({}, system.damp(entry.unit, ir::read(values, position), target)), position);
  loop.finish(ir::constant(context, double(size)));
  return {loop.result(met), loop.result(values)};
}

Proposal sweep_step(const System& system, ir::Index step, const State& state) {
  Proposal proposal{state, State(state.size()), state};
  std::vector<int> visits(state.size());
  for (const dsl::OrderEntry& entry : system.sweep_order()) {
    const int visit = visits[entry.unit]++;
    Array target;
    Array& next = proposal.next[entry.unit];
    if (entry.visit == dsl::Visit::Whole) {
      target = system.next_at(entry.unit, proposal.next, step, visit);
      next = moved(system, entry.unit, next, target);
    } else {
      std::tie(target, next) = sweep_elements(system, entry, step, proposal.next, visit);
    }
    // Only at its first visit does an array still have the value that F is compared with.
    if (visit == 0) proposal.target[entry.unit] = target;
  }
  return proposal;
}

}  // namespace

// The loop ignores the starting values of derived arrays, so half a damped step passes them on first.
State solver_start(const System& system, const State& state) {
  if (system.derived.empty()) return state;
  State start = state;
  ir::Substitution value = system.at(state, ir::index(system.context, 0));
  for (int unit : system.iterated) {
    const ir::Expr from = ir::read(state[unit]);
    const ir::Expr gap = ir::enclose(ir::read(value(system.next(unit))) - from);
    start[unit] = ir::map(state[unit]->shape, from + 0.5 * system.rate(unit) * gap);
  }
  return start;
}

Proposal solver_step(const System& system, LoopBuilder& loop, const State& state, Precision precision) {
  if (system.method == dsl::Method::Sweep) return sweep_step(system, loop.counter(), state);
  if (system.method == dsl::Method::Damped || system.iterated.empty())
    return damped_step(system, loop.counter(), state);
  return accelerated_step(system, loop, state, precision);
}

}  // namespace settle::graph
