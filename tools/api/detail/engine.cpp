#include "tools/api/detail/engine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>

#include "compiler/derive/derive.h"
#include "runtime/data/text.h"

namespace settle::detail {
namespace {

constexpr int64_t kDefaultBatch = 32;
constexpr double kMaxThreads = 1024;

train::Draw draw_of(const dsl::Param& param) {
  if (!param.distribution) return param.frozen ? train::Draw::Loaded : train::Draw::Zero;
  if (param.distribution == dsl::Distribution::Normal) return train::Draw::Normal;
  return param.distribution == dsl::Distribution::Uniform ? train::Draw::Uniform : train::Draw::Bernoulli;
}

std::vector<train::ParameterSpec> parameter_specs(const dsl::Program& program) {
  std::vector<train::ParameterSpec> specs;
  specs.reserve(program.params.size() + program.tables.size());
  for (const dsl::Param& param : program.params) {
    specs.push_back({.name = param.name,
                     .shape = param.shape,
                     .draw = draw_of(param),
                     .arguments = param.arguments,
                     .symmetric = param.symmetric,
                     .hollow = param.hollow,
                     .spectral = param.spectral,
                     .nonnegative = param.nonnegative,
                     .frozen = param.frozen});
  }
  for (const dsl::Table& table : program.tables) {
    specs.push_back(
        {.name = table.name, .shape = table.shape, .draw = train::Draw::Loaded, .bound = table.bound});
  }
  return specs;
}

Options checked(Options options) {
  require_range("threads", options.threads, 0, kMaxThreads);
  if (options.threads == 0) options.threads = settle_default_threads();
  for (const std::string& name : options.disabled_passes) {
    const std::vector<std::string> passes = driver::optimisation_names();
    if (std::ranges::count(passes, name) == 0) {
      throw UsageError(fmt::format("there is no pass '{}'{}", name, suggestion(name, passes)));
    }
  }
  return options;
}

}  // namespace

void require_range(std::string_view name, double value, double low, double high) {
  if (value >= low && value <= high) return;
  throw UsageError(fmt::format("{} must be from {} to {}, not {}", name, low, high, value));
}

std::string suggestion(const std::string& name, const std::vector<std::string>& candidates) {
  const std::string hint = dsl::did_you_mean(name, candidates);
  if (!hint.empty()) return ": " + hint;
  return candidates.empty() ? "" : fmt::format("; the choices are {}", fmt::join(candidates, ", "));
}

bool names_plain_arrays(const std::filesystem::path& path) {
  return std::set<std::string>{".json", ".npz", ".npy"}.contains(data::lower_case(path.extension().string()));
}

void require_checkpoint_name(const std::filesystem::path& path) {
  if (!names_plain_arrays(path)) return;
  throw UsageError(fmt::format("{}: a checkpoint is a safetensors file, so it cannot end in {}",
                               path.string(), path.extension().string()));
}

void refuse_to_overwrite(const std::filesystem::path& path) {
  if (!std::filesystem::exists(path)) return;
  throw DataError(fmt::format(
      "{} already exists\n  hint: resume it (--resume), replace it (--overwrite), or save under another name",
      path.string()));
}

Engine::Engine(const std::shared_ptr<const dsl::Program>& program, Options given,
               const Stopwatch& since_reading)
    : options(checked(std::move(given))),
      model(derive::derive_model(program)),
      type(options.precision == Precision::F64 ? RealType::F64 : RealType::F32),
      parameters(parameter_specs(*program), type, seed()) {
  for (const train::ParameterSpec& spec : parameters.specs()) {
    if (spec.draw != train::Draw::Loaded) untrained.insert(spec.name);
  }
  for (const dsl::Input& input : program->inputs) arguments[input.name] = {input.shape, input.name};
  for (const derive::Unit& unit : model.units) {
    const std::string& name = unit.variable->name;
    arguments[name] = {unit.variable->shape, "start/" + name, static_cast<int>(names.units.size())};
    names.units.push_back(name);
  }
  for (const derive::Phase& phase : model.phases) {
    names.phases.push_back(phase.name);
    for (const derive::HeldInput& held : phase.held) {
      arguments[held.variable->name] = {held.variable->shape, held.variable->name};
    }
  }
  for (const auto* warnings : {&program->warnings, &std::as_const(model).warnings}) {
    for (const dsl::Diagnostic& warning : *warnings) {
      if (options.warn) options.warn(dsl::render(program->sources, warning));
    }
  }
  compile_seconds = since_reading.seconds();
}

void Engine::warn(const std::string& message) const {
  if (options.warn) options.warn(fmt::format("warning: {}\n", message));
}

int Engine::find_phase(const std::string& name) const {
  if (name.empty()) return 0;
  const auto found = std::ranges::find(names.phases, name);
  if (found != names.phases.end()) return static_cast<int>(found - names.phases.begin());
  throw UsageError(fmt::format("the program has no phase '{}'{}", name, suggestion(name, names.phases)));
}

const Argument& Engine::find_argument(const std::string& name) const {
  if (const auto found = arguments.find(name); found != arguments.end()) return found->second;
  if (parameters.find(name) != nullptr) {
    throw DataError(fmt::format("'{}' is the same for every sample: assign or load it", name));
  }
  std::vector<std::string> candidates;
  for (const train::ParameterSpec& spec : parameters.specs()) candidates.push_back(spec.name);
  for (const auto& [known, argument] : arguments) {
    if (known.find_first_of("/'") == std::string::npos) candidates.push_back(known);
  }
  throw DataError(
      fmt::format("the program has no parameter, input or unit '{}'{}", name, suggestion(name, candidates)));
}

const dsl::Learn& Engine::learn() const {
  if (program().learn) return *program().learn;
  throw CompileError(
      program(), dsl::Span{}, "the program does not say what to learn",
      fmt::format("add a line such as: learn minimize {} with adam(lr = 0.001)", names.phases[0]));
}

int64_t Engine::default_batch() const { return program().train.batch.value_or(kDefaultBatch); }

bool Engine::has_reports() const {
  return std::ranges::any_of(program().reports, [](const dsl::Report& report) { return !report.each_step; });
}

data::Metadata Engine::identity(const std::vector<int>& trained_on) const {
  const dsl::Sources& sources = program().sources;
  data::Metadata metadata{{"program", sources[0].text}};
  for (size_t used = 1; used < sources.size(); ++used)
    metadata[fmt::format("use/{}", used)] = sources[used].text;
  for (const dsl::Constant& constant : program().constants) {
    metadata["const/" + constant.name] = fmt::to_string(constant.number.value);
  }
  if (!trained_on.empty()) metadata["classes"] = fmt::to_string(fmt::join(trained_on, ","));
  return metadata;
}

const char* Engine::precision_name() const {
  return std::array{"f32", "f64", "bf16"}.at(static_cast<size_t>(options.precision));
}

Task Engine::task(const KernelOptions& asked) const {
  return asked.task.value_or(program().learn && asked.phase.empty() ? Task::Train : Task::Relax);
}

std::pair<Variant, int64_t> Engine::choose(const KernelOptions& asked) const {
  // In the order of Task.
  constexpr std::array kGoals = {graph::Goal::Apply,    graph::Goal::Relax,  graph::Goal::Evaluate,
                                 graph::Goal::Gradient, graph::Goal::Update, graph::Goal::Train};

  const int64_t batch = asked.batch.value_or(default_batch());
  require_range("batch", batch, 1, kMaxCount);
  if (task(asked) == Task::Evaluate && !has_reports())
    throw UsageError("the program has no reports to evaluate");
  return {{.goal = kGoals.at(static_cast<size_t>(task(asked))), .phase = find_phase(asked.phase)}, batch};
}

}  // namespace settle::detail
