// From an optimised graph to loops: lays arrays out, fuses and tiles their loops, and deals the work into
// tasks.
#pragma once

#include <set>
#include <string>

#include "compiler/expr/expr.h"
#include "compiler/loops/ir.h"

namespace settle::schedule {

struct Options {
  loops::Machine machine;
  int real_bytes = 4;
  int64_t expected_batch = 1;
  std::set<std::string> sparse_inputs;

  bool sample_lanes = true;  // vectors may run over samples
  bool unit_lanes = true;    // vectors may run over units. They do if both are off
  bool fuse = true;          // element-wise work shares loops, with other such work and with reductions
  bool tile = true;          // reductions keep a block of results in registers
  bool pack = true;          // weights are copied into the order in which they are read
  bool skip_zeros = true;    // products skip the zeros of sparse inputs, and of rectified and sampled units
  bool split_phases = true;  // at a small batch, independent loops go to different cores
  bool compact = true;       // samples that are done leave their tile

  int lanes() const { return machine.vector_bytes > real_bytes ? machine.vector_bytes / real_bytes : 1; }
};

loops::Module schedule(const ir::Graph& graph, const Options& options);

}  // namespace settle::schedule
