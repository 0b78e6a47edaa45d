#include "dsl/check/ranges.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "dsl/check/affine.h"
#include "dsl/check/names.h"
#include "dsl/limits.h"

namespace settle::dsl {

void Ranges::check(const Expr& root, const std::vector<int>& indices) {
  phase_ = nullptr;
  visit(root, enter({}, indices, root.span));
}

void Ranges::check_steps(const Expr& root, const Phase& phase) {
  phase_ = &phase;
  if (!checked_.emplace(&root, steps()).second) return;
  // A let is one array for all its readers, so their conditions do not hold in it.
  std::vector<Assumption> outer = std::exchange(assumptions_, {});
  visit(root, {});
  assumptions_ = std::move(outer);
}

int64_t most_steps(const Phase& phase) {
  return std::max<int64_t>(phase.solver.steps.value_or(phase.solver.max_steps.value_or(kMaxSteps)), 1);
}

int64_t Ranges::steps() const { return phase_ ? most_steps(*phase_) : 1; }

void Ranges::visit(const Expr& expr, Nest nest) {
  check_finite(expr);
  if (expr.op == Op::Read || expr.op == Op::Grad) {
    check_subscripts(expr.array, expr.subscripts);
    if (phase_ && expr.array.kind == ArrayKind::Let) check_steps(*program_.lets[expr.array.id].body, *phase_);
  } else if (expr.op == Op::Where) {
    visit(*expr.operands[0], nest);
    for (const bool holds : {true, false}) {
      assumptions_.push_back({expr.operands[0].get(), holds});
      visit(*expr.operands[holds ? 1 : 2], nest);
      assumptions_.pop_back();
    }
  } else {
    for (const ExprPtr& operand : expr.operands) visit(*operand, enter(nest, expr.indices, expr.span));
  }
}

Ranges::Nest Ranges::enter(Nest nest, const std::vector<int>& indices, Span span) {
  nest.indices += indices.size();
  for (const int index : indices) nest.iterations *= static_cast<double>(program_.indices[index].extent);
  if (nest.indices > kMaxNestedIndices) {
    faults_.stop(span, fmt::format("more than {} indices are nested here", kMaxNestedIndices));
  }
  if (nest.iterations > static_cast<double>(kMaxIterations)) {
    faults_.stop(span, fmt::format("the indices here take {:.3g} values together, and the limit is 2^48",
                                   nest.iterations));
  }
  return nest;
}

// An operation on numbers alone is left unfolded only if its result is not finite.
void Ranges::check_finite(const Expr& expr) {
  if (expr.operands.empty() || !expr.indices.empty()) return;
  const auto is_number = [](const ExprPtr& operand) { return operand->op == Op::Number; };
  if (expr.op == Op::Divide && is_number(expr.operands[1]) && expr.operands[1]->number.value == 0) {
    faults_.add(expr.span, fmt::format("'{}' divides by 0", excerpt(program_.sources, expr.span)));
  } else if (std::ranges::all_of(expr.operands, is_number)) {
    faults_.add(expr.span, fmt::format("'{}' is not finite", excerpt(program_.sources, expr.span)));
  }
}

void Ranges::check_subscripts(ArrayRef array, const std::vector<Subscript>& subscripts) {
  const Declaration& declaration = program_.declaration(array);
  for (size_t axis = 0; axis < subscripts.size(); ++axis) {
    const Subscript& subscript = subscripts[axis];
    for (const SubscriptTerm& term : subscript.terms) {
      if (term.kind == SubscriptTerm::Kind::Lookup)
        check_subscripts({ArrayKind::Table, term.id}, term.subscripts);
    }
    if (!prove_in_range(program_, subscript, declaration.shape[axis], steps(), assumptions_, effort_)) {
      refuse(declaration, axis, subscript);
    }
  }
}

void Ranges::refuse(const Declaration& array, size_t axis, const Subscript& subscript) {
  if (effort_ <= 0) {
    faults_.stop(subscript.span, "there are too many conditions to prove this subscript in range",
                 "guard it with plain comparisons, joined by 'and'");
  }
  const Interval values = span_of(program_, subscript, steps());
  std::string hint;
  if (phase_ && names_step(subscript)) {
    hint = phase_->solver.steps || phase_->solver.max_steps
               ? fmt::format("phase '{}' takes up to {} steps", phase_->name, steps())
               : fmt::format("bound 'step': give the solver of phase '{}' steps or max_steps", phase_->name);
  } else if (!subscript.terms.empty() && !assumptions_.empty()) {
    hint = "the conditions around it do not rule out the rest; only those on indices and 'step' count";
  } else if (!subscript.terms.empty()) {
    hint = "bound an index, as in sum(i < n - 1: ...), or guard the element, as in where(i > 0, x[i - 1], 0)";
  }
  const std::string range = values.low == values.high
                                ? fmt::format("is {}", values.low)
                                : fmt::format("runs over {}..{}", values.low, values.high);
  faults_.add(subscript.span,
              fmt::format("this subscript {}, but {} has only 0..{} there", range, with_shape(array),
                          array.shape[axis] - 1),
              hint);
}

}  // namespace settle::dsl
