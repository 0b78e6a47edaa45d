// Finds a phase's fixed point in f64, whatever its `solve` says, and the spectral radius there.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compiler/derive/differentiate.h"
#include "compiler/derive/equation.h"
#include "tools/api/check/parts.h"

namespace settle::check {
namespace {

constexpr double kTolerance = 1e-13;
constexpr int64_t kMostSteps = 20000;

Values select(const Values& arrays, int64_t samples, const std::vector<int64_t>& kept) {
  Values selected;
  for (const auto& [name, values] : arrays) {
    const int64_t size = std::ssize(values) / samples;
    for (const int64_t sample : kept)
      std::copy_n(values.begin() + sample * size, size, std::back_inserter(selected[name]));
  }
  return selected;
}

// The arrays whose names start with `from`, with `to` in its place.
Values renamed(const Values& arrays, const std::string& from, const std::string& to) {
  Values found;
  for (const auto& [name, values] : arrays) {
    if (name.starts_with(from)) found[to + name.substr(from.size())] = values;
  }
  return found;
}

bool can_have_fixed_point(const derive::Phase& phase) {
  return std::ranges::none_of(phase.rules,
                              [](const derive::UnitRule& rule) { return rule.next && rule.next->loops; });
}

// The program's own method comes first. Then there are the most robust one, and small steps.
std::vector<dsl::Solver> solvers_to_try(const dsl::Solver& own) {
  std::vector<dsl::Solver> solvers{own, {}, {.method = dsl::Method::Damped, .rate = own.rate / 10}};
  for (dsl::Solver& solver : solvers) {
    solver.steps.reset();
    solver.tol = kTolerance;
    solver.max_steps = kMostSteps;
  }
  return solvers;
}

class Settler {
 public:
  Settler(Subject& subject, int phase)
      : subject_(subject),
        phase_(phase),
        name_(subject.model.phases[phase].name),
        budget_(subject.compile(subject.model, {.precision = graph::Precision::F64,
                                                .phase = phase,
                                                .loaded_units = subject.loaded_units,
                                                .parameter_gradients = true})),
        resume_(resumption(subject.model, phase)),
        samples_(subject.samples),
        // Each sample keeps its draws when others are dropped.
        inputs_(
            joined(subject.per_sample, renamed(budget_.complete({}, samples_), "random/key", "random/key"))) {
    resume_.parameter_gradients = true;
  }

  Settled run(GradientKind kind) {
    const Values ends = run_budget();
    if (!can_have_fixed_point(subject_.model.phases[phase_])) {
      return {gradient_of(ends), point_at(ends, {.steps = 0})};
    }
    Settled settled{.fixed_point = FixedPointCheck{Finding::Failed}};
    for (const dsl::Solver& solver : solvers_to_try(subject_.model.phases[phase_].source->solver)) {
      Kernel kernel = subject_.compile(resuming(solver), resume_);
      Values fixed = kernel.run(starting_at(ends), samples_);
      const std::vector<int64_t> converged = converged_samples(fixed);
      if (converged.empty()) continue;
      const bool all_did = std::ssize(converged) == samples_;
      inputs_ = select(inputs_, samples_, converged);
      samples_ = std::ssize(converged);
      const Values kept_ends = all_did ? ends : run_budget();
      if (!all_did) fixed = kernel.run(starting_at(kept_ends), samples_);
      settled.budget_gradient = gradient_of(kept_ends);
      // A learning signal is a derivative with the units held.
      settled.point =
          point_at(fixed, kind == GradientKind::LearningSignal ? dsl::Solver{.steps = 0} : solver);
      settled.fixed_point = {Finding::Passed, samples_,
                             static_cast<int64_t>(std::ranges::max(fixed.at("steps/" + name_))),
                             std::ranges::max(fixed.at("residual/" + name_))};
      return settled;
    }
    // Rules need not settle for their learning signal to be of use, nor to be run for their own sake.
    const bool is_promised = kind != GradientKind::LearningSignal && kind != GradientKind::None;
    if (is_promised || !subject_.model.phases[phase_].source->solver.steps) return settled;
    return {gradient_of(ends), point_at(ends, {.steps = 0}), FixedPointCheck{Finding::Undecided}};
  }

 private:
  Values run_budget() { return budget_.run(joined(inputs_, subject_.shared), samples_); }
  static Values gradient_of(const Values& outputs) { return renamed(outputs, "gradient/", ""); }

  std::vector<int64_t> converged_samples(const Values& outputs) const {
    std::vector<int64_t> converged;
    for (int64_t sample = 0; sample < samples_; ++sample) {
      if (outputs.at("status/" + name_)[sample] == double{SETTLE_CONVERGED}) converged.push_back(sample);
    }
    return converged;
  }

  Values starting_at(const Values& outputs) const {
    return joined(joined(renamed(outputs, fmt::format("unit/{}/", name_), "start/"), inputs_),
                  subject_.shared);
  }

  derive::Model resuming(const dsl::Solver& solver) const {
    derive::Model model = subject_.edited([&](dsl::Program& program) {
      program.phases[phase_].from.reset();
      program.phases[phase_].solver = solver;
    });
    model.phases[phase_].reports.clear();
    return model;
  }

  Point point_at(const Values& outputs, const dsl::Solver& solver) const {
    return {samples_, joined(renamed(outputs, "held_value/", "held/"), starting_at(outputs)),
            gradient_of(outputs), resuming(solver)};
  }

  Subject& subject_;
  int phase_;
  std::string name_;
  Kernel budget_;
  graph::Request resume_;
  int64_t samples_;
  Values inputs_;
};

// Outputs tangent/UNIT, which is ∂F/∂x at start/UNIT times the inputs direction/UNIT, for the units that
// move.
ir::Graph jacobian_product(const derive::Model& model, const derive::Phase& phase) {
  ir::Context& context = *model.context;
  ir::Substitution resolve = derive::held_values(phase);
  std::unordered_map<ir::Array, ir::Array> starts;
  std::vector<ir::Array> next;
  std::vector<ir::Array> units;
  std::vector<ir::Array> directions;
  for (size_t k = 0; k < model.units.size(); ++k) {
    const ir::Array unit = model.units[k].variable;
    const auto input = [&](const char* prefix) {
      return ir::variable(context, prefix + unit->name, ir::Role::Input, unit->shape, true);
    };
    starts[unit] = input("start/");
    if (!phase.rules[k].next) continue;
    next.push_back(resolve(phase.rules[k].next));
    units.push_back(unit);
    directions.push_back(input("direction/"));
  }
  const std::vector<ir::Array> tangents = derive::jvp(next, units, directions);
  ir::Substitution at_point(std::move(starts));
  ir::Graph graph{model.context};
  for (size_t k = 0; k < units.size(); ++k) {
    graph.outputs.push_back({"tangent/" + units[k]->name,
                             tangents[k] ? at_point(tangents[k]) : ir::filled(context, units[k]->shape, 0)});
  }
  return graph;
}

// Scales each sample's vector to a length of 1, and gives the lengths that they had.
std::vector<double> normalise(Values& arrays, int64_t samples) {
  std::vector<double> lengths(samples);
  for (int64_t sample = 0; sample < samples; ++sample) {
    const auto row = [&](std::vector<double>& values) {
      return std::span(values).subspan(sample * (values.size() / samples), values.size() / samples);
    };
    for (auto& [name, values] : arrays) lengths[sample] += dot(row(values), row(values));
    lengths[sample] = std::sqrt(lengths[sample]);
    if (lengths[sample] == 0) continue;
    for (auto& [name, values] : arrays) {
      for (double& value : row(values)) value /= lengths[sample];
    }
  }
  return lengths;
}

}  // namespace

graph::Request resumption(const derive::Model& model, int phase) {
  graph::Request request{.precision = graph::Precision::F64, .phase = phase};
  request.loaded_units.resize(model.units.size());
  std::iota(request.loaded_units.begin(), request.loaded_units.end(), 0);
  return request;
}

Settled settle_phase(Subject& subject, int phase, GradientKind kind) {
  return Settler(subject, phase).run(kind);
}

// The mean growth over many products, as the length alone would swing under a complex pair of eigenvalues.
std::optional<double> spectral_radius(Subject& subject, int phase, const Point& point) {
  constexpr int kWarmUp = 100;
  constexpr int kMeasured = 200;
  const ir::Graph graph = jacobian_product(subject.model, subject.model.phases[phase]);
  if (graph.outputs.empty()) return std::nullopt;
  Kernel kernel = subject.compile({graph}, {.precision = graph::Precision::F64}, point.samples);
  Values vector;
  for (const ir::Output& output : graph.outputs)
    vector[output.name] = subject.uniform(point.samples * ir::element_count(output.value->shape), -1, 1);
  Values values = point.values;
  std::vector<double> growth(point.samples);
  for (int product = 0; product < kWarmUp + kMeasured; ++product) {
    for (auto& [name, direction] : renamed(vector, "tangent/", "direction/"))
      values[name] = std::move(direction);
    vector = kernel.run(values, point.samples);
    const std::vector<double> lengths = normalise(vector, point.samples);
    for (int64_t sample = 0; product >= kWarmUp && sample < point.samples; ++sample)
      growth[sample] += std::log(lengths[sample]) / kMeasured;
  }
  // F may have no derivative at the point, as with a fractional power of 0.
  if (std::ranges::any_of(growth, [](double rate) { return std::isnan(rate); })) return std::nullopt;
  return std::exp(std::ranges::max(growth));
}

}  // namespace settle::check
