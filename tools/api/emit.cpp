// The compiler's stages as text.
#include "compiler/derive/describe.h"
#include "compiler/loops/print.h"
#include "tools/api/detail/engine.h"

namespace settle {

std::string Network::equations(bool latex, const std::string& phase) const {
  const std::scoped_lock lock(engine_->mutex);
  derive::Model shown = engine_->model;
  if (!phase.empty()) shown.phases = {engine_->model.phases[engine_->find_phase(phase)]};
  return derive::describe(shown, latex ? derive::Format::Latex : derive::Format::Text);
}

std::string Network::emit(Stage stage, const KernelOptions& options) {
  const detail::Engine& engine = *engine_;
  const std::scoped_lock lock(engine_->mutex);
  const auto [variant, batch] = engine.choose(options);
  const driver::Lowered lowered = engine.lower(
      variant, options.solver, batch, options.data != nullptr ? options.data->train.arrays : Arrays{});
  if (engine.options.on_compile) engine.options.on_compile(detail::rewrites_of(lowered));
  const std::vector<backend::Export> exports{{"kernel", &lowered.module}};
  switch (stage) {
    case Stage::Graph: return driver::print_graph(lowered);
    case Stage::Loops: return loops::print(lowered.module);
    case Stage::Llvm: return backend::emit_llvm(exports, engine.target());
    case Stage::Assembly: break;
  }
  return backend::emit_assembly(exports, engine.target());
}

}  // namespace settle
