#include "compiler/graph/relax.h"

#include "compiler/graph/scalars.h"
#include "runtime/core/settle_runtime.h"

namespace settle::graph {
namespace {

using ir::Array;
using ir::Expr;
using ir::Op;

class Relaxer {
 public:
  Relaxer(const System& system, Precision precision, int trace_steps, bool watches)
      : system_(system),
        context_(system.context),
        precision_(precision),
        step_limit_(system.solver.steps.value_or(system.solver.max_steps.value_or(kDefaultStepLimit))),
        trace_steps_(std::min<int64_t>(trace_steps, step_limit_)),
        watches_(watches),
        loop_(context_, 0) {}

  Relaxation run(State state) {
    Relaxation relaxation{.last_step = ir::index(context_, std::max<int64_t>(step_limit_ - 1, 0))};
    system_.assign(system_.set_first, state, relaxation.last_step);
    state = solver_start(system_, state);
    for (int unit : system_.iterated) state[unit] = loop_.carry(state[unit]);
    const Proposal proposal = solver_step(system_, loop_, state, precision_);
    if (system_.solver.steps) {
      take_all_steps(state, proposal, relaxation);
    } else {
      run_to_tolerance(state, proposal, relaxation);
    }
    for (int unit : system_.iterated) state[unit] = loop_.result(state[unit]);
    state = system_.completed(std::move(state), relaxation.last_step);
    if (relaxation.verdict) relaxation.verdict = blame_derived(system_, *relaxation.verdict, state);
    system_.assign(system_.set_last, state, relaxation.last_step);
    relaxation.state = std::move(state);
    for (const Recording& recording : recordings_) {
      const Array rows = loop_.result(recording.rows);
      ir::Shape shape = rows->shape;
      --shape[0];
      relaxation.recordings.push_back(
          {recording.name, ir::map(shape, ir::read(rows, ir::axes(context_, shape)))});
    }
    return relaxation;
  }

 private:
  struct Recording {
    std::string name;
    Array rows;
  };

  Expr number(double value) const { return ir::constant(context_, value); }

  void take_all_steps(const State& state, const Proposal& proposal, Relaxation& relaxation) {
    for (int unit : system_.iterated) loop_.set(state[unit], proposal.next[unit]);
    record_step(state, proposal, number(1));
    relaxation.steps = number(double(step_limit_));
    if (watches_) {
      relaxation.fault = finish_watching(proposal);
    } else {
      loop_.finish(relaxation.steps);
    }
  }

  Fault finish_watching(const Proposal& proposal) {
    const Verdict now = judge_end(system_, proposal.base, proposal.target, precision_);
    const Expr limit = number(double(step_limit_));
    const Array step = loop_.scalar(double(step_limit_));
    const Array unit = loop_.scalar(0);
    const Expr is_first =
        both(at_most(limit, ir::read(step)), at_most(number(SETTLE_NOT_FINITE), now.status));
    loop_.set(step, ir::where(is_first, ir::value_of(loop_.counter()), ir::read(step)));
    loop_.set(unit, ir::where(is_first, now.culprit, ir::read(unit)));
    loop_.finish(limit);
    const Expr first = ir::read(loop_.result(step));
    return {below(first, limit), first, ir::read(loop_.result(unit))};
  }

  // A sample would stop before a late change came, and each would stop at another time.
  void refuse_time() const {
    const derive::Phase& phase = system_.phase;
    const auto varies = [](Array array) { return array && array->loops != 0; };
    const auto ends_varying = [&](const derive::Report& report) {
      return !report.each_step && varies(report.value);
    };
    if (std::ranges::none_of(phase.rules, varies, &derive::UnitRule::next) && !varies(phase.objective) &&
        std::ranges::none_of(phase.reports, ends_varying))
      return;
    throw dsl::CompileError(
        *system_.model.program, system_.solver.span.file >= 0 ? system_.solver.span : phase.source->span,
        "phase '" + phase.name + "' draws or names 'step', so it cannot run to a tolerance",
        "it needs `steps`, and no --tol or --max-steps; to settle afterwards, add a phase that starts from "
        "it");
  }

  // Each trip tests the state and then moves it, so there is one more trip than there are steps.
  void run_to_tolerance(const State& state, const Proposal& proposal, Relaxation& relaxation) {
    refuse_time();
    const Expr limit = system_.settings.scalar("max_steps/" + system_.phase.name, double(step_limit_));
    const Expr step = ir::value_of(loop_.counter());
    const Verdict now = judge_step(system_, loop_, proposal, limit, precision_);
    const Array active = loop_.scalar(1);
    const Expr unfinished =
        both(ir::apply(Op::Equal, {now.status, number(SETTLE_STEP_LIMIT)}), below(step, limit));
    const Expr goes_on = ir::read(ir::map({}, both(ir::read(active), unfinished)));
    loop_.set(active, goes_on);
    for (int unit : system_.iterated) {
      const Expr kept = ir::where(ir::read(active), ir::read(proposal.base[unit]), ir::read(state[unit]));
      loop_.set(state[unit], ir::where(goes_on, ir::read(proposal.next[unit]), kept));
    }
    const auto last = [&](Expr value) {
      const Array carry = loop_.scalar(0);
      loop_.set(carry, ir::where(ir::read(active), value, ir::read(carry)));
      return carry;
    };
    const Array kept[] = {last(now.status), last(now.residual), last(now.culprit), last(step)};
    record_step(state, proposal, goes_on);
    loop_.finish(limit + 1, active);

    const auto end = [&](int k) { return ir::read(loop_.result(kept[k])); };
    relaxation.verdict = Verdict{end(0), end(1), end(2)};
    relaxation.steps = end(3);
  }

  // Rows past a sample's last step are 0. Steps past the last row go to a spare one.
  void record(std::string name, int64_t rows, Array value, Expr is_taken) {
    ir::Shape shape = value->shape;
    shape.insert(shape.begin(), rows + 1);
    if (ir::element_count(shape) >= int64_t{1} << 31) {
      throw dsl::CompileError(*system_.model.program, system_.solver.span,
                              "recording " + name + " at each step needs over 2^31 elements",
                              "take fewer steps");
    }
    const Array carry = loop_.carry(ir::filled(context_, shape, 0));
    loop_.set(carry, ir::map(value->shape, ir::where(is_taken, ir::read(value), number(0))),
              {loop_.counter()});
    recordings_.push_back({std::move(name), carry});
  }

  void record_step(const State& state, const Proposal& proposal, Expr is_taken) {
    State next = state;
    for (int unit : system_.iterated) next[unit] = proposal.next[unit];
    next = system_.completed(std::move(next), loop_.counter());
    ir::Substitution value = system_.at(next, loop_.counter());
    for (const derive::Report& report : system_.phase.reports) {
      if (!report.each_step || step_limit_ == 0) continue;
      record("report/" + report.name, step_limit_, value(system_.resolved(report.value)), is_taken);
    }
    if (trace_steps_ == 0) return;
    std::vector<int> traced = system_.iterated;
    std::ranges::copy(system_.derived, std::back_inserter(traced));
    for (int unit : traced) {
      const std::string name = system_.phase.name + "/" + system_.model.units[unit].variable->name;
      record("trace/" + name, trace_steps_, next[unit], is_taken);
      State alone(state.size());
      if (proposal.target[unit]) alone[unit] = proposal.base[unit];
      const Expr residual = judge_end(system_, alone, proposal.target, precision_).residual;
      record("residuals/" + name, trace_steps_, ir::map({}, residual), is_taken);
    }
  }

  const System& system_;
  ir::Context& context_;
  Precision precision_;
  int64_t step_limit_;
  int64_t trace_steps_;
  bool watches_;
  LoopBuilder loop_;
  std::vector<Recording> recordings_;
};

}  // namespace

Relaxation relax(const System& system, State start, Precision precision, int trace_steps, bool watches) {
  return Relaxer(system, precision, trace_steps, watches).run(std::move(start));
}

}  // namespace settle::graph
