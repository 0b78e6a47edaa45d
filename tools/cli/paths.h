// Keeps a slip on the command line from destroying a file.
#pragma once

#include "tools/cli/arguments.h"

namespace settle::cli {

// Throws UsageError if a file that the command writes is one that it reads, or that it writes something else
// to.
void refuse_clashing_paths(const Arguments& arguments, const dsl::Sources& sources);

}  // namespace settle::cli
