// Compiled kernels against the interpreter.
#include <algorithm>

#include "compiler/expr/cost.h"
#include "tools/api/check/parts.h"

namespace settle::check {
namespace {

constexpr double kInterpretedOperations = 1e8;  // a second or two
constexpr int64_t kFewestSteps = 12;            // too many to be unrolled, so that a loop stays one
constexpr double kLooseTolerance = 1e-2;
// Rounding may put a value on the other side of a threshold. That goes away with other values; a fault does
// not.
constexpr int kAttempts = 3;

int64_t affordable_steps(const Subject& subject, const graph::Request& request) {
  const derive::Model one_step = subject.edited([](dsl::Program& program) {
    for (dsl::Phase& phase : program.phases) phase.solver.steps = 1;
  });
  const double work = ir::count_operations(graph::build_job(one_step, request).graph, subject.samples);
  return std::max(kFewestSteps, static_cast<int64_t>(kInterpretedOperations / (work + 1)));
}

// Gives whether it changed anything.
bool cap_steps(dsl::Solver& solver, int64_t cap) {
  if (solver.steps.value_or(solver.max_steps.value_or(graph::kDefaultStepLimit)) <= cap) return false;
  if (solver.steps) {
    solver.steps = cap;
  } else {
    // A sample that does not converge gives no gradient to compare.
    solver.tol = kLooseTolerance;
    solver.max_steps = cap;
  }
  return true;
}

Values jittered(Subject& subject) {
  Values values = subject.values();
  for (const auto& [name, ignored] : subject.per_sample) {
    for (double& value : values[name]) value *= subject.uniform(0.99, 1);
  }
  for (const dsl::Param& param : subject.model.program->params) {
    for (double& value : values[param.name]) value *= subject.uniform(0.999, 1);
  }
  return values;
}

KernelCheck check_kernel(Subject& subject, std::string name, graph::Request request) {
  request.precision = subject.precision;
  KernelCheck check{std::move(name)};
  const int64_t cap = affordable_steps(subject, request);
  const derive::Model model = subject.edited([&](dsl::Program& program) {
    for (dsl::Phase& phase : program.phases) {
      if (cap_steps(phase.solver, cap)) check.step_cap = cap;
    }
  });
  const graph::Job job = graph::build_job(model, request);
  const bool is_relax = request.goal == graph::Goal::Relax;
  Kernel kernel = subject.compile(job, request, is_relax ? subject.samples : subject.engine.default_batch());
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    const Values given =
        kernel.complete(attempt == 0 ? subject.values() : jittered(subject), subject.samples, attempt);
    const Disagreement worst = Reference(job.graph, given, subject.samples, request.precision)
                                   .compare(kernel.run(given, subject.samples));
    check.output = worst.output;
    check.error = worst.error;
    if (!worst.is_fault()) return check;
  }
  check.finding = Finding::Failed;
  return check;
}

}  // namespace

std::vector<KernelCheck> check_kernels(Subject& subject, const std::vector<int>& phases) {
  std::vector<KernelCheck> checks;
  checks.reserve(phases.size() + 2);
  for (const int phase : phases) {
    checks.push_back(
        check_kernel(subject, "relax/" + subject.model.phases[phase].name,
                     {.phase = phase, .loaded_units = subject.loaded_units, .parameter_gradients = true}));
  }
  if (!subject.options.phase.empty()) return checks;
  if (subject.engine.has_reports())
    checks.push_back(check_kernel(subject, "evaluate", {.goal = graph::Goal::Evaluate}));
  if (subject.model.program->learn)
    checks.push_back(check_kernel(subject, "train", {.goal = graph::Goal::Train}));
  return checks;
}

}  // namespace settle::check
