#pragma once

#include "compiler/expr/expr.h"

namespace settle::ir {

// Throws std::logic_error unless every array is well formed, and every output is closed: it names no unit,
// and no carry or counter outside its loop.
void verify(const Graph& graph);

}  // namespace settle::ir
