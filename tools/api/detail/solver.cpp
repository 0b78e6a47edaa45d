#include "tools/api/detail/solver.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "tools/api/detail/engine.h"

namespace settle::detail {
namespace {

// Kernels count steps in their real type.
constexpr double kMaxSteps = 1 << 24;

dsl::Method find_method(const std::string& name) {
  static const std::map<std::string, dsl::Method> kMethods = {{"default", dsl::Method::Default},
                                                              {"damped", dsl::Method::Damped},
                                                              {"sweep", dsl::Method::Sweep},
                                                              {"anderson", dsl::Method::Anderson},
                                                              {"newton", dsl::Method::Newton}};
  if (const auto found = kMethods.find(name); found != kMethods.end()) return found->second;
  throw UsageError(fmt::format("there is no solver '{}'{}", name, suggestion(name, keys_of(kMethods))));
}

void check_tolerance(const std::string& name, double tol, RealType type) {
  const bool single = type == RealType::F32;
  const double epsilon =
      single ? std::numeric_limits<float>::epsilon() : std::numeric_limits<double>::epsilon();
  // 0 asks for an exact fixed point, which discrete units can reach.
  if (tol == 0 || tol >= epsilon) return;
  throw UsageError(fmt::format("{} is {}, which {} cannot reach: use {:.2g} or more{}", name, tol,
                               single ? "f32" : "f64", 10 * epsilon, single ? ", or the precision f64" : ""));
}

void require_proved(const dsl::Phase& phase, double steps) {
  if (!phase.proved_steps || steps <= static_cast<double>(*phase.proved_steps)) return;
  throw UsageError(
      fmt::format("phase '{}' has a subscript that names 'step', which is known to be in range for {} steps, "
                  "not {}: change its solve statement instead",
                  phase.name, *phase.proved_steps, steps));
}

}  // namespace

void check_solver_options(const SolverOptions& options) {
  if (options.rate && (*options.rate <= 0 || !std::isfinite(*options.rate))) {
    throw UsageError(fmt::format("the rate must be above 0, not {}", *options.rate));
  }
  if (options.tol) require_range("tol", *options.tol, 0, 1);
  if (options.max_steps) require_range("max_steps", *options.max_steps, 1, kMaxSteps);
  if (options.steps) require_range("steps", *options.steps, 0, kMaxSteps);
  if (options.steps && (options.tol || options.max_steps)) {
    throw UsageError("steps fixes the number of steps, so it cannot go with tol or max_steps");
  }
}

SolverShape shape_of(const dsl::Solver& solver, const SolverOptions& options) {
  SolverShape shape{options.method ? find_method(*options.method) : solver.method, solver.steps,
                    options.rate.value_or(solver.rate) != 1};
  if (options.steps || options.tol || options.max_steps) shape.steps = options.steps;
  return shape;
}

std::vector<SolverShape> solver_shapes(const dsl::Program& program, const SolverOptions& options) {
  std::vector<SolverShape> shapes;
  bool changed = false;
  for (const dsl::Phase& phase : program.phases) {
    shapes.push_back(shape_of(phase.solver, options));
    changed |= shapes.back() != shape_of(phase.solver, {});
  }
  if (!changed) shapes.clear();
  return shapes;
}

void reshape_solvers(dsl::Program& program, const SolverOptions& options) {
  for (dsl::Phase& phase : program.phases) {
    dsl::Solver& solver = phase.solver;
    const SolverShape shape = shape_of(solver, options);
    require_proved(phase, static_cast<double>(shape.steps.value_or(0)));
    if (shape.method != solver.method) {
      solver.order.clear();
      solver.memory.reset();
    }
    solver.method = shape.method;
    solver.steps = shape.steps;
    solver.rate = options.rate.value_or(solver.rate);
    if (shape.steps) solver.max_steps.reset();
    // The program's tolerance may be one that the compiler would refuse. solver_settings puts it back.
    if (shape.steps || options.tol) solver.tol.reset();
  }
}

train::Settings solver_settings(const dsl::Program& program, train::Settings settings,
                                const SolverOptions& options, RealType type) {
  const auto replace = [&](const std::string& name, auto value) {
    const auto found = settings.find(name);
    if (value && found != settings.end()) found->second = static_cast<double>(*value);
  };
  for (const dsl::Phase& phase : program.phases) {
    replace("rate/" + phase.name, options.rate ? options.rate : phase.solver.rate);
    replace("tol/" + phase.name, options.tol ? options.tol : phase.solver.tol);
    replace("max_steps/" + phase.name, options.max_steps);
  }
  for (const auto& [name, value] : options.settings) {
    if (!std::isfinite(value)) throw UsageError(fmt::format("the setting '{}' is not finite", name));
    if (!settings.contains(name)) {
      throw UsageError(
          fmt::format("the kernel has no setting '{}'{}", name, suggestion(name, keys_of(settings))));
    }
    settings[name] = value;
  }
  for (const auto& [name, value] : settings) {
    if (name.starts_with("tol/")) check_tolerance(name, value, type);
  }
  for (const dsl::Phase& phase : program.phases) {
    if (const auto limit = settings.find("max_steps/" + phase.name); limit != settings.end())
      require_proved(phase, limit->second);
  }
  return settings;
}

}  // namespace settle::detail
