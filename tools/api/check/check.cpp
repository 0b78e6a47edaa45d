// Runs the parts of a check, and puts what they find into words.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "tools/api/check/parts.h"

namespace settle {
namespace check {
namespace {

// Past this, learning follows something other than the gradient.
constexpr double kFarFromTheGradient = 0.5;

void add_to(Values& total, double weight, const Values& gradient) {
  for (const auto& [name, values] : gradient) {
    std::vector<double>& sum = total[name];
    sum.resize(values.size());
    for (size_t k = 0; k < values.size(); ++k) sum[k] += weight * values[k];
  }
}

class Checker {
 public:
  explicit Checker(Subject& subject) : subject_(subject), program_(*subject.model.program) {}

  CheckResult run() && {
    std::vector<int> phases(program_.phases.size());
    std::iota(phases.begin(), phases.end(), 0);
    if (!subject_.options.phase.empty()) phases = {subject_.engine.find_phase(subject_.options.phase)};
    result_.samples = subject_.samples;
    result_.drawn = subject_.drawn;
    if (subject_.precision != detail::graph_precision(subject_.engine.options.precision))
      warn("the kernels were checked in f64, as {} cannot reach the program's tol",
           subject_.engine.precision_name());
    result_.kernels = check_kernels(subject_, phases);
    for (const KernelCheck& kernel : result_.kernels) {
      if (kernel.finding != Finding::Failed) continue;
      fail("the kernel {} differs from the interpreter in {}, by {:.2g} of its size", kernel.name,
           kernel.output, kernel.error);
    }
    for (const int phase : phases) result_.phases.push_back(check_phase(phase));
    if (subject_.options.phase.empty()) check_learning();
    return std::move(result_);
  }

 private:
  template <class... Arguments>
  void fail(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    result_.failures.push_back(fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  template <class... Arguments>
  void warn(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    result_.warnings.push_back(fmt::format(format, std::forward<Arguments>(arguments)...));
  }

  double weight_of(size_t phase) const { return program_.learn ? program_.learn->weights[phase] : 1; }

  // Over the trained parameters. Nothing if the gradient is 0.
  std::optional<double> distance(Values estimate, const Values& gradient) const {
    add_to(estimate, -1, gradient);
    double gap = 0;
    double size = 0;
    for (const dsl::Param& param : program_.params) {
      if (param.frozen || !gradient.contains(param.name)) continue;
      gap += dot(estimate.at(param.name), estimate.at(param.name));
      size += dot(gradient.at(param.name), gradient.at(param.name));
    }
    return size > 0 ? std::optional(std::sqrt(gap / size)) : std::nullopt;
  }

  PhaseCheck check_phase(int phase) {
    PhaseCheck check{.name = program_.phases[phase].name, .kind = kind_of(subject_.model.phases[phase])};
    check.equation = check_equation(subject_, phase, check.kind);
    const Settled settled = settle_phase(subject_, phase, check.kind);
    check.fixed_point = settled.fixed_point;
    const int64_t settled_samples = check.fixed_point ? check.fixed_point->samples : 0;
    if (settled_samples > 0) {
      check.spectral_radius = spectral_radius(subject_, phase, *settled.point);
      check.budget_distance = distance(settled.budget_gradient, settled.point->gradient);
      add_to(at_budget_, weight_of(phase), settled.budget_gradient);
      add_to(at_fixed_points_, weight_of(phase), settled.point->gradient);
    }
    if (weight_of(phase) != 0 && settled_samples < subject_.samples) all_settled_ = false;
    if (settled.point && check.kind != GradientKind::None)
      check.gradients = check_gradients(subject_, phase, check.kind, *settled.point);
    describe(check);
    return check;
  }

  void describe(const PhaseCheck& phase) {
    if (phase.equation && phase.equation->finding == Finding::Failed) {
      fail("in phase '{}', the intrinsic gradient equation is off by {:.2g} in the rows of {}", phase.name,
           phase.equation->error, phase.equation->unit);
    }
    if (phase.fixed_point && phase.fixed_point->finding == Finding::Failed) {
      fail("in phase '{}', no sample reached a fixed point", phase.name);
    } else if (phase.fixed_point && phase.fixed_point->samples < subject_.samples) {
      warn("in phase '{}', only {} of {} samples reached a fixed point", phase.name,
           phase.fixed_point->samples, subject_.samples);
    }
    // Otherwise it is the sum over the phases that matters.
    const bool stands_alone = !program_.learn || !subject_.options.phase.empty();
    if (stands_alone && phase.budget_distance > kFarFromTheGradient) {
      warn(
          "in phase '{}', the program's own solver leaves the gradient {:.0f}% away from that at the fixed "
          "point",
          phase.name, 100 * *phase.budget_distance);
    }
    for (const GradientCheck& gradient : phase.gradients) {
      if (!std::ranges::all_of(gradient.probes,
                               [](const GradientProbe& probe) { return std::isfinite(probe.gradient); })) {
        fail("in phase '{}', the gradient of {} is not finite at these values", phase.name,
             gradient.parameter);
      } else if (gradient.finding == Finding::Failed) {
        fail("in phase '{}', the gradient of {} differs from finite differences, by {:.2g} of its size",
             phase.name, gradient.parameter, gradient.error);
      } else if (gradient.finding == Finding::Undecided) {
        warn("in phase '{}', finite differences neither confirm nor refute the gradient of {}", phase.name,
             gradient.parameter);
      }
    }
  }

  void check_learning() {
    if (program_.learn && all_settled_) result_.budget_distance = distance(at_budget_, at_fixed_points_);
    if (result_.budget_distance > kFarFromTheGradient) {
      warn("the gradient that training follows is {:.0f}% away from that at the fixed points: try more steps",
           100 * *result_.budget_distance);
    }
    for (size_t k = 0; k < program_.params.size(); ++k) {
      if (!program_.params[k].frozen) check_has_gradient(k);
    }
  }

  void check_has_gradient(size_t parameter) {
    const std::string& name = program_.params[parameter].name;
    bool depends = false;
    bool is_zero = true;
    for (size_t p = 0; p < program_.phases.size(); ++p) {
      if (weight_of(p) == 0 || !subject_.model.phases[p].parameter_gradients[parameter]) continue;
      depends = true;
      const std::vector<GradientCheck>& checks = result_.phases[p].gradients;
      const auto found = std::ranges::find(checks, name, &GradientCheck::parameter);
      is_zero = is_zero && found != checks.end() && found->is_zero;
    }
    if (!depends) {
      result_.no_gradient.push_back(name);
      warn("{} gets no gradient, whatever the values: no objective that is learned depends on it", name);
    } else if (is_zero) {
      warn("the gradient of {} is 0 at these values", name);
    }
  }

  Subject& subject_;
  const dsl::Program& program_;
  CheckResult result_;
  Values at_budget_;
  Values at_fixed_points_;
  bool all_settled_ = true;
};

}  // namespace

GradientKind kind_of(const derive::Phase& phase) {
  if (phase.exactness == derive::Exactness::None || !phase.objective) return GradientKind::None;
  if (phase.exactness == derive::Exactness::LearningSignal) return GradientKind::LearningSignal;
  if (std::ranges::any_of(phase.errors, &derive::ErrorNote::rough)) return GradientKind::Approximate;
  return phase.held.empty() ? GradientKind::Exact : GradientKind::ExactIfHeld;
}

CheckResult check_network(detail::Engine& engine, const Arrays& arguments, const CheckOptions& options,
                          Tamper tamper) {
  const std::scoped_lock lock(engine.mutex);
  Subject subject(engine, arguments, options, std::move(tamper));
  return Checker(subject).run();
}

}  // namespace check

const char* name_of(Finding finding) {
  return std::array{"passed", "undecided", "failed"}.at(static_cast<size_t>(finding));
}

const char* name_of(GradientKind kind) {
  return std::array{"exact", "exact_if_held", "approximate", "learning_signal", "none"}.at(
      static_cast<size_t>(kind));
}

CheckResult Network::check(const Arrays& arguments, const CheckOptions& options) {
  return check::check_network(*engine_, arguments, options);
}

}  // namespace settle
