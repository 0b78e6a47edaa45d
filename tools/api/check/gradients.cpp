// Each parameter's gradient against finite differences of the objective, relaxed anew each time.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numeric>

#include "compiler/expr/rewrite.h"
#include "tools/api/check/parts.h"

namespace settle::check {
namespace {

constexpr double kTolerance = 1e-4;
constexpr double kSharp = 1e-7;  // a probe that passes by less is tried at the other steps too
// The first suits most cases. A smaller one avoids a kink nearby, and a larger one a noisy objective.
constexpr std::array kSteps = {1e-5, 1e-7, 1e-3};
// The relative error that a relaxation leaves in the objective, and the residual up to which that is so.
constexpr double kNoise = 1e-12;
constexpr double kSettledResidual = 1e-11;
// Where the objective is 0, a slope this small may be only what is left of the residual.
constexpr double kFaintest = 1e-10;
constexpr int kRandomDirections = 4;

using Vector = std::vector<double>;

// Keeps a direction within the parameter's constraints, and gives it a length of 1. Empty if nothing is left.
Vector feasible(const dsl::Param& param, Vector direction) {
  const int64_t side = param.symmetric || param.hollow ? param.shape.back() : 0;
  for (int64_t place = 0; side > 0 && place < std::ssize(direction); ++place) {
    const int64_t row = place / side % side;
    const int64_t column = place % side;
    if (param.hollow && row == column) direction[place] = 0;
    if (!param.symmetric || row >= column) continue;
    double& mirrored = direction[place + (column - row) * (side - 1)];
    direction[place] = mirrored = direction[place] + mirrored;
  }
  const double length = std::sqrt(dot(direction, direction));
  if (length == 0) return {};
  for (double& value : direction) value /= length;
  return direction;
}

class Prober {
 public:
  Prober(Subject& subject, int phase, GradientKind kind, const Point& point)
      : subject_(subject),
        kind_(kind),
        point_(point),
        name_(point.model.phases[phase].name),
        kernel_(subject.compile(point.model, frozen(point.model, phase))),
        values_(point.values),
        centre_(objectives()) {}

  GradientCheck check(const dsl::Param& param) {
    const Vector& gradient = point_.gradient.at(param.name);
    const double length = std::sqrt(dot(gradient, gradient));
    const double typical = length / std::sqrt(static_cast<double>(gradient.size()));
    GradientCheck check{.parameter = param.name, .is_zero = length == 0};
    const auto try_along = [&](Vector direction, std::optional<int64_t> entry) {
      direction = feasible(param, std::move(direction));
      if (direction.empty()) return;
      check.probes.push_back(probe(param.name, direction, dot(gradient, direction), typical));
      check.probes.back().entry = entry;
    };
    for (const int64_t entry : choose_entries(gradient)) {
      Vector direction(gradient.size());
      direction[entry] = 1;
      try_along(std::move(direction), entry);
    }
    for (int k = 0; std::ssize(gradient) > subject_.options.entries && k < kRandomDirections; ++k)
      try_along(subject_.uniform(gradient.size(), -1, 1), std::nullopt);
    summarise(check);
    return check;
  }

 private:
  static graph::Request frozen(const derive::Model& model, int phase) {
    graph::Request request = resumption(model, phase);
    request.freeze_held = true;
    return request;
  }

  static void summarise(GradientCheck& check) {
    double gap = 0;
    double scale = 0;
    check.finding = check.probes.empty() ? Finding::Passed : Finding::Undecided;
    for (const GradientProbe& probe : check.probes) {
      if (probe.finding == Finding::Undecided) continue;
      if (check.finding != Finding::Failed) check.finding = probe.finding;
      gap = std::max(gap, std::abs(probe.gradient - probe.difference));
      scale = std::max({scale, std::abs(probe.gradient), std::abs(probe.difference)});
    }
    check.error = gap == 0 ? 0 : gap / scale;
  }

  // Of a large parameter, the entries of the greatest gradient, as most may be 0; and others at random, as a
  // fault may be what made them 0.
  std::set<int64_t> choose_entries(const Vector& gradient) {
    std::vector<int64_t> places(gradient.size());
    std::iota(places.begin(), places.end(), 0);
    if (std::ssize(places) <= subject_.options.entries) return {places.begin(), places.end()};
    const int64_t wanted = subject_.options.entries / 2;
    const auto greatest = places.begin() + wanted / 2;
    std::ranges::partial_sort(places, greatest, {},
                              [&](int64_t place) { return -std::abs(gradient[place]); });
    std::set<int64_t> chosen(places.begin(), greatest);
    while (std::ssize(chosen) < wanted)
      chosen.insert(static_cast<int64_t>(subject_.uniform(0, static_cast<double>(places.size()))));
    return chosen;
  }

  // For each sample; NaN for one that did not get back to a fixed point.
  Vector objectives() {
    Values outputs = kernel_.run(values_, point_.samples);
    Vector& values = outputs.at("objective/" + name_);
    for (int64_t sample = 0; sample < point_.samples; ++sample) {
      const bool has_settled = outputs.at("status/" + name_)[sample] <= double{SETTLE_STEPPED} ||
                               outputs.at("residual/" + name_)[sample] <= kSettledResidual;
      if (!has_settled) values[sample] = std::nan("");
    }
    return values;
  }

  // The one-sided difference of the mean objective, for a step of either sign.
  double slope(const std::string& parameter, const Vector& direction, double step) {
    const Vector& original = point_.values.at(parameter);
    Vector& moved = values_.at(parameter);
    for (size_t k = 0; k < moved.size(); ++k) moved[k] = original[k] + step * direction[k];
    const Vector there = objectives();
    moved = original;
    double change = 0;
    for (size_t sample = 0; sample < there.size(); ++sample) change += there[sample] - centre_[sample];
    return change / (step * static_cast<double>(there.size()));
  }

  // It fails only if the two sides of some difference agree with each other far better than with the
  // gradient.
  GradientProbe probe(const std::string& parameter, const Vector& direction, double gradient,
                      double typical) {
    const double size = std::sqrt(dot(centre_, centre_) / static_cast<double>(centre_.size()));
    if (!std::isfinite(gradient)) return {.gradient = gradient, .finding = Finding::Failed};
    GradientProbe probe{.gradient = gradient, .finding = Finding::Undecided};
    double least_gap = std::numeric_limits<double>::infinity();
    for (const double step : kSteps) {
      const double forward = slope(parameter, direction, step);
      const double backward = slope(parameter, direction, -step);
      const double difference = (forward + backward) / 2;
      const double gap = std::abs(difference - gradient);
      // At a minimum, where there is no slope to be relative to, there is still the curvature.
      const double bend = std::abs(forward - backward);
      const double allowed = kTolerance * std::max({std::abs(gradient), typical, bend}) +
                             kNoise * size / std::max(step, kSteps[0]);
      if (gap <= allowed && gap < least_gap) {
        probe = {{}, gradient, difference, Finding::Passed};
        least_gap = gap;
      }
      if (least_gap <= kSharp * std::max(std::abs(gradient), typical)) break;
      if (probe.finding == Finding::Passed) continue;
      if (step == kSteps[0]) probe.difference = difference;
      const bool is_clear = gap > std::max(4 * bend, kFaintest);
      if (is_clear && std::isfinite(difference) && step == kSteps[0] && kind_ != GradientKind::Approximate)
        probe.finding = Finding::Failed;
    }
    return probe;
  }

  Subject& subject_;
  GradientKind kind_;
  const Point& point_;
  std::string name_;
  Kernel kernel_;
  Values values_;
  Vector centre_;
};

}  // namespace

std::vector<GradientCheck> check_gradients(Subject& subject, int phase, GradientKind kind,
                                           const Point& point) {
  Prober prober(subject, phase, kind, point);
  std::vector<GradientCheck> checks;
  const derive::Phase& derived = subject.model.phases[phase];
  std::vector<ir::Array> roots{derived.objective};
  for (const derive::UnitRule& rule : derived.rules) {
    if (rule.next && kind != GradientKind::LearningSignal) roots.push_back(rule.next);
  }
  // What the phase reads decides, and not what it gives a gradient for, which may be at fault.
  const std::vector<ir::Array> read = ir::reachable(roots);
  for (size_t k = 0; k < subject.model.parameters.size(); ++k) {
    const dsl::Param& param = subject.model.program->params[k];
    if (!param.frozen && std::ranges::count(read, subject.model.parameters[k]) > 0)
      checks.push_back(prober.check(param));
  }
  return checks;
}

}  // namespace settle::check
