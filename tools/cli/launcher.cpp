#include "tools/cli/launcher.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <cstdlib>

#include "tools/api/results.h"

namespace settle::cli {

std::unique_ptr<train::Team> join_team() {
  if (std::getenv("OMPI_COMM_WORLD_SIZE") == nullptr && std::getenv("PMIX_RANK") == nullptr) return nullptr;
  // The program's run path finds it. MPI's own plug-ins need its symbols to be global.
  void* module = dlopen("libsettle_mpi.so", RTLD_NOW | RTLD_GLOBAL);
  void* join = module != nullptr ? dlsym(module, "settle_join_mpi_team") : nullptr;
  if (join == nullptr) {
    throw UsageError(fmt::format(
        "cannot train under MPI: {}\n  hint: install Open MPI, and build Settle again", dlerror()));
  }
  std::unique_ptr<train::Team> team(reinterpret_cast<train::Team* (*)()>(join)());
  return team->size() > 1 ? std::move(team) : nullptr;
}

}  // namespace settle::cli
