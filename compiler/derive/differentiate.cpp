#include "compiler/derive/differentiate.h"

#include <algorithm>
#include <ranges>
#include <unordered_set>

#include "compiler/derive/algebra.h"

namespace settle::derive {
namespace {

using ir::Array;
using ir::Expr;
using ir::Op;

// Finds the nodes that depend on some sources.
class Dependence {
 public:
  explicit Dependence(std::span<const Array> sources) {
    for (Array source : sources) arrays_[source] = true;
  }

  bool varies(Expr e) {
    if (auto found = exprs_.find(e); found != exprs_.end()) return found->second;
    bool any = e->op == Op::Read && varies(e->array);
    for (Expr operand : e->operands) any |= varies(operand);
    return exprs_[e] = any;
  }

  bool varies(Array array) {
    if (auto found = arrays_.find(array); found != arrays_.end()) return found->second;
    const bool any = has_body(array) && !array->over_batch && varies(array->body);
    if (any) between_.push_back(array);
    return arrays_[array] = any;
  }

  // The arrays met so far that depend on a source without being one, each after those that it reads.
  const std::vector<Array>& between() const { return between_; }

 private:
  std::unordered_map<Expr, bool> exprs_;
  std::unordered_map<Array, bool> arrays_;
  std::vector<Array> between_;
};

// Whether the body of a Max reduction reaches the maximum, and the number of points at which it does.
Expr wins(Array maximum) { return ir::apply(Op::Equal, {maximum->body, ir::read(maximum)}); }
Expr winners(Array maximum) { return ir::sum(ir::reduced_axes(maximum), wins(maximum)); }

Expr both(Expr a, Expr b) { return a && b ? ir::apply(Op::And, {a, b}) : a ? a : b; }

// A root has a finite value at 0, but no finite slope.
bool has_finite_slopes(Array array) {
  return array->total && std::ranges::none_of(ir::subexpressions(array->body), [](Expr e) {
           return e->op == Op::Pow || (e->op == Op::Power && e->exponent < ir::Rational(1));
         });
}

Expr base_of(Expr factor) { return factor->op == Op::Power ? factor->operands[0] : factor; }

// adjoint * slope. It is multiplied out if the slope is a power that cancels in every term, as for a divisor.
Expr chain(Expr adjoint, Expr slope) {
  const Expr power = ir::split_content(slope).second;
  auto cancels = [&](Expr term) {
    return std::ranges::any_of(ir::factors_of(term),
                               [&](Expr factor) { return base_of(factor) == base_of(power); });
  };
  const bool is_divisor = power && power->op == Op::Power && power->exponent < ir::Rational(0);
  if (!is_divisor || adjoint->op != Op::Add || !std::ranges::all_of(adjoint->operands, cancels))
    return adjoint * slope;
  Expr total = times(adjoint->value, slope);
  for (size_t k = 0; k < adjoint->operands.size(); ++k) {
    total = plus(total, adjoint->coefficients[k] * adjoint->operands[k] * slope);
  }
  return total;
}

// The adjoint of a node is `value` where `guard` holds, and 0 elsewhere. The guard is applied last, at a
// read, so that no slope from an untaken branch is ever multiplied by that 0.
struct Adjoint {
  Expr guard;
  Expr value;
};

Adjoint merge(std::span<const Adjoint> parts) {
  if (parts.size() == 1) return parts[0];
  Adjoint total{parts[0].guard, {}};
  for (const Adjoint& part : parts) {
    total.guard = total.guard && part.guard ? ir::apply(Op::Or, {total.guard, part.guard}) : Expr{};
    total.value = plus(total.value, guarded(part.guard, part.value));
  }
  return total;
}

void accumulate(std::vector<Adjoint>& parts, Adjoint part) {
  auto same = std::ranges::find(parts, part.guard, &Adjoint::guard);
  if (same == parts.end()) {
    parts.push_back(part);
  } else {
    same->value = same->value + part.value;
  }
}

class ReverseMode {
 public:
  ReverseMode(Expr scalar, std::span<const Array> sources, DerivativeRules rules)
      : dependence_(sources), rules_(rules) {
    if (!dependence_.varies(scalar)) return;
    const std::vector<Array> between = dependence_.between();
    pull_back(scalar, {{}, ir::constant(*scalar->context, 1)}, {});
    for (Array array : std::views::reverse(between)) {
      if (adjoint(array)) pull_back(array->body, body_adjoint(array), array);
    }
  }

  // In axes(array->shape).
  Expr adjoint(Array array) const {
    auto found = terms_.find(array);
    if (found == terms_.end()) return {};
    Expr total = ir::add(*array->context, found->second);
    return ir::is_constant(total, 0) ? Expr{} : total;
  }

 private:
  // The adjoint of an array's body, at each point of its domain.
  Adjoint body_adjoint(Array array) const {
    Expr element = stored(array->shape, is_maximum(array) ? adjoint(array) / winners(array) : adjoint(array));
    if (array->kind == ir::ArrayKind::Scatter) element = ir::substitute_axes(element, array->target);

    Expr guard = is_maximum(array) ? wins(array) : Expr{};
    if (masked_.contains(array) && !has_finite_slopes(array)) {
      guard = both(guard, is_nonzero(element));
    }
    return {guard, element};
  }

  // `owner` is the array that has this body, or null.
  void pull_back(Expr body, Adjoint seed, Array owner) {
    const std::vector<ir::Index> domain = owner ? domain_axes(owner) : std::vector<ir::Index>{};
    const bool masked = masked_.contains(owner);
    const bool is_stored = owner && owner->kind == ir::ArrayKind::Map;
    std::unordered_map<Expr, std::vector<Adjoint>> adjoints{{body, {seed}}};
    const std::vector<Expr> nodes = ir::subexpressions(body);
    for (Expr e : std::views::reverse(nodes)) {
      auto found = adjoints.find(e);
      if (found == adjoints.end()) continue;
      if (e->op == Op::Read) {
        for (const Adjoint& part : found->second) {
          terms_[e->array].push_back(
              ir::scatter(e->array->shape, e->indices, domain, guarded(part.guard, part.value)));
          if (masked || part.guard) masked_.insert(e->array);
        }
        continue;
      }
      const Adjoint own = merge(found->second);
      for (const Partial& partial : rules_(e)) {
        if (!dependence_.varies(partial.operand)) continue;
        // The slope of a let such as tanh(x) reads its value, and does not work that out again.
        const Expr slope =
            is_stored && e == body ? replaced(partial.slope, e, ir::read(owner)) : partial.slope;
        accumulate(adjoints[partial.operand], {both(own.guard, partial.guard), chain(own.value, slope)});
      }
    }
  }

  Dependence dependence_;
  DerivativeRules rules_;
  std::unordered_map<Array, std::vector<Expr>> terms_;
  std::unordered_set<Array> masked_;  // some of their elements may be read in untaken branches alone
};

class ForwardMode {
 public:
  ForwardMode(std::span<const Array> variables, std::span<const Array> tangents) {
    for (size_t k = 0; k < variables.size(); ++k) arrays_[variables[k]] = tangents[k];
  }

  explicit ForwardMode(Expr node) : exprs_{{node, ir::constant(*node->context, 1)}} {}

  Array tangent(Array array) {
    if (auto found = arrays_.find(array); found != arrays_.end()) return found->second;
    Expr body = has_body(array) && !array->over_batch ? tangent(array->body) : Expr{};
    if (body) {
      body = is_maximum(array) ? ir::sum(ir::reduced_axes(array), guarded(wins(array), body)) / winners(array)
                               : ir::with_body(array, body);
    }
    return arrays_[array] = to_array(array->shape, body);
  }

  Expr tangent(Expr e) {
    if (auto found = exprs_.find(e); found != exprs_.end()) return found->second;
    Expr total;
    if (e->op == Op::Read) {
      if (Array moved = tangent(e->array)) total = ir::read(moved, e->indices);
    } else if (std::ranges::any_of(e->operands, [&](Expr operand) { return bool(tangent(operand)); })) {
      for (const Partial& partial : partials(e)) {
        const Expr moved = tangent(partial.operand);
        if (!moved) continue;
        // An operand that stands still, as relu does when it is off, moves nothing even on an infinite slope.
        const Expr guard = both(partial.guard, partial.slope->total ? Expr{} : is_nonzero(moved));
        total = plus(total, guarded(guard, partial.slope * moved));
      }
    }
    return exprs_[e] = total;
  }

 private:
  std::unordered_map<Array, Array> arrays_;
  std::unordered_map<Expr, Expr> exprs_;
};

}  // namespace

std::vector<Expr> gradient(Expr scalar, std::span<const Array> with_respect_to, DerivativeRules rules) {
  const ReverseMode reverse(scalar, with_respect_to, rules);
  std::vector<Expr> result;
  for (Array array : with_respect_to) result.push_back(reverse.adjoint(array));
  return result;
}

std::vector<Array> jvp(std::span<const Array> outputs, std::span<const Array> variables,
                       std::span<const Array> tangents) {
  ForwardMode forward(variables, tangents);
  std::vector<Array> result;
  for (Array output : outputs) result.push_back(forward.tangent(output));
  return result;
}

Expr derivative(Expr e, Expr element) { return ForwardMode(element).tangent(e); }

}  // namespace settle::derive
