// From a loop module to machine code. Only this folder includes LLVM, and its public headers hide it.
// Every function here may be called from many threads at once.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "compiler/backend/cache.h"
#include "compiler/loops/ir.h"

namespace settle::backend {

struct Target {
  std::string triple;
  std::string cpu;
  std::string features;  // in LLVM's form, beyond those of `cpu`
  loops::Machine machine;
};

// With neither argument, or with the CPU "native", this machine. A triple alone means its baseline CPU.
// Throws std::invalid_argument for a name that it does not know.
Target make_target(const std::string& triple = "", const std::string& cpu = "");

// A module, and the C name of its settle_kernel. Code exports these names, and imports none.
struct Export {
  std::string symbol;
  const loops::Module* module = nullptr;
};

std::string emit_llvm(const std::vector<Export>& exports, const Target& target);
std::string emit_assembly(const std::vector<Export>& exports, const Target& target);
// The bytes of a position-independent ELF object. It also exports `constants`, which are bytes by their C
// names.
using Constants = std::map<std::string, std::string_view>;
std::string emit_object(const std::vector<Export>& exports, const Target& target,
                        const Constants& constants = {});

// Keeps its code in memory for as long as it lives.
using LoadedKernel = std::shared_ptr<const settle_kernel>;

struct Compiled {
  LoadedKernel kernel;
  bool from_cache = false;
};

// Compiles into this process. Throws std::invalid_argument if this machine cannot run the target's code.
Compiled compile(const loops::Module& module, const Target& target,
                 const Cache& cache = Cache::from_environment());

}  // namespace settle::backend
