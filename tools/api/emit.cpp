// What the compiler makes, as text and as files.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "compiler/backend/native.h"
#include "compiler/derive/describe.h"
#include "compiler/emit_c/source.h"
#include "compiler/loops/print.h"
#include "tools/api/detail/engine.h"

namespace settle {
namespace {

using detail::Engine;

std::vector<int> started_units(const Engine& engine, const KernelOptions& options) {
  std::set<int> units;
  for (const std::string& name : options.starts) {
    const int unit = engine.find_argument(name).unit;
    if (unit < 0) throw UsageError(fmt::format("'{}' is not a unit, so it has no starting value", name));
    units.insert(unit);
  }
  return {units.begin(), units.end()};
}

void store(const Arrays& parameters, emit_c::Library& library) {
  for (const auto& [name, values] : parameters) {
    library.stored_offsets[name] = library.stored.size() / data::element_bytes(values.type());
    library.stored.append(static_cast<const char*>(values.data()), values.bytes());
  }
}

driver::Lowered lower(const Engine& engine, detail::Variant variant, const KernelOptions& options,
                      const loops::Machine& machine) {
  variant.loaded_units = started_units(engine, options);
  const Arrays examples = options.data != nullptr ? options.data->train.arrays : Arrays{};
  return engine.lower(variant, options.solver, engine.choose(options).second, examples, machine);
}

std::string origin(const Engine& engine) {
  const std::filesystem::path file = engine.program().sources[0].name;
  std::string text = fmt::format("From {}, in {}", file.filename().string(), engine.precision_name());
  for (const auto& [name, value] : engine.options.constants)
    text += fmt::format(", with {} = {}", name, value);
  return text + ".";
}

// Equal steps on different arrays share a function, so it is the calls that know their source lines.
void find_sources(const std::vector<loops::Instruction>& block,
                  std::map<int64_t, std::set<std::string>>& uses) {
  for (const loops::Instruction& instruction : block) {
    if (instruction.op == loops::Op::Call) uses[instruction.integer].insert(instruction.note);
    find_sources(instruction.body, uses);
  }
}

// LLVM keeps no comments, so they go before its output.
std::string legend(const std::string& count, const loops::Module& module, std::string_view open,
                   std::string_view close) {
  std::map<int64_t, std::set<std::string>> uses;
  for (const loops::Function& function : module.functions) find_sources(function.body, uses);
  std::string text = fmt::format("{}{}{}\n", open, count, close);
  for (const auto& [place, notes] : uses) {
    text += fmt::format("{}{}: {}{}\n", open, module.functions[place].name, fmt::join(notes, "; "), close);
  }
  return text;
}

struct Wanted {
  std::string name;
  std::string description;
  detail::Variant variant;
};

Wanted describe_task(const Engine& engine, KernelOptions options, Task task) {
  options.task = task;
  detail::Variant variant = engine.choose(options).first;
  const std::string& phase = engine.names.phases[variant.phase];
  switch (task) {
    case Task::Apply: return {"apply", fmt::format("F of phase {}, at the starting values.", phase), variant};
    case Task::Relax: return {"relax", fmt::format("Relaxes phase {}.", phase), variant};
    case Task::Evaluate: return {"evaluate", "Makes the program's reports.", variant};
    case Task::Update: return {"update", "Takes a step of the optimiser, from given gradients.", variant};
    case Task::Train: return {"train", "Finds the gradient and takes a step of the optimiser.", variant};
    case Task::Gradient: break;
  }
  if (engine.program().learn)
    return {"gradient", "Finds the gradient of the phases that `learn` weighs.", variant};
  return {"gradient",
          fmt::format("Relaxes phase {}, and finds the gradient of its objective.", phase),
          {.phase = variant.phase, .parameter_gradients = true}};
}

std::vector<Task> library_tasks(const Engine& engine, const KernelOptions& options) {
  if (options.task) return {*options.task};
  const bool learns = engine.program().learn.has_value();
  const bool has_objective =
      static_cast<bool>(engine.model.phases[engine.find_phase(options.phase)].objective);
  std::vector<Task> tasks{Task::Relax};
  if (learns || (has_objective && !engine.program().params.empty())) tasks.push_back(Task::Gradient);
  if (learns) tasks.push_back(Task::Train);
  return tasks;
}

}  // namespace

std::string Network::equations(bool latex, const std::string& phase) const {
  const std::scoped_lock lock(engine_->mutex);
  derive::Model shown = engine_->model;
  if (!phase.empty()) shown.phases = {engine_->model.phases[engine_->find_phase(phase)]};
  return derive::describe(shown, latex ? derive::Format::Latex : derive::Format::Text);
}

std::vector<derive::PhaseDescription> Network::explain() const {
  const std::scoped_lock lock(engine_->mutex);
  return derive::explain(engine_->model, derive::Format::Latex);
}

std::string Network::emit(Stage stage, const KernelOptions& options) const {
  const Engine& engine = *engine_;
  const std::scoped_lock lock(engine_->mutex);
  const backend::Target target = engine.target();
  const Wanted wanted = describe_task(engine, options, engine.task(options));
  const driver::Lowered lowered =
      lower(engine, wanted.variant, options,
            stage == Stage::C ? loops::Machine{.vector_bytes = 0} : target.machine);
  const std::filesystem::path file = engine.program().sources[0].name;
  const std::string symbol = emit_c::kernel_symbol(
      {.name = options.name.empty() ? file.stem().string() : options.name}, {.name = wanted.name});
  const std::string count = fmt::format("{:.0f} operations in a call", lowered.operations);
  const loops::Module& module = lowered.module;
  switch (stage) {
    case Stage::Graph: return driver::print_graph(lowered);
    case Stage::Loops: return fmt::format("# {}\n{}", count, loops::print(module));
    case Stage::Llvm:
      return legend(count, module, "; ", "") + backend::emit_llvm({{symbol, &module}}, target);
    case Stage::Assembly:
      return legend(count, module, "/* ", " */") + backend::emit_assembly({{symbol, &module}}, target);
    case Stage::C: break;
  }
  std::string preface = fmt::format("{}. {} {}", count, origin(engine), wanted.description);
  for (const auto& [name, value] : engine.settings(lowered.job.settings, options.solver)) {
    preface += fmt::format("\nThe program sets {} to {}.", name, value);
  }
  return emit_c::source(module, symbol, preface);
}

std::filesystem::path Network::write_native(const std::filesystem::path& path,
                                            const KernelOptions& options) const {
  const Engine& engine = *engine_;
  const std::scoped_lock lock(engine_->mutex);
  const backend::Target target = engine.target();
  emit_c::Library library{options.name.empty() ? path.stem().string() : options.name, origin(engine)};
  for (const Task task : library_tasks(engine, options)) {
    const Wanted wanted = describe_task(engine, options, task);
    driver::Lowered lowered = lower(engine, wanted.variant, options, target.machine);
    library.kernels.push_back({wanted.name, wanted.description, std::move(lowered.module),
                               engine.settings(lowered.job.settings, options.solver)});
  }
  if (options.store_parameters) store(engine_->parameters.all(), library);
  return backend::write_native(library, target, path.string());
}

}  // namespace settle
