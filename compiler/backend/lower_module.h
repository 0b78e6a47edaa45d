// A loop module as LLVM IR: its functions, its constants and the settle_kernel that describes it.
#pragma once

#include <vector>

#include "compiler/backend/target.h"

namespace llvm {
class Module;
}

namespace settle::backend {

// What one object holds, where several are compiled at once and linked in memory.
struct Share {
  std::vector<int> functions;
  bool has_descriptor = false;
};

// Adds the whole module if `share` is null, and then only the descriptor is visible outside.
void lower_module(const Export& source, const Share* share, const Target& target, Features features,
                  llvm::Module& into);

}  // namespace settle::backend
