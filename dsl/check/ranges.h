// The checks of an expression that need the extent of every index, and the branches that it stands in.
#pragma once

#include <set>
#include <vector>

#include "dsl/check/proof.h"
#include "dsl/faults.h"

namespace settle::dsl {

class Ranges {
 public:
  Ranges(const Program& program, Faults& faults) : program_(program), faults_(faults) {}

  // Subscripts are in range at step 0, indices nest within the limits, and no constant part is infinite.
  // `indices` are those on the left of the statement.
  void check(const Expr& root, const std::vector<int>& indices);

  // Subscripts are in range at every step of the phase, in the lets that it reads too.
  void check_steps(const Expr& root, const Phase& phase);

 private:
  struct Nest {
    size_t indices = 0;
    double iterations = 1;
  };

  void visit(const Expr& expr, Nest nest);
  Nest enter(Nest nest, const std::vector<int>& indices, Span span);
  void check_finite(const Expr& expr);
  void check_subscripts(ArrayRef array, const std::vector<Subscript>& subscripts);
  void refuse(const Declaration& array, size_t axis, const Subscript& subscript);
  int64_t steps() const;

  static constexpr int64_t kEffort = 4'000'000;  // for all proofs together: a fraction of a second

  const Program& program_;
  Faults& faults_;
  const Phase* phase_ = nullptr;
  std::vector<Assumption> assumptions_;
  std::set<std::pair<const Expr*, int64_t>> checked_;  // roots, with the steps that they were checked for
  int64_t effort_ = kEffort;
};

// The values that `step` can take in a phase.
int64_t most_steps(const Phase& phase);

}  // namespace settle::dsl
