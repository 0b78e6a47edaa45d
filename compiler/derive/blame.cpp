#include "compiler/derive/blame.h"

#include <fmt/format.h>

#include <algorithm>

namespace settle::derive {
namespace {

using dsl::Op;
using ir::Rational;

// The parts of which an expression is a sum.
std::vector<const dsl::Expr*> summands(const dsl::Program& program, const dsl::Expr& e) {
  if (e.op == Op::Read && e.array.kind == dsl::ArrayKind::Let) return {program.lets[e.array.id].body.get()};
  if (e.op == Op::Negate || e.op == Op::Sum) return {e.operands[0].get()};
  if (e.op == Op::Add || e.op == Op::Subtract) return {e.operands[0].get(), e.operands[1].get()};
  if (e.op == Op::Multiply && e.operands[0]->op == Op::Number && !summands(program, *e.operands[1]).empty()) {
    return {e.operands[1].get()};
  }
  if ((e.op == Op::Multiply || e.op == Op::Divide) && e.operands[1]->op == Op::Number &&
      !summands(program, *e.operands[0]).empty()) {
    return {e.operands[0].get()};
  }
  return {};
}

std::vector<const dsl::Expr*> parts(const dsl::Program& program, const dsl::Expr& e) {
  if (e.operands.empty()) return summands(program, e);
  std::vector<const dsl::Expr*> operands;
  operands.reserve(e.operands.size());
  for (const dsl::ExprPtr& operand : e.operands) operands.push_back(operand.get());
  return operands;
}

// Follows the first faulty child for as long as there is one.
const dsl::Expr& innermost(const dsl::Program& program, const dsl::Expr& e, auto children_of,
                           auto is_faulty) {
  const dsl::Expr* culprit = &e;
  while (true) {
    const std::vector<const dsl::Expr*> children = children_of(program, *culprit);
    const auto child = std::ranges::find_if(children, [&](const dsl::Expr* x) { return is_faulty(*x); });
    if (child == children.end()) return *culprit;
    culprit = *child;
  }
}

class Blame {
 public:
  Blame(const dsl::Program& program, const Lowering& lowering, Degrees& degrees)
      : program_(program), lowering_(lowering), degrees_(degrees) {}

  Degree degree(const dsl::Expr& e) const { return degrees_.of(lowering_.lowered(e)); }
  std::string text(const dsl::Expr& e) const { return dsl::excerpt(program_.sources, e.span); }
  std::string has_degree(const dsl::Expr& e) const {
    return fmt::format("'{}' has degree {}", text(e), to_text(degree(e).value));
  }

  dsl::Diagnostic wrong_degree(const dsl::Expr& term) const {
    const Rational k = degree(term).value;
    std::string hint =
        k == Rational(0)
            ? "it holds no unit that scales: multiply it by units whose degrees add up to 1, or make it an "
              "'error'"
            : fmt::format("write ({})^{}, multiply it by a factor of degree {}, or make it an 'error'",
                          text(term), exponent(Rational(1) / k), to_text(Rational(1) - k));
    return {dsl::Severity::Error, term.span, has_degree(term) + ", but a potential must have degree 1", hint};
  }

  // All the parts of `e` have degrees, but it has none.
  dsl::Diagnostic no_degree(const dsl::Expr& e) const {
    switch (e.op) {
      case Op::Add:
      case Op::Subtract:
      case Op::Min:
      case Op::Max:
      case Op::Less:
      case Op::LessEqual:
      case Op::Greater:
      case Op::GreaterEqual:
      case Op::Equal:
      case Op::NotEqual: return mismatch(e, *e.operands[0], *e.operands[1]);
      case Op::Where: return mismatch(e, *e.operands[1], *e.operands[2]);
      case Op::Grad:
        return {dsl::Severity::Error, e.span, fmt::format("'{}' has no single degree", text(e)),
                "write the term out in the units themselves"};
      default: return needs_degree_zero(e);
    }
  }

 private:
  static std::string exponent(Rational r) { return dsl::is_whole(r) ? to_text(r) : "(" + to_text(r) + ")"; }

  dsl::Diagnostic mismatch(const dsl::Expr& e, const dsl::Expr& a, const dsl::Expr& b) const {
    const bool a_is_lower = degree(a).value < degree(b).value;
    const Rational gap = boost::abs(degree(a).value - degree(b).value);
    return {dsl::Severity::Error, e.span,
            fmt::format("'{}' needs equal degrees, but {} and {}", dsl::spelling(e.op), has_degree(a),
                        has_degree(b)),
            fmt::format("multiply '{}' by a factor of degree {}", text(a_is_lower ? a : b), to_text(gap))};
  }

  dsl::Diagnostic needs_degree_zero(const dsl::Expr& e) const {
    const auto scaled =
        std::ranges::find_if(e.operands, [&](auto& x) { return !degree(*x).fits(Rational(0)); });
    const bool is_exact_power =
        e.op == Op::Power && e.operands[1]->op == Op::Number && e.operands[1]->number.exact;
    if (scaled == e.operands.end() || is_exact_power || e.op == Op::Multiply || e.op == Op::Divide) {
      return {dsl::Severity::Error, e.span,
              fmt::format("the degree of '{}' is too large a fraction", text(e)),
              "its numerator and denominator must be under 2^31: use simpler exponents"};
    }
    const std::string what = e.op == Op::Power ? "a power that is not a constant fraction"
                                               : fmt::format("'{}'", dsl::spelling(e.op));
    return {dsl::Severity::Error, (*scaled)->span,
            fmt::format("{} needs degree 0, but {}", what, has_degree(**scaled)),
            fmt::format("divide it by something of degree {}, as in tanh(a / b) * b^2",
                        to_text(degree(**scaled).value))};
  }

  const dsl::Program& program_;
  const Lowering& lowering_;
  Degrees& degrees_;
};

}  // namespace

dsl::Diagnostic blame_potential(const dsl::Program& program, const dsl::Expr& potential,
                                const Lowering& lowering, Degrees& degrees) {
  const Blame blame(program, lowering, degrees);
  const dsl::Expr& term = innermost(program, potential, summands,
                                    [&](const dsl::Expr& e) { return !blame.degree(e).fits(Rational(1)); });
  if (blame.degree(term).exists()) return blame.wrong_degree(term);
  return blame.no_degree(
      innermost(program, term, parts, [&](const dsl::Expr& e) { return !blame.degree(e).exists(); }));
}

dsl::Diagnostic blame_error(const dsl::Program& program, const dsl::Expr& error, const Lowering& lowering,
                            Degrees& degrees, const std::function<bool(ir::Expr)>& is_solvable) {
  const Blame blame(program, lowering, degrees);
  const dsl::Expr& term = innermost(program, error, summands,
                                    [&](const dsl::Expr& e) { return !is_solvable(lowering.lowered(e)); });
  const char* reason =
      blame.degree(term).exists()
          ? "it has degree 1, and joins several units"
          : "each term must have a degree other than 1, or be a function of one unit of degree 1/2";
  return {dsl::Severity::Error, term.span,
          fmt::format("no potential is known for the error '{}': {}", blame.text(term), reason),
          "write 'error held', which takes any error"};
}

}  // namespace settle::derive
