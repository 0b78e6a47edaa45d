#include "compiler/derive/error_potential.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <boost/math/quadrature/gauss.hpp>
#include <cmath>

#include "compiler/derive/algebra.h"
#include "compiler/derive/differentiate.h"
#include "compiler/derive/expansion.h"

namespace settle::derive {
namespace {

using ir::Expr;
using ir::Op;
using ir::Rational;

// Puts in place the lets that depend on units of nonzero degree.
class LetInliner : public ir::Rewriter {
 public:
  explicit LetInliner(Degrees& degrees) : degrees_(degrees) {}

 private:
  Expr rewrite(Expr e) override {
    if (e->op != Op::Read) return Rewriter::rewrite(e);
    if (e->array->kind != ir::ArrayKind::Map || !degrees_.scales(e)) return e;
    return read_with_body(e, (*this)(e->array->body));
  }

  Degrees& degrees_;
};

// The one element of a unit array of nonzero degree that `e` depends on, or null.
Expr only_unit(Expr e, Degrees& degrees) {
  Expr unit;
  for (Expr node : ir::subexpressions(e)) {
    if (node->op != Op::Read || !degrees.scales(node)) continue;
    if (unit || has_body(node->array)) return {};
    unit = node;
  }
  return unit;
}

Expr is_zero(Expr x) { return ir::apply(Op::Equal, {x, zero_like(x)}); }
Expr size(Expr x) { return ir::apply(Op::Abs, {x}); }
Expr log_size(Expr x) { return ir::apply(Op::Log, {size(x)}); }

struct Quadrature {
  ir::Array nodes;
  ir::Array weights;
};

// Gauss-Legendre, on 0..1.
Quadrature quadrature(ir::Context& context) {
  using Rule = boost::math::quadrature::gauss<double, kQuadraturePoints>;
  std::vector<double> nodes;
  std::vector<double> weights;
  for (size_t k = 0; k < Rule::abscissa().size(); ++k) {
    for (double side : {-1.0, 1.0}) {
      nodes.push_back((1 + side * Rule::abscissa()[k]) / 2);
      weights.push_back(Rule::weights()[k] / 2);
    }
  }
  const Quadrature rule{ir::constant_array(context, {kQuadraturePoints}, std::move(nodes)),
                        ir::constant_array(context, {kQuadraturePoints}, std::move(weights))};
  context.set_origin(rule.nodes, {"gauss_node"});
  context.set_origin(rule.weights, {"gauss_weight"});
  return rule;
}

struct InducedInput {
  Expr value;   // G
  Expr growth;  // x G', for x other than 0
  Expr scale;   // of the terms that make them, and so of their rounding
};

// G = -x * (the integral of E'(s) / s^2 from sign(x) to x). With s = sign(x) |x|^t, that is
// -log|x| * (the integral of E'(s) |x|^(1 - t) from 0 to 1), which has no pole however small x is.
InducedInput induced_input(Expr error_slope, Expr x) {
  const Quadrature rule = quadrature(*x->context);
  const std::vector over{
      ir::axis(*x->context, std::bit_width(error_slope->axes | x->axes), kQuadraturePoints)};
  const Expr t = ir::read(rule.nodes, over);
  const Expr s = ir::apply(Op::Sign, {x}) * ir::apply(Op::Exp, {t * log_size(x)});
  const Expr integrand = replaced(error_slope, x, s) * ir::apply(Op::Exp, {(1.0 - t) * log_size(x)});
  const auto integral = [&](Expr of) { return ir::sum(over, ir::read(rule.weights, over) * of); };
  const Expr moving = x * plus(derivative(integrand, x), zero_like(x));
  return {ir::where(is_zero(x), replaced(error_slope, x, zero_like(x)), -log_size(x) * integral(integrand)),
          -integral(integrand) - log_size(x) * integral(moving), integral(size(integrand) + size(moving))};
}

// The gradient is right only where G - x G' = E'. A kink, a pole or a steep stretch between sign(x) and x
// defeats the quadrature, and breaks that.
Expr doubt_of(const InducedInput& input, Expr error_slope, Expr x) {
  constexpr double kAllowed = 1e-3;
  constexpr double kRounding = 1e-5;
  const Expr miss = size(input.value - input.growth - error_slope);
  const Expr allowed = kAllowed * (size(error_slope) + size(input.value)) + kRounding * input.scale;
  // G' needs E'', which can overflow where G is sound. The comparison then fails, as it does at x = 0.
  return ir::where(ir::apply(Op::Less, {allowed, miss}), ir::number(x, std::nan("")), zero_like(x));
}

// Whether it is plain from its form that an expression is above 0, or at least not below.
bool is_positive(Expr e, bool may_be_zero) {
  if (e->op == Op::Add) {
    return (e->value > 0 || (may_be_zero && e->value == 0)) && std::ranges::min(e->coefficients) >= 0 &&
           std::ranges::all_of(e->operands, [](Expr term) { return is_positive(term, true); });
  }
  const bool is_even_power = e->op == Op::Power && dsl::is_whole(e->exponent / Rational(2));
  return e->op == Op::Exp || e->op == Op::Sigmoid || e->op == Op::Softplus || (may_be_zero && is_even_power);
}

ErrorPotential operator+(const ErrorPotential& a, const ErrorPotential& b) {
  return {a.value + b.value, a.surrogate + b.surrogate, a.doubt + b.doubt};
}

std::optional<ErrorPotential> mapped(const std::optional<ErrorPotential>& solution, auto linear) {
  if (!solution) return {};
  return ErrorPotential{linear(solution->value), linear(solution->surrogate),
                        ir::is_constant(solution->doubt, 0) ? solution->doubt : linear(solution->doubt)};
}

}  // namespace

std::optional<ErrorPotential> ErrorSolver::solve(Expr error, ErrorNote& note) {
  note_ = &note;
  solved_.clear();
  return solve(error);
}

ErrorSolver::Solution ErrorSolver::solve(Expr e) {
  if (auto found = solved_.find(e); found != solved_.end()) return found->second;
  solved_[e] = std::nullopt;  // in case a part of `e` expands to `e` again
  const Solution solution = by_degrees(e);
  return solved_[e] = solution;
}

ErrorSolver::Solution ErrorSolver::by_degrees(Expr e) {
  const std::optional<Expansion> parts = expand(e, degrees_);
  if (!parts) return by_elements(e);
  ErrorPotential total{zero_like(e), zero_like(e), zero_like(e)};
  for (const auto& [degree, part] : *parts) {
    if (ir::is_constant(part.value, 0)) continue;
    if (degree == Rational(1)) {
      const Solution resonant = by_elements(part.value);
      if (!resonant) return {};
      total = total + *resonant;
      continue;
    }
    const double scale = dsl::to_double(Rational(1) / (Rational(1) - degree));
    const Expr value = plus(scale * part.value, times(scale * scale, part.residue));
    total = total + ErrorPotential{value, value, zero_like(e)};
    note_->forms.insert(part.residue ? ErrorForm::Logarithmic : ErrorForm::Homogeneous);
    if (!part.residue) note_->degrees.insert(degree);
  }
  return total;
}

// The remaining rows are for functions of one unit, which sums and constant factors may hide.
ErrorSolver::Solution ErrorSolver::by_elements(Expr e) {
  const Solution solution = by_linearity(e);
  return solution ? solution : of_one_unit(LetInliner(degrees_)(e));
}

ErrorSolver::Solution ErrorSolver::by_linearity(Expr e) {
  if (e->op == Op::Read && has_body(e->array) && !is_maximum(e->array)) {
    return mapped(solve(e->array->body), [&](Expr body) { return read_with_body(e, body); });
  }
  if (e->op == Op::Add) {
    const Expr offset = ir::constant(*e->context, e->value);
    ErrorPotential total{offset, offset, zero_like(e)};
    for (size_t k = 0; k < e->operands.size(); ++k) {
      const Solution term = mapped(solve(e->operands[k]), [&](Expr x) { return e->coefficients[k] * x; });
      if (!term) return {};
      total = total + *term;
    }
    return total;
  }
  if (e->op == Op::Multiply) {
    std::vector<Expr> fixed;
    std::vector<Expr> scaling;
    for (Expr factor : e->operands) (degrees_.scales(factor) ? scaling : fixed).push_back(factor);
    if (scaling.size() != 1) return {};
    const Expr factor = ir::multiply(*e->context, fixed);
    const Solution inner = solve(scaling[0]);
    if (!inner) return {};
    // A term that is masked out cannot fail.
    return ErrorPotential{factor * inner->value, factor * inner->surrogate,
                          guarded(is_nonzero(factor), inner->doubt)};
  }
  if (e->op == Op::Where && !degrees_.scales(e->operands[0])) {
    const Solution then = solve(e->operands[1]);
    const Solution otherwise = solve(e->operands[2]);
    if (!then || !otherwise) return {};
    return ErrorPotential{ir::where(e->operands[0], then->value, otherwise->value),
                          ir::where(e->operands[0], then->surrogate, otherwise->surrogate),
                          ir::where(e->operands[0], then->doubt, otherwise->doubt)};
  }
  return {};
}

ErrorSolver::Solution ErrorSolver::of_one_unit(Expr e) {
  const Expr x = only_unit(e, degrees_);
  if (!x) return {};
  const Rational lambda = degrees_.of(x).value;
  const Expr error_slope = plus(derivative(e, x), zero_like(e));
  if (degrees_.of(e).fits(Rational(1))) {
    // Both the potential and its slope tend to 0 with x, if the error is more than linear in x.
    const bool vanishes = lambda > Rational(0) && lambda < Rational(1);
    const Expr guard = vanishes ? ir::apply(Op::Not, {is_zero(x)}) : Expr{};
    const Expr logarithm = dsl::to_double(Rational(1) / lambda) * log_size(x);
    note_->forms.insert(ErrorForm::DegreeOne);
    return with_slope(guarded(guard, e * (1.0 - logarithm)), x, guarded(guard, -error_slope * logarithm),
                      zero_like(e));
  }
  if (lambda != Rational(1, 2)) return {};
  const InducedInput input = induced_input(error_slope, x);
  note_->forms.insert(ErrorForm::Quadrature);
  note_->rough |= is_rough(e);
  return with_slope(e + x * input.value, x, 2.0 * input.value, doubt_of(input, error_slope, x));
}

ErrorPotential ErrorSolver::with_slope(Expr value, Expr unit, Expr slope, Expr doubt) {
  const auto [factor, rest] = ir::split_content(slope);
  const Expr element = rest ? ir::enclose(rest) : Expr{};
  if (!element || element->op != Op::Read) return {value, unit * slope, doubt};
  const ir::Array variable = ir::variable(*unit->context, fmt::format("slope/{}", element->array.id()),
                                          ir::Role::Input, element->array->shape, true);
  slopes_[variable] = element->array;
  return {value, factor * unit * ir::read(variable, element->indices), doubt};
}

// A switch or a pole at a homogeneous quantity's 0 does no harm, as no integral crosses that.
bool ErrorSolver::is_rough(Expr e) {
  return std::ranges::any_of(ir::subexpressions(e), [&](Expr node) {
    const bool switches = ir::is_truth(node) || node->op == Op::Abs || node->op == Op::Relu ||
                          node->op == Op::Min || node->op == Op::Max;
    if (switches) return !degrees_.of(node).exists();
    const bool is_singular =
        node->op == Op::Log ||
        (node->op == Op::Power && (node->exponent < Rational(0) || !dsl::is_whole(node->exponent)));
    return is_singular && !degrees_.of(node->operands[0]).exists() && !is_positive(node->operands[0], false);
  });
}

}  // namespace settle::derive
