#include "compiler/graph/convergence.h"

#include <fmt/format.h>

#include <ranges>

#include "compiler/graph/scalars.h"
#include "runtime/core/settle_runtime.h"

namespace settle::graph {
namespace {

using ir::Array;
using ir::Expr;
using ir::Op;

Expr distance(Array a, Array b) { return magnitude(ir::map(a->shape, ir::read(a) - ir::read(b))); }

// Gathers the worst of the arrays, one at a time.
class Survey {
 public:
  Survey(ir::Context& context, Limits limits)
      : limits_(limits), residual_(ir::constant(context, 0)), size_(residual_), culprit_(residual_) {}

  void add(int unit, Expr size, Expr gap, Expr scale) {
    const Expr relative = gap / larger(scale, number(scale, limits_.tiny));
    const Expr was_sane = at_most(size_, number(size, limits_.huge));
    size_ = ir::enclose(larger(size_, larger(size, gap)));
    const Expr is_no_worse = both(at_most(relative, residual_), at_most(size_, number(size, limits_.huge)));
    culprit_ = ir::enclose(
        ir::where(both(was_sane, ir::apply(Op::Not, {is_no_worse})), number(size, unit), culprit_));
    residual_ = ir::enclose(larger(residual_, relative));
  }

  Verdict verdict(Expr status_if_sane) const {
    const Expr status = ir::where(
        at_most(size_, number(size_, limits_.huge)), status_if_sane,
        ir::where(is_finite(size_), number(size_, SETTLE_DIVERGED), number(size_, SETTLE_NOT_FINITE)));
    return {ir::enclose(status), residual_, culprit_};
  }

 private:
  Limits limits_;
  Expr residual_;
  Expr size_;
  Expr culprit_;
};

Expr running_peak(LoopBuilder& loop, Expr value) {
  const Array before = loop.scalar(0);
  const Array peak = ir::map({}, larger(ir::read(before), value));
  loop.set(before, peak);
  return ir::read(peak);
}

// Whether the peak of the residual is ten times what it was halfway to the limit.
Expr keeps_growing(LoopBuilder& loop, Expr peak, Expr step_limit) {
  constexpr double kFewestSteps = 20;  // before that, a signal may still be spreading through the layers
  const Expr step = ir::value_of(loop.counter());
  const Array halfway = loop.scalar(0);
  loop.set(halfway, ir::where(at_most(2 * step, step_limit), peak, ir::read(halfway)));
  return both(at_most(larger(step_limit, number(step, kFewestSteps)), step),
              at_most(10 * ir::read(halfway), peak));
}

Expr tolerance_setting(const System& system, Precision precision) {
  const double tolerance = system.solver.tol.value_or(precision == Precision::F64 ? 1e-10 : 1e-5);
  const double epsilon = limits_of(precision).epsilon;
  if (tolerance > 0 && tolerance < epsilon) {
    throw dsl::CompileError(
        *system.model.program, system.solver.span,
        fmt::format("tol = {:g} in phase '{}' is finer than this precision can resolve ({:.1e})", tolerance,
                    system.phase.name, epsilon),
        precision == Precision::F64 ? "raise tol" : "raise tol, or use --precision f64");
  }
  return system.settings.scalar("tol/" + system.phase.name, tolerance);
}

}  // namespace

Expr magnitude(Array array) {
  return ir::reduce(ir::Reducer::Max, ir::axes(*array->context, array->shape),
                    ir::apply(Op::Abs, {ir::read(array)}));
}

Verdict judge_end(const System& system, const State& state, const State& target, Precision precision) {
  Survey survey(system.context, limits_of(precision));
  const Expr zero = ir::constant(system.context, 0);
  for (int unit = 0; unit < std::ssize(state); ++unit) {
    if (!state[unit]) continue;
    const Expr size = magnitude(state[unit]);
    if (target[unit]) {
      survey.add(unit, size, distance(target[unit], state[unit]), larger(size, magnitude(target[unit])));
    } else {
      survey.add(unit, size, zero, zero);
    }
  }
  return survey.verdict(ir::constant(system.context, SETTLE_STEPPED));
}

Verdict judge_step(const System& system, LoopBuilder& loop, const Proposal& proposal, Expr step_limit,
                   Precision precision) {
  const State& state = proposal.base;
  const State& target = proposal.target;
  const Limits limits = limits_of(precision);
  const Expr step = ir::value_of(loop.counter());
  // A steady drift has a relative residual of 1 / step, so that is never within the tolerance.
  const Expr tolerance =
      ir::apply(Op::Min, {tolerance_setting(system, precision), 0.1 * ir::power(step + 1, -1)});
  const Expr rounding =
      ir::where(at_most(step, number(step, 0)), number(step, 64 * limits.epsilon), number(step, 0));

  Survey survey(system.context, limits);
  Expr passes = proposal.is_far ? negated(proposal.is_far) : number(step, 1);
  Expr peak = number(step, 0);
  for (int unit = 0; unit < std::ssize(state); ++unit) {
    if (!target[unit]) continue;
    const Expr size = magnitude(state[unit]);
    const Expr gap = distance(target[unit], state[unit]);
    const Expr peak_gap = running_peak(loop, larger(gap, rounding * size));
    // A decay to zero never shrinks relative to itself, so it passes once it is far below where it has been.
    const Expr scale = larger(larger(size, gap), limits.epsilon * limits.epsilon * peak_gap);
    // A drift that starts far from zero looks small, but does not shrink.
    passes = ir::enclose(both(passes, both(at_most(gap, tolerance * scale), at_most(2 * gap, peak_gap))));
    peak = ir::enclose(larger(peak, peak_gap));
    survey.add(unit, size, gap, scale);
  }
  const Expr unfinished = ir::where(keeps_growing(loop, peak, step_limit), number(step, SETTLE_DIVERGED),
                                    number(step, SETTLE_STEP_LIMIT));
  return survey.verdict(ir::where(passes, number(step, SETTLE_CONVERGED), unfinished));
}

Verdict blame_derived(const System& system, Verdict verdict, const State& state) {
  for (const int unit : std::views::reverse(system.derived)) {
    const Expr is_well = is_finite(magnitude(state[unit]));
    verdict.culprit = ir::enclose(ir::where(is_well, verdict.culprit, number(is_well, unit)));
    verdict.status = ir::enclose(ir::where(is_well, verdict.status, number(is_well, SETTLE_NOT_FINITE)));
  }
  return verdict;
}

Verdict require_finite(Verdict verdict, std::span<const Array> arrays) {
  Expr size = number(verdict.status, 0);
  for (Array array : arrays) size = ir::enclose(larger(size, magnitude(array)));
  const Expr failed_already = at_most(number(size, SETTLE_STEP_LIMIT), verdict.status);
  verdict.status = ir::enclose(ir::where(ir::apply(Op::Or, {failed_already, is_finite(size)}), verdict.status,
                                         number(size, SETTLE_NOT_FINITE)));
  return verdict;
}

Verdict blame_quadrature(Verdict verdict, Array doubt) {
  const Expr status = require_finite(verdict, std::span(&doubt, 1)).status;
  const Expr is_to_blame = below(verdict.status, status);
  return {status, verdict.residual,
          ir::where(is_to_blame, number(status, SETTLE_CULPRIT_QUADRATURE), verdict.culprit)};
}

}  // namespace settle::graph
