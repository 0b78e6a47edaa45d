// The IR as plain text, for dumps and tests. The text depends on the nodes alone, never on addresses.
#pragma once

#include <string>

#include "compiler/expr/expr.h"

namespace settle::ir {

// One line for each array, under the loop that it varies with, and with the source line that it came from.
std::string print(const Graph& graph);
std::string print(Array array);

}  // namespace settle::ir
