// Whether a kernel's outputs are those of the interpreter, as far as rounding allows.
#pragma once

#include "compiler/graph/request.h"
#include "compiler/interpret/interpret.h"

namespace settle::check {

using Values = interpret::Arrays;

struct Disagreement {
  std::string output;
  double error = 0;   // relative to the output's largest value
  double excess = 0;  // the error as a multiple of what rounding could explain
  double size = 0;    // that largest value

  bool is_fault() const { return excess > 1; }
};

// What a graph gives for some values. Rounding can be amplified without limit, by cancellation or by many
// steps, so no fixed tolerance would do: it is measured, by interpreting the graph again with fewer bits.
class Reference {
 public:
  Reference(ir::Graph graph, Values given, int64_t batch, graph::Precision precision);

  const Values& outputs() const { return exact_; }
  // The worst output. A sample that blew up need only have done so in both.
  Disagreement compare(const Values& got);

 private:
  Disagreement compare(const std::string& name, const std::vector<double>& got);
  double distance(const std::string& name, const std::vector<double>& other) const;
  bool counts(const std::string& name, size_t place) const;

  ir::Graph graph_;
  Values given_;
  int64_t batch_;
  graph::Precision precision_;
  Values exact_;
  std::optional<Values> coarse_;
  std::set<std::string> per_sample_;
  std::vector<double> worst_status_;  // for each sample
};

}  // namespace settle::check
