// Takes a variant of the program through the compiler, once.
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/derive/derive.h"
#include "runtime/train/footprint.h"
#include "tools/api/detail/engine.h"
#include "tools/api/detail/predicted.h"

namespace settle::detail {
namespace {

constexpr int64_t kTinyBatch = 4;

graph::Request request_for(const Variant& variant, Precision precision) {
  return {.goal = variant.goal,
          .precision = graph_precision(precision),
          .phase = variant.phase,
          .loaded_units = variant.loaded_units,
          .parameter_gradients = variant.parameter_gradients,
          .input_gradients = variant.input_gradients,
          .objectives = variant.objectives,
          .freeze_held = variant.freeze_held,
          .trace_steps = variant.trace_steps,
          .watch_steps = variant.watch_steps,
          .outputs = variant.outputs,
          .sources = variant.sources};
}

// A request's own solver would replace every phase's `order` too, so the program itself is changed.
// It is derived afresh even if nothing changes: terms are ordered by age, so in a shared context a kernel's
// code would depend on which were compiled before it.
derive::Model model_for(const derive::Model& model, const Variant& variant, const SolverOptions& solver) {
  const auto changed = std::make_shared<dsl::Program>(*model.program);
  reshape_solvers(*changed, solver);
  if (!variant.predicted.empty()) report_only(*changed, variant.predicted, variant.phase);
  if (!variant.outputs.empty()) report_also(*changed, variant.outputs, variant.phase);
  return derive::derive_model(changed);
}

std::vector<Rewrite> rewrites_of(const driver::Lowered& lowered, graph::Goal goal) {
  // In the order of Goal.
  constexpr std::array kKernels = {"apply", "relax", "evaluate", "gradient", "update", "train", "pullback"};
  std::vector<Rewrite> rewrites;
  rewrites.reserve(lowered.rewrites.size());
  for (const driver::RewriteRecord& record : lowered.rewrites) {
    rewrites.push_back({record.pass, record.operations_before, record.operations_after,
                        kKernels.at(static_cast<size_t>(goal))});
  }
  return rewrites;
}

}  // namespace

bool is_sparse(const Tensor& values) {
  constexpr int64_t kMostLookedAt = 1 << 18;
  constexpr double kSparseShare = 0.35;
  const int64_t count = std::min(values.size(), kMostLookedAt);
  int64_t nonzero = 0;
  for (int64_t i = 0; i < count; ++i) nonzero += values.get(i) != 0;
  return static_cast<double>(nonzero) < kSparseShare * static_cast<double>(count);
}

graph::Precision graph_precision(Precision precision) {
  // In the order of Precision.
  constexpr std::array kPrecisions = {graph::Precision::F32, graph::Precision::F64, graph::Precision::BF16};
  return kPrecisions.at(static_cast<size_t>(precision));
}

backend::Target Engine::target() const { return backend::make_target(options.target, options.cpu); }

driver::Lowered Engine::lower(const Variant& variant, const SolverOptions& solver, int64_t batch,
                              const Arrays& examples, const loops::Machine& machine) const {
  check_solver_options(solver);
  driver::Options hints{.machine = machine, .expected_batch = batch, .disabled = options.disabled_passes};
  for (const dsl::Input& input : program().inputs) {
    if (examples.contains(input.name) && is_sparse(examples.at(input.name)))
      hints.sparse_inputs.insert(input.name);
  }
  driver::Lowered lowered =
      driver::lower(model_for(model, variant, solver), request_for(variant, options.precision), hints);
  if (options.on_compile) options.on_compile(rewrites_of(lowered, variant.goal));
  return lowered;
}

Kernel& Engine::kernel(Variant variant, const SolverOptions& solver, int64_t batch, const Arrays& examples) {
  check_solver_options(solver);
  variant.tiny_batch = batch < kTinyBatch;
  variant.solvers = solver_shapes(program(), solver);
  if (const auto found = kernels.find(variant); found != kernels.end()) return found->second;
  const Stopwatch watch;
  const backend::Target here = target();
  const driver::Lowered lowered = lower(variant, solver, batch, examples, here.machine);
  const backend::Cache cache = options.cache ? backend::Cache::from_environment() : backend::Cache{};
  Kernel made{backend::compile(lowered.module, here, cache).kernel, lowered.job.settings, lowered.operations};
  compile_seconds += watch.seconds();
  return kernels.emplace(std::move(variant), std::move(made)).first->second;
}

train::Settings Engine::settings(const train::Settings& compiled, const SolverOptions& solver) const {
  return solver_settings(program(), compiled, solver, type);
}

train::Runner Engine::runner(const Kernel& kernel, const SolverOptions& solver, int64_t batch) const {
  train::require_room(*kernel.code, batch, options.threads);
  train::Runner made(*kernel.code, options.threads);
  made.set(settings(kernel.settings, solver));
  return made;
}

train::Watcher Engine::watcher(Variant variant, const SolverOptions& solver) {
  variant.watch_steps = true;
  return [this, variant, solver] { return runner(kernel(variant, solver, 1, {}), solver, 1); };
}

}  // namespace settle::detail
