#include "dsl/check/proof.h"

#include <algorithm>

#include "dsl/check/affine.h"
#include "dsl/check/inequalities.h"

namespace settle::dsl {
namespace {

int64_t extent_of(const Program& program, const SubscriptTerm& term, int64_t steps) {
  switch (term.kind) {
    case SubscriptTerm::Kind::Index: return program.indices[term.id].extent;
    case SubscriptTerm::Kind::Lookup: return program.tables[term.id].bound;
    case SubscriptTerm::Kind::Step: break;
  }
  return steps;
}

// A formula over inequalities, with every negation pushed into them. All of nothing is true.
struct Formula {
  enum class Kind { Atom, All, Any };
  Kind kind = Kind::All;
  Inequality atom;
  std::vector<Formula> parts;
};

bool tells_nothing(const Formula& formula) {
  return formula.kind == Formula::Kind::All && formula.parts.empty();
}

Formula combine(bool all, Formula a, Formula b) {
  if (tells_nothing(a)) return all ? b : a;
  if (tells_nothing(b)) return all ? a : b;
  Formula result{.kind = all ? Formula::Kind::All : Formula::Kind::Any};
  result.parts.push_back(std::move(a));
  result.parts.push_back(std::move(b));
  return result;
}

// Looks for a case in which the subscript is out of range and yet the assumptions hold.
class Refuter {
 public:
  Refuter(const Program& program, int64_t steps, int64_t& effort)
      : program_(program), steps_(steps), effort_(effort) {}

  bool in_range(const Subscript& subscript, int64_t extent, const std::vector<Assumption>& assumptions) {
    std::vector<Formula> facts;
    facts.push_back(combine(false, at_least({}, subscript, 1), at_least(subscript, {}, extent)));
    for (const Assumption& assumption : assumptions) {
      effort_ -= assumption.condition->size;
      if (effort_ <= 0) return false;
      facts.push_back(translate(*assumption.condition, assumption.holds));
    }
    std::vector<const Formula*> pending;
    pending.reserve(facts.size());
    for (const Formula& fact : facts) pending.push_back(&fact);
    return refute(bounds_, pending, {});
  }

 private:
  size_t place_of(const SubscriptTerm& term) {
    effort_ -= std::ssize(variables_);
    const auto found =
        std::ranges::find_if(variables_, [&](const auto& known) { return same_variable(term, known); });
    const size_t place = found - variables_.begin();
    if (place < variables_.size()) return place;
    variables_.push_back(term);
    Inequality bound{std::vector<int64_t>(place + 1), 0};
    bound.coefficients[place] = 1;
    bounds_.push_back(bound);
    bound.coefficients[place] = -1;
    bound.constant = extent_of(program_, term, steps_) - 1;
    bounds_.push_back(bound);
    return place;
  }

  // a - b >= margin
  Formula at_least(const Subscript& a, const Subscript& b, int64_t margin) {
    Inequality row{{}, a.constant - b.constant - margin};
    for (const auto& [side, sign] : {std::pair(&a, 1), std::pair(&b, -1)}) {
      for (const SubscriptTerm& term : side->terms) {
        const size_t place = place_of(term);
        row.coefficients.resize(variables_.size());
        row.coefficients[place] += sign * term.coefficient;
      }
    }
    return {.kind = Formula::Kind::Atom, .atom = std::move(row)};
  }

  Formula compare(Op op, const Subscript& a, const Subscript& b, bool holds) {
    switch (op) {
      case Op::Greater: return holds ? at_least(a, b, 1) : at_least(b, a, 0);
      case Op::Less: return compare(Op::Greater, b, a, holds);
      case Op::LessEqual: return compare(Op::Greater, a, b, !holds);
      case Op::GreaterEqual: return compare(Op::Greater, b, a, !holds);
      case Op::Equal: return compare(Op::NotEqual, a, b, !holds);
      default: return combine(!holds, compare(Op::Less, a, b, holds), compare(Op::Greater, a, b, holds));
    }
  }

  Formula translate(const Expr& condition, bool holds) {
    if (effort_ <= 0) return {};
    switch (condition.op) {
      case Op::Not: return translate(*condition.operands[0], !holds);
      case Op::And:
      case Op::Or:
        return combine((condition.op == Op::And) == holds, translate(*condition.operands[0], holds),
                       translate(*condition.operands[1], holds));
      case Op::Less:
      case Op::LessEqual:
      case Op::Greater:
      case Op::GreaterEqual:
      case Op::Equal:
      case Op::NotEqual: {
        const std::optional<Subscript> a = to_subscript(*condition.operands[0]);
        const std::optional<Subscript> b = to_subscript(*condition.operands[1]);
        return a && b ? compare(condition.op, *a, *b, holds) : Formula{};
      }
      default: {
        const std::optional<Subscript> value = to_subscript(condition);
        return value ? compare(Op::NotEqual, *value, {}, holds) : Formula{};
      }
    }
  }

  // Takes in all that is certain first, and splits into cases only if that is not enough.
  bool refute(std::vector<Inequality> known, std::vector<const Formula*> pending,
              std::vector<const Formula*> choices) {
    while (!pending.empty()) {
      const Formula* fact = pending.back();
      pending.pop_back();
      switch (fact->kind) {
        case Formula::Kind::Atom: known.push_back(fact->atom); break;
        case Formula::Kind::Any: choices.push_back(fact); break;
        case Formula::Kind::All:
          for (const Formula& part : fact->parts) pending.push_back(&part);
      }
    }
    if (contradictory(known, effort_)) return true;
    effort_ -= std::ssize(choices);
    if (choices.empty() || effort_ <= 0) return false;
    const Formula* choice = choices.back();
    choices.pop_back();
    return std::ranges::all_of(choice->parts,
                               [&](const Formula& part) { return refute(known, {&part}, choices); });
  }

  const Program& program_;
  int64_t steps_;
  int64_t& effort_;
  std::vector<SubscriptTerm> variables_;
  std::vector<Inequality> bounds_;
};

}  // namespace

Interval span_of(const Program& program, const Subscript& subscript, int64_t steps) {
  Interval result{subscript.constant, subscript.constant};
  for (const SubscriptTerm& term : subscript.terms) {
    (term.coefficient > 0 ? result.high : result.low) +=
        term.coefficient * (extent_of(program, term, steps) - 1);
  }
  return result;
}

bool prove_in_range(const Program& program, const Subscript& subscript, int64_t extent, int64_t steps,
                    const std::vector<Assumption>& assumptions, int64_t& effort) {
  const Interval values = span_of(program, subscript, steps);
  if (values.low >= 0 && values.high < extent) return true;
  return Refuter(program, steps, effort).in_range(subscript, extent, assumptions);
}

}  // namespace settle::dsl
