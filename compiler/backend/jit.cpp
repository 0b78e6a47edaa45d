// Links object code into this process, with ORC.
#include <fmt/core.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>

#include <stdexcept>

#include "backend_digest.h"
#include "compiler/backend/codegen.h"
#include "compiler/backend/target.h"
#include "compiler/loops/print.h"

namespace settle::backend {
namespace {

namespace orc = llvm::orc;

constexpr const char* kJitSymbol = "kernel";

void require_success(llvm::Error error) {
  if (error) throw std::runtime_error("cannot load a kernel: " + llvm::toString(std::move(error)));
}

template <class Result>
Result value_of(llvm::Expected<Result> result) {
  require_success(result.takeError());
  return std::move(*result);
}

// Each kernel has a session to itself, so that nothing of it outlives it.
class LinkedCode {
 public:
  LinkedCode()
      : session_(value_of(orc::SelfExecutorProcessControl::Create(
            nullptr, std::make_unique<orc::InPlaceTaskDispatcher>()))),
        linker_(session_) {}
  LinkedCode(const LinkedCode&) = delete;
  LinkedCode& operator=(const LinkedCode&) = delete;
  ~LinkedCode() { llvm::consumeError(session_.endSession()); }

  const settle_kernel* link(const std::vector<std::string>& objects) {
    orc::JITDylib& library = session_.createBareJITDylib("kernel");
    for (const std::string& object : objects) {
      require_success(linker_.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
    }
    return value_of(session_.lookup({&library}, kJitSymbol)).getAddress().toPtr<const settle_kernel*>();
  }

 private:
  orc::ExecutionSession session_;
  orc::ObjectLinkingLayer linker_;
};

LoadedKernel load_objects(const std::vector<std::string>& objects) {
  const auto code = std::make_shared<LinkedCode>();
  return {code, code->link(objects)};
}

// All that the objects depend on. The digest is that of the back end's sources.
std::string cache_key(const loops::Module& module, const Target& target) {
  return fmt::format("{} {} {} {} {} {}\n{}", SETTLE_BACKEND_DIGEST, LLVM_VERSION_STRING, target.triple,
                     target.cpu, target.features, target.machine.vector_bytes, loops::structure_key(module));
}

}  // namespace

Compiled compile(const loops::Module& module, const Target& target, const Cache& cache) {
  require_host_can_run(target);
  const std::string key = cache_key(module, target);
  if (const auto objects = cache.load(key)) return {load_objects(*objects), true};
  const std::vector<std::string> objects = emit_objects_in_parallel({kJitSymbol, &module}, target);
  LoadedKernel kernel = load_objects(objects);
  cache.store(key, objects);
  return {std::move(kernel), false};
}

}  // namespace settle::backend
