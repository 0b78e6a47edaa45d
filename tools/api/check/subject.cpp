#include "tools/api/check/subject.h"

#include <cmath>
#include <limits>
#include <numeric>

#include "runtime/data/limits.h"
#include "runtime/data/messages.h"
#include "runtime/train/footprint.h"
#include "runtime/train/random.h"

namespace settle::check {
namespace {

// The interpreter is slow, and more would show nothing new.
constexpr double kMostSamples = 1024;

// The interpreter and the finite differences hold many copies of each array, in f64.
void require_room_to_check(const detail::Engine& engine, int64_t samples) {
  constexpr double kBytesPerElement = 16 * sizeof(double);
  double elements = engine.parameters.elements();
  for (const auto& [name, argument] : engine.arguments)
    elements += static_cast<double>(samples * data::element_count(argument.shape));
  data::within("the network is too large to check",
               [&] { data::require_memory(elements * kBytesPerElement); });
}

}  // namespace

Kernel::Kernel(backend::LoadedKernel code, train::Settings settings, int threads)
    : code_(std::move(code)), settings_(std::move(settings)), runner_(*code_, threads) {}

void Kernel::bind(const Values& given, int64_t batch, uint64_t draw) {
  arrays_.clear();
  for (int slot = 0; slot < runner_.slot_count(); ++slot) arrays_.push_back(runner_.allocate(slot, batch));
  runner_.reserve(batch);
  runner_.set(settings_);
  runner_.average_over(batch);
  runner_.seed(0, train::kEvaluation + draw, 0, batch);
  for (int slot = 0; slot < runner_.slot_count(); ++slot) {
    const auto found = given.find(runner_.array(slot).name);
    if (found == given.end() || runner_.array(slot).role == SETTLE_OUTPUT) continue;
    arrays_[slot] = Tensor::from_values(arrays_[slot].shape(), found->second, runner_.type());
    runner_.bind(slot, arrays_[slot]);
  }
}

Values Kernel::complete(const Values& given, int64_t batch, uint64_t draw) {
  bind(given, batch, draw);
  Values all;
  for (int slot = 0; slot < runner_.slot_count(); ++slot) {
    if (runner_.array(slot).role != SETTLE_OUTPUT) all[runner_.array(slot).name] = arrays_[slot].values();
  }
  for (const auto& [name, value] : settings_) all.try_emplace(name, 1, value);
  return joined(std::move(all), given);
}

Values Kernel::run(const Values& given, int64_t batch) {
  bind(given, batch, 0);
  runner_.run(batch);
  Values outputs;
  for (int slot = 0; slot < runner_.slot_count(); ++slot) {
    if (runner_.array(slot).written) outputs[runner_.array(slot).name] = arrays_[slot].values();
  }
  return outputs;
}

Subject::Subject(detail::Engine& engine, const Arrays& arguments, const CheckOptions& options, Tamper tamper)
    : engine(engine),
      options(options),
      model(engine.model),
      precision(detail::graph_precision(engine.options.precision)),
      tamper_(std::move(tamper)),
      random_(engine.seed()) {
  detail::check_solver_options(options.solver);
  detail::require_range("entries", static_cast<double>(options.entries), 2, detail::kMaxCount);
  model = edited([&](dsl::Program& program) {
    detail::reshape_solvers(program, options.solver);
    for (dsl::Phase& phase : program.phases) {
      if (options.solver.tol) phase.solver.tol = options.solver.tol;
      if (options.solver.max_steps) phase.solver.max_steps = options.solver.max_steps;
    }
  });
  for (const dsl::Phase& phase : model.program->phases) {
    const std::optional<double> tol = phase.solver.tol;
    if (tol > 0 && tol < std::numeric_limits<float>::epsilon()) precision = graph::Precision::F64;
  }
  const detail::Batch batch = engine.measure(arguments);
  samples = batch.has_axis ? batch.samples : options.samples;
  detail::require_range("samples", static_cast<double>(samples), 1, kMostSamples);
  require_room_to_check(engine, samples);
  loaded_units = batch.loaded_units;
  for (const auto& [name, values] : engine.parameters.all()) shared[name] = values.values();
  for (const auto& [name, values] : arguments)
    per_sample[engine.find_argument(name).array] = engine.for_batch(name, values, samples).values();
  draw_what_is_missing();
}

void Subject::draw_what_is_missing() {
  for (const train::ParameterSpec& spec : engine.parameters.specs()) {
    if (shared.contains(spec.name)) continue;
    drawn.push_back(spec.name);
    const int64_t size = data::element_count(spec.shape);
    const double high =
        spec.bound ? static_cast<double>(*spec.bound) : 1 / std::sqrt(static_cast<double>(size));
    for (double& value : shared[spec.name] = uniform(size, 0, high))
      value = spec.bound ? std::floor(value) : value;
  }
  const Split made_up = detail::make_up_data(engine, samples);
  for (const auto& [name, values] : made_up.arrays) {
    if (per_sample.try_emplace(name, values.values()).second) drawn.push_back(name);
  }
}

Values Subject::values() const { return joined(per_sample, shared); }

// The standard's distributions differ between libraries.
double Subject::uniform(double low, double high) {
  return low + (high - low) * std::ldexp(static_cast<double>(random_() >> 11U), -53);
}

std::vector<double> Subject::uniform(size_t count, double low, double high) {
  std::vector<double> values(count);
  for (double& value : values) value = uniform(low, high);
  return values;
}

derive::Model Subject::edited(const std::function<void(dsl::Program&)>& edit) const {
  const auto program = std::make_shared<dsl::Program>(*model.program);
  edit(*program);
  derive::Model variant = model;
  variant.program = program;
  for (size_t p = 0; p < variant.phases.size(); ++p) variant.phases[p].source = &program->phases[p];
  return variant;
}

Kernel Subject::compile(graph::Job job, const graph::Request& request, int64_t expected_batch) const {
  const backend::Target target = engine.target();
  driver::Options hints{.machine = target.machine,
                        .expected_batch = expected_batch,
                        .disabled = engine.options.disabled_passes};
  for (const dsl::Input& input : model.program->inputs) {
    const std::vector<double>& values = per_sample.at(input.name);
    if (detail::is_sparse(Tensor::from_values({std::ssize(values)}, values)))
      hints.sparse_inputs.insert(input.name);
  }
  driver::Lowered lowered = driver::lower(std::move(job), request, hints);
  if (tamper_) tamper_(lowered.module);
  const backend::Cache cache = engine.options.cache ? backend::Cache::from_environment() : backend::Cache{};
  backend::LoadedKernel code = backend::compile(lowered.module, target, cache).kernel;
  train::require_room(*code, samples, engine.options.threads);
  return {std::move(code), lowered.job.settings, engine.options.threads};
}

Kernel Subject::compile(const derive::Model& variant, const graph::Request& request) const {
  return compile(graph::build_job(variant, request), request, samples);
}

Values joined(Values a, const Values& b) {
  a.insert(b.begin(), b.end());
  return a;
}

double dot(std::span<const double> a, std::span<const double> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace settle::check
