#include "compiler/graph/system.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

namespace settle::graph {
namespace {

bool contains(const std::vector<int>& units, int unit) {
  return std::ranges::find(units, unit) != units.end();
}

// Moves each draw along its stream.
class Redrawer : public ir::Rewriter {
 public:
  explicit Redrawer(int64_t distance) : distance_(distance) {}

 private:
  ir::Expr rewrite(ir::Expr e) override {
    if (e->op != ir::Op::Uniform) return Rewriter::rewrite(e);
    return ir::uniform(e->operands[0]->array, int64_t(e->value), e->indices[0] + distance_, e->indices[1]);
  }

  int64_t distance_;
};

}  // namespace

ir::Expr Settings::scalar(const std::string& name, double value) {
  values_[name] = value;
  return ir::read(ir::variable(context_, name, ir::Role::Setting, {}, false));
}

System::System(const derive::Model& model, const derive::Phase& phase, dsl::Solver solver, bool freeze_held,
               Settings& settings)
    : model(model), phase(phase), solver(std::move(solver)), context(*model.context), settings(settings) {
  if (!freeze_held) {
    for (const derive::HeldInput& held : phase.held) held_[held.variable] = held.value;
  }
  ir::Substitution resolve(held_);
  for (const derive::UnitRule& rule : phase.rules) {
    next_.push_back(rule.next && !rule.clamp ? resolve(rule.next) : ir::Array{});
    reads_.push_back(next_.back() ? units_read(next_.back()) : std::vector<int>{});
  }
  classify();
  method = choose_method();
  if ((method == dsl::Method::Anderson || method == dsl::Method::Newton) && this->solver.steps != 0)
    cut_cycles();
}

// An F that draws or names `step` is another function at each step, so it is only ever iterated.
dsl::Method System::choose_method() const {
  const bool varies = std::ranges::any_of(iterated, [&](int unit) { return next_[unit]->loops != 0; });
  if (solver.method == dsl::Method::Default) return varies ? dsl::Method::Damped : dsl::Method::Newton;
  const bool draws = std::ranges::any_of(iterated, [&](int unit) { return phase.rules[unit].sampled; });
  if (draws && (solver.method == dsl::Method::Anderson || solver.method == dsl::Method::Newton)) {
    throw dsl::CompileError(
        *model.program, solver.span,
        fmt::format("phase '{}' draws at each step, so it cannot be accelerated", phase.name),
        "solve it with sweep or damped");
  }
  return solver.method;
}

// An order in which each of these arrays comes after those of them that it reads, if there is one.
std::optional<std::vector<int>> System::acyclic_order(std::vector<int> pending) const {
  std::vector<int> order;
  const auto is_ready = [&](int unit) {
    return std::ranges::find_first_of(reads_[unit], pending) == reads_[unit].end();
  };
  while (!pending.empty()) {
    const auto ready = std::ranges::find_if(pending, is_ready);
    if (ready == pending.end()) return std::nullopt;
    order.push_back(*ready);
    pending.erase(ready);
  }
  return order;
}

// Derives the largest arrays first, and among equals those that the fewest others read.
void System::cut_cycles() {
  std::vector<int> readers(next_.size());
  for (int unit : iterated) {
    for (int read : reads_[unit]) ++readers[read];
  }
  std::vector<int> candidates = iterated;
  std::ranges::sort(candidates, {}, [&](int unit) {
    return std::tuple(-ir::element_count(next_[unit]->shape), readers[unit], unit);
  });
  for (int unit : candidates) {
    std::vector<int> more = derived;
    more.push_back(unit);
    if (auto order = acyclic_order(std::move(more))) {
      derived = std::move(*order);
      std::erase(iterated, unit);
    }
  }
}

void System::classify() {
  std::set<int> named;
  std::set<int> recorded;
  for (const std::vector<int>& reads : reads_) named.insert(reads.begin(), reads.end());
  for (const derive::Report& report : phase.reports) {
    if (!report.each_step) continue;
    for (int unit : units_read(report.value)) recorded.insert(unit);
  }
  for (int unit = 0; unit < std::ssize(next_); ++unit) {
    if (!next_[unit]) continue;
    const bool may_be_set_once =
        model.units[unit].partner >= 0 && !recorded.contains(unit) && !next_[unit]->loops;
    if (may_be_set_once && reads_[unit].empty()) {
      set_first.push_back(unit);
    } else {
      (may_be_set_once && !named.contains(unit) ? set_last : iterated).push_back(unit);
    }
  }
}

ir::Substitution System::at(const State& state, ir::Index step) const {
  std::unordered_map<ir::Array, ir::Array> values;
  for (size_t unit = 0; unit < state.size(); ++unit) values[model.units[unit].variable] = state[unit];
  return ir::Substitution(std::move(values), {{ir::counter(context, 0), step}});
}

ir::Array System::next_at(int unit, const State& state, ir::Index step, int visit) const {
  const ir::Array next =
      visit == 0 ? next_[unit] : Redrawer(visit * ir::element_count(next_[unit]->shape))(next_[unit]);
  std::unordered_map<ir::Array, ir::Array> values;
  for (int read : reads_[unit]) values[model.units[read].variable] = state[read];
  return ir::Substitution(std::move(values), {{ir::counter(context, 0), step}})(next);
}

void System::assign(const std::vector<int>& units, State& state, ir::Index step) const {
  ir::Substitution value = at(state, step);
  for (int unit : units) state[unit] = value(next(unit));
}

State System::completed(State state, ir::Index step) const {
  for (int unit : derived) {
    state[unit] = next_at(unit, state, step);
    context.set_origin(state[unit], {model.units[unit].variable->name});
  }
  return state;
}

State System::targets(const State& state, ir::Index step) const {
  State values(state.size());
  ir::Substitution value = at(completed(state, step), step);
  for (int unit : iterated) values[unit] = value(next_[unit]);
  return values;
}

ir::Array System::resolved(ir::Array array) const { return ir::Substitution(held_)(array); }

std::vector<int> System::units_read(ir::Array array) const {
  const std::vector<ir::Array> all = ir::reachable(std::span(&array, 1));
  const std::set<ir::Array> read(all.begin(), all.end());
  std::vector<int> units;
  for (int unit = 0; unit < std::ssize(model.units); ++unit) {
    if (read.contains(model.units[unit].variable)) units.push_back(unit);
  }
  return units;
}

ir::Expr System::rate(int unit) const {
  if (model.units[unit].added) unit = model.units[unit].partner;
  std::string name = "rate/" + phase.name;
  double rate = solver.rate;
  for (const dsl::UnitRate& own : phase.source->rates) {
    if (own.unit != unit) continue;
    name += "/" + model.units[unit].variable->name;
    rate = own.rate;
  }
  return rate == 1 ? ir::constant(context, 1) : settings.scalar(name, rate);
}

ir::Expr System::damp(int unit, ir::Expr from, ir::Expr to) const {
  return ir::is_constant(rate(unit), 1) ? to : from + rate(unit) * (to - from);
}

std::vector<dsl::OrderEntry> System::freshest_order(std::vector<int> pending) const {
  std::vector<dsl::OrderEntry> order;
  std::vector<bool> is_pending(reads_.size());
  for (int unit : pending) is_pending[unit] = true;
  // Best is an array that waits for the fewest others; then one that the latest update feeds.
  const auto rank = [&](int unit) {
    const auto waits = std::ranges::count_if(reads_[unit], [&](int u) { return u != unit && is_pending[u]; });
    return std::pair(waits, order.empty() || !contains(reads_[unit], order.back().unit));
  };
  while (!pending.empty()) {
    const auto best = std::ranges::min_element(pending, {}, rank);
    order.push_back({*best});
    is_pending[*best] = false;
    pending.erase(best);
  }
  return order;
}

std::vector<dsl::OrderEntry> System::sweep_order() const {
  std::vector<dsl::OrderEntry> order = solver.order;
  std::erase_if(order, [&](const dsl::OrderEntry& entry) { return !contains(iterated, entry.unit); });
  std::vector<int> pending = iterated;
  for (const dsl::OrderEntry& entry : order) std::erase(pending, entry.unit);

  std::vector<std::string> missing;
  for (int unit : pending) {
    if (!model.units[unit].added) missing.push_back(model.units[unit].variable->name);
  }
  if (!solver.order.empty() && !missing.empty()) {
    throw dsl::CompileError(
        *model.program, solver.span,
        fmt::format("the order in phase '{}' leaves out {}", phase.name, fmt::join(missing, ", ")),
        "name every array that changes, or give no order");
  }
  for (dsl::OrderEntry entry : freshest_order(std::move(pending))) {
    // Feedback meets the transposed system, which needs the same care.
    const auto partner =
        std::ranges::find(solver.order, model.units[entry.unit].partner, &dsl::OrderEntry::unit);
    if (partner != solver.order.end()) entry.visit = partner->visit;
    order.push_back(entry);
  }
  return order;
}

}  // namespace settle::graph
