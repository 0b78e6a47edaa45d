#pragma once

#include <unordered_map>

#include "compiler/expr/rewrite.h"

namespace settle::passes {

// How many places need each array: distinct reads, carries and outputs.
inline std::unordered_map<ir::Array, int> count_readers(const ir::Graph& graph) {
  std::unordered_map<ir::Array, int> readers;
  for (const ir::Output& output : graph.outputs) ++readers[output.value];
  std::unordered_map<ir::Loop, int> loops;
  for (ir::Array array : ir::reachable(graph)) {
    if (array->loop && loops[array->loop]++ == 0) {
      for (ir::Array read : ir::arrays_read(array)) ++readers[read];
    }
    if (!array->body) continue;
    for (ir::Expr e : ir::subexpressions(array->body)) {
      if (e->array) ++readers[e->array];
    }
  }
  return readers;
}

}  // namespace settle::passes
