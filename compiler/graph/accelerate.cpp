#include "compiler/graph/accelerate.h"

#include "compiler/graph/linear_model.h"
#include "compiler/graph/scalars.h"

namespace settle::graph {
namespace {

using ir::Array;
using ir::Expr;

// The pace multiplies the program's rates.
constexpr double kFirstPace = 0.5;
constexpr double kPatientPace = 1. / 64;  // at or below it, any finite damped step is accepted
constexpr double kLeastPace = 0x1p-20;    // at it, any damped step is, so that a NaN is reported
// The reach bounds the length of a jump, relative to that of the state.
constexpr double kLongestReach = 2;
// After this many steps without a new best residual, a sample has stalled. From the second time on, it then
// rests from jumping: for as many steps at first, and twice as many each time after.
constexpr double kAndersonPatience = 24;
constexpr double kNewtonPatience = 6;
constexpr double kMostGrowth = 1e4;  // of the squared residual, during a stall

class Accelerator {
 public:
  Accelerator(const System& system, LoopBuilder& loop, const State& state, Precision precision)
      : system_(system),
        space_(system, precision),
        loop_(loop),
        jumped_(loop.scalar(0)),
        pace_(loop.scalar(kFirstPace)) {
    const State scales = remembered_scales();
    point_ = measure(space_, state, system.targets(state, loop.counter()), scales);
    judge_trial();
    for (int u : system.iterated) loop.set(scales[u], if_accepted(point_.scales[u], scales[u]));
  }

  Proposal propose() {
    const Expr pace = adapt_pace();
    const auto damped = [&](int u, Expr residual) { return ir::enclose(pace * system_.rate(u)) * residual; };

    const int64_t rows = model_rows(system_);
    const ir::Index row = space_.row(rows);
    const LinearModel model = system_.method == dsl::Method::Newton
                                  ? krylov_model(space_, point_)
                                  : secant_model(space_, loop_, point_, base_, base_target_, accepted_);
    const Expr weight = ir::read(best_weights(space_, model, point_, rows), {row});
    const auto combined = [&](const State& stack, int u) {
      return ir::sum(std::span(&row, 1), weight * space_.in_row(stack, u, row));
    };
    const State jump = space_.vector(
        [&](int u) { return combined(model.moves, u) + damped(u, combined(model.changes, u)); });

    const Expr onward = space_.sum([&](int u) {
      const Expr residual = ir::read(point_.residual[u]);
      return ir::enclose(ir::read(jump[u]) + damped(u, residual)) * residual;
    });
    const double floor = 64 * limits_of(space_.precision).epsilon;
    const Expr is_rounding = ir::enclose(below(now_, floor * floor * point_.squared_size));
    const Expr is_far = points_far_out(jump, is_rounding);
    // Going on would only lose the residual in rounding, and so fake a fixed point.
    const Expr is_futile = both(is_far, is_rounding);
    const Expr is_allowed = both(negated(is_futile), may_jump(below(space_.number(0), onward)));
    const Expr share = share_of(jump, both(accepted_, is_allowed));
    const Expr jumps = below(space_.number(0), share);
    loop_.set(jumped_, jumps);
    const State next = space_.vector([&](int u) {
      const Expr x = ir::read(base_[u]);
      const Expr extra = ir::enclose(share * point_.scales[u]) * ir::read(jump[u]);
      return x + damped(u, ir::enclose(ir::read(base_target_[u]) - x)) +
             ir::where(jumps, extra, space_.number(0));
    });
    return {base_, base_target_, next, is_far};
  }

 private:
  Expr step() const { return ir::value_of(loop_.counter()); }
  Expr if_accepted(Expr value, Array otherwise) const {
    return ir::where(accepted_, value, ir::read(otherwise));
  }

  State remembered_scales() {
    State scales(system_.model.units.size());
    for (int unit : system_.iterated) scales[unit] = loop_.scalar(0);
    return scales;
  }

  // Decides whether the next step starts from the point in hand, or from the last one that was accepted.
  void judge_trial() {
    const State zeros = space_.vector([&](int) { return space_.number(0); });
    const State kept = space_.carry(loop_, zeros);
    const State kept_target = space_.carry(loop_, zeros);
    const State kept_residual =
        space_.vector([&](int u) { return point_.scaled(u, ir::read(kept_target[u]) - ir::read(kept[u])); });
    const double epsilon = limits_of(space_.precision).epsilon;
    now_ = space_.squared_norm([&](int u) { return ir::read(point_.residual[u]); });
    before_ = space_.squared_norm([&](int u) { return ir::read(kept_residual[u]); }) +
              epsilon * epsilon * point_.squared_size + limits_of(space_.precision).tiny;
    const Expr change =
        space_.squared_norm([&](int u) { return ir::read(point_.residual[u]) - ir::read(kept_residual[u]); });
    stiffness_ = ir::enclose(change / before_);

    const Expr pace = ir::read(pace_);
    const Expr damped_is_fine = either(either(at_most(stiffness_, 16), at_most(pace, kLeastPace)),
                                       both(is_finite(now_), at_most(pace, kPatientPace)));
    accepted_ = ir::enclose(
        either(at_most(step(), 0), ir::where(ir::read(jumped_), at_most(now_, 4 * before_), damped_is_fine)));
    base_ = space_.vector([&](int u) { return if_accepted(ir::read(point_.x[u]), kept[u]); });
    base_target_ =
        space_.vector([&](int u) { return if_accepted(ir::read(point_.target[u]), kept_target[u]); });
    space_.set(loop_, kept, base_);
    space_.set(loop_, kept_target, base_target_);
  }

  // Whether the model puts the fixed point well beyond the state, as it does at every step of z + 1 / z.
  // A model that is made of rounding errors cannot withdraw that. A sharp fall of the residual can.
  Expr points_far_out(const State& jump, Expr is_rounding) {
    const Array was_far = loop_.scalar(0);
    const Expr outward =
        space_.sum([&](int u) { return ir::read(jump[u]) * point_.scaled(u, ir::read(point_.x[u])); });
    const Expr stays_far = both(both(ir::read(was_far), is_rounding), below(before_, 100 * now_));
    const Expr is_far =
        ir::enclose(if_accepted(either(below(0.1 * point_.squared_size, outward), stays_far), was_far));
    loop_.set(was_far, is_far);
    return is_far;
  }

  // A damped step should change the residual by about its own size: by more, it overshoots.
  Expr adapt_pace() {
    const Expr factor =
        ir::where(at_most(stiffness_, 64), smaller(ir::power(larger(stiffness_, 0.25), {-1, 2}), 1.5),
                  space_.number(0.125));
    const Expr stays = either(ir::read(jumped_), at_most(step(), 0));
    const Expr pace = ir::enclose(
        ir::where(stays, ir::read(pace_), larger(smaller(factor * ir::read(pace_), 1), kLeastPace)));
    loop_.set(pace_, pace);
    return pace;
  }

  // Until a sample first stalls, it takes no jump that runs against its residual, and so prefers the fixed
  // points that damped steps would find. One that descends an energy never takes such a jump.
  Expr may_jump(Expr is_onward) {
    const double patience = system_.method == dsl::Method::Newton ? kNewtonPatience : kAndersonPatience;
    const Array rest = loop_.scalar(0);
    const Expr idle = count_idle_steps(rest, patience);
    const dsl::Phase& phase = *system_.phase.source;
    const bool descends = !phase.energies.empty() && phase.rules.empty();
    const Expr is_cautious = descends ? space_.number(1) : at_most(ir::read(rest), 0);
    const Expr allowed = both(below(idle, patience), either(is_onward, negated(is_cautious)));
    // No later step could take back a last jump.
    return system_.solver.steps ? both(allowed, below(step(), double(*system_.solver.steps - 1))) : allowed;
  }

  // The steps since the residual was last at its best. The count starts again, with a longer rest to come,
  // once a rest is over or is making things far worse.
  Expr count_idle_steps(Array rest, double patience) {
    const Array best = loop_.scalar(std::numeric_limits<float>::max());
    const Array idle = loop_.scalar(0);
    const Array growth = loop_.scalar(1);
    const Expr improved = both(accepted_, below(now_, 0.8 * ir::read(best)));
    const Expr is_over = at_most(ir::read(rest) + patience, ir::read(idle));
    const Expr restarts =
        both(accepted_, either(is_over, below(space_.number(kMostGrowth), ir::read(growth))));
    const Expr afresh = ir::enclose(either(improved, restarts));
    const Expr count = ir::enclose(ir::where(afresh, space_.number(0), ir::read(idle) + 1));
    loop_.set(best, ir::where(afresh, now_, ir::read(best)));
    loop_.set(idle, count);
    loop_.set(growth,
              ir::where(afresh, space_.number(1), if_accepted(ir::read(growth) * now_ / before_, growth)));
    loop_.set(rest, ir::where(restarts, larger(2 * ir::read(rest), patience), ir::read(rest)));
    return count;
  }

  // How much of the jump to take: 0 if it is not allowed or not finite.
  Expr share_of(const State& jump, Expr is_allowed) {
    const Array last_reach = loop_.scalar(kLongestReach);
    const Array last_length = loop_.scalar(0);
    const Expr judged =
        ir::where(accepted_, smaller(2 * ir::read(last_reach), kLongestReach), 0.5 * ir::read(last_length));
    const Expr reach =
        ir::enclose(ir::where(ir::read(jumped_), judged, smaller(1.2 * ir::read(last_reach), kLongestReach)));
    const Expr squared = space_.squared_norm([&](int u) { return ir::read(jump[u]); });
    const Expr length = ir::enclose(ir::power(squared / point_.squared_size, {1, 2}));
    loop_.set(last_reach, reach);
    loop_.set(last_length, smaller(length, reach));
    const Expr is_real = both(below(space_.number(0), length), is_finite(length));
    return ir::enclose(ir::where(both(is_allowed, is_real), smaller(reach / length, 1), space_.number(0)));
  }

  const System& system_;
  const Space space_;
  LoopBuilder& loop_;
  const Array jumped_;  // whether the step that led to this point had a jump
  const Array pace_;
  Point point_;
  Expr now_;        // the squared norm of its residual
  Expr before_;     // the same, for the last point that was accepted
  Expr stiffness_;  // the same for their difference, over before_
  Expr accepted_;
  State base_;  // where the next step starts from, and F there
  State base_target_;
};

}  // namespace

Proposal accelerated_step(const System& system, LoopBuilder& loop, const State& state, Precision precision) {
  return Accelerator(system, loop, state, precision).propose();
}

}  // namespace settle::graph
