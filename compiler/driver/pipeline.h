// The stages from a graph to a loop module, which a back end turns into code.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "compiler/graph/request.h"
#include "compiler/loops/ir.h"

namespace settle::driver {

// Hints shape the code but never limit it: a kernel is right for any batch and any data.
struct Options {
  loops::Machine machine;
  int64_t expected_batch = 1;
  std::set<std::string> sparse_inputs;  // inputs that are expected to be mostly 0
  std::set<std::string> disabled;       // names from optimisation_names()
};

// One rewrite that fired, with the arithmetic operations of a call at the expected batch.
struct RewriteRecord {
  std::string pass;
  double operations_before = 0;
  double operations_after = 0;
};

struct Lowered {
  graph::Job job;  // optimised
  loops::Module module;
  std::vector<RewriteRecord> rewrites;
  double operations = 0;  // of a call at the expected batch, with a loop to a tolerance taken as 50 steps
};

std::vector<std::string> optimisation_names();

// Every IR is verified on the way.
Lowered lower(const derive::Model& model, const graph::Request& request, const Options& options);
// The same for a job that is already built.
Lowered lower(graph::Job job, const graph::Request& request, const Options& options);

// The optimised graph as text.
std::string print_graph(const Lowered& lowered);

}  // namespace settle::driver
