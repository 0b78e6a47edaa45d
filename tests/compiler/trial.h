// One program, compiled in several ways and held against the interpreter on its unoptimised graph.
#pragma once

#include <set>
#include <string>

#include "compiler/graph/request.h"

namespace settle::test {

enum class Processor { Host, Haswell, Baseline, Scalar };

struct Trial {
  std::string source;
  uint64_t seed = 0;  // of the values, and of the request's smaller choices
  graph::Goal goal = graph::Goal::Relax;
  graph::Precision precision = graph::Precision::F32;
  Processor processor = Processor::Host;
  int64_t batch = 17;  // it is cut if the interpreter would take long
  int64_t expected_batch = 17;
  bool sparse = false;
  bool every_variant = false;  // else all optimisations on, and one other choice that changes the code
  bool differences = false;    // the gradients are held against finite differences too
};

Trial random_trial(uint64_t seed);
std::string describe(const Trial& trial);

struct Outcome {
  enum class Kind { Agreed, Refused, Failed };
  Kind kind = Kind::Agreed;
  std::string text;  // why; or, if it agreed, the features that it exercised, a word each
};

// It runs in a process of its own, so that a crash is an outcome like any other.
Outcome attempt(const Trial& trial);

// A smaller trial that still fails.
Trial shrink(Trial trial);

}  // namespace settle::test
