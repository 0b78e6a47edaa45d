// What the rest of the back end needs to know of a target.
#pragma once

#include <memory>

#include "compiler/backend/backend.h"

namespace llvm {
class TargetMachine;
}

namespace settle::backend {

// The instructions that the choice of IR depends on.
struct Features {
  bool fused_multiply_add = false;
  bool avx512 = false;
  bool avx512_bf16 = false;
};

std::unique_ptr<llvm::TargetMachine> make_target_machine(const Target& target);
Features features_of(const llvm::TargetMachine& machine);

// Throws std::invalid_argument if the target's code could hold an instruction that this machine lacks.
void require_host_can_run(const Target& target);

}  // namespace settle::backend
