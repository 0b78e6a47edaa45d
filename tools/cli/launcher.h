#pragma once

#include <memory>

#include "runtime/train/team.h"

namespace settle::cli {

// The processes that mpirun or srun started, or null if there is only this one. Throws UsageError if MPI is
// needed and was left out of the build.
std::unique_ptr<train::Team> join_team();

}  // namespace settle::cli
