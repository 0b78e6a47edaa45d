// How far a state is from a fixed point, and what that makes of a sample.
#pragma once

#include "compiler/graph/request.h"
#include "compiler/graph/solvers.h"

namespace settle::graph {

// Scalars for one sample.
struct Verdict {
  ir::Expr status;    // a settle_status
  ir::Expr residual;  // the largest of max|F - x| / max|x| over the arrays
  ir::Expr culprit;   // the unit that has it, or the first that is not finite
};

// The largest magnitude in an array; NaN if it holds one.
ir::Expr magnitude(ir::Array array);

// For a fixed number of steps. It judges the arrays of `state` that are not null, and measures the residual
// of those that have a target.
Verdict judge_end(const System& system, const State& state, const State& target, Precision precision);

// Within a loop that runs to a tolerance. The status is SETTLE_STEP_LIMIT while there is more to do.
Verdict judge_step(const System& system, LoopBuilder& loop, const Proposal& proposal, ir::Expr step_limit,
                   Precision precision);

// `verdict`, or SETTLE_NOT_FINITE in the first derived array that is not finite.
Verdict blame_derived(const System& system, Verdict verdict, const State& state);

// `verdict`, or SETTLE_NOT_FINITE if any of these arrays is not finite.
Verdict require_finite(Verdict verdict, std::span<const ir::Array> arrays);

// Fails a sample that is otherwise well, if the phase's doubt is NaN.
Verdict blame_quadrature(Verdict verdict, ir::Array doubt);

}  // namespace settle::graph
