#include "compiler/derive/writer.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "compiler/derive/algebra.h"

namespace settle::derive {
namespace {

using ir::Expr;
using ir::Op;
using ir::Rational;

bool is_axis(ir::Index index, int64_t position) {
  return index->op == ir::IndexOp::Axis && index->value == position;
}

// The first read in which an axis stands bare, which shows its range, and its place among the subscripts.
std::pair<ir::Array, size_t> bare_use(Expr e, int64_t axis) {
  for (Expr node : ir::subexpressions(e)) {
    for (size_t k = 0; node->op == Op::Read && k < node->indices.size(); ++k) {
      const ir::Index subscript = node->indices[k];
      if (is_axis(subscript, axis) && subscript->high + 1 == node->array->shape[k]) return {node->array, k};
    }
  }
  return {};
}

}  // namespace

Writer::Sides Writer::write(ir::Array variable, Expr e, const std::string& label) const {
  Scope scope;
  for (size_t k = 0; variable && k < variable->shape.size(); ++k) bind(scope, k, wish_for(variable, k));
  if (!label.empty() && e->op == Op::Read && shared_.name(e->array) == label)
    return {scope.axes, body(e->array, scope)};
  return {scope.axes, shared_.name(e) == label ? spelled_out(e, scope) : expression(e, scope)};
}

Writer::Sides Writer::write(const SharedNames::Definition& definition) const {
  Scope scope;
  if (const ir::Array array = definition.array) {
    for (size_t k = 0; k < array->shape.size(); ++k) bind(scope, k, wish_for(array, k));
    return {scope.axes, body(array, scope)};
  }
  std::vector<Formula> subscripts;
  for (ir::Index axis : ir::free_axes(definition.expr)) {
    subscripts.push_back(bind(scope, axis->value, wish_for(definition.expr, axis->value)));
  }
  return {subscripts, spelled_out(definition.expr, scope)};
}

Formula Writer::bind(Scope& scope, size_t axis, const std::string& wish) const {
  const std::string name = indices_.fresh(wish, scope.taken);
  scope.taken.insert(name);
  scope.axes.resize(std::max(scope.axes.size(), axis + 1));
  return scope.axes[axis] = notation_.name(name);
}

std::string Writer::wish_for(Expr e, int64_t axis) const {
  const auto [array, place] = bare_use(e, axis);
  return array ? wish_for(array, place) : "";
}

std::string Writer::wish_for(ir::Array array, size_t axis) const {
  std::string usual = indices_.usual(shared_.name(array), axis);
  if (!usual.empty() || !has_body(array) || array->kind == ir::ArrayKind::Scatter) return usual;
  return wish_for(array->body, static_cast<int64_t>(axis));
}

Formula Writer::expression(Expr e, const Scope& scope) const {
  const std::string name = shared_.name(e);
  if (name.empty()) return spelled_out(e, scope);
  std::vector<Formula> subscripts;
  for (ir::Index axis : ir::free_axes(e)) subscripts.push_back(scope.axes[axis->value]);
  return notation_.element(notation_.name(name), subscripts);
}

Formula Writer::spelled_out(Expr e, const Scope& scope) const {
  switch (e->op) {
    case Op::Constant: return notation_.number(e->value);
    case Op::IndexValue: return index(e->indices[0], scope);
    case Op::Read: return element(e->array, e->indices, scope);
    case Op::Uniform: return notation_.call("uniform", std::array{Formula{"0"}, Formula{"1"}});
    case Op::Multiply:
    case Op::Power: return product(1, ir::factors_of(e), scope);
    case Op::Add: {
      std::vector<SignedFormula> terms;
      terms.reserve(e->operands.size() + 1);
      for (size_t k = 0; k < e->operands.size(); ++k)
        terms.push_back(term(e->coefficients[k], e->operands[k], scope));
      if (e->value != 0) terms.push_back({e->value < 0, notation_.number(std::abs(e->value))});
      return notation_.sum(std::move(terms));
    }
    default: break;
  }
  std::vector<Formula> operands;
  operands.reserve(e->operands.size());
  for (Expr operand : e->operands) operands.push_back(expression(operand, scope));
  const bool is_symmetric =
      e->op == Op::Equal || e->op == Op::NotEqual || e->op == Op::Min || e->op == Op::Max;
  if (is_symmetric && e->operands[0]->op == Op::Constant) std::swap(operands[0], operands[1]);
  const bool is_ordering = e->op == Op::Less || e->op == Op::LessEqual;
  if (is_ordering && e->operands[0]->op == Op::Constant) return notation_.reversed_ordering(e->op, operands);
  return notation_.operation(e->op, operands);
}

// -(a - b) * c is written as (b - a) * c.
SignedFormula Writer::term(double coefficient, Expr e, const Scope& scope) const {
  const double size = std::abs(coefficient);
  if (!shared_.name(e).empty()) return {coefficient < 0, notation_.product(size, {expression(e, scope)})};
  std::vector<Expr> factors = ir::factors_of(e);
  const auto difference = std::ranges::find_if(factors, [&](Expr factor) {
    if (factor->op != Op::Add || !shared_.name(factor).empty()) return false;
    return factor->value == 0 && std::ranges::any_of(factor->coefficients, [](double c) { return c < 0; });
  });
  const bool turns = coefficient < 0 && difference != factors.end();
  if (turns) *difference = -*difference;
  return {coefficient < 0 && !turns, product(size, factors, scope)};
}

// Negative whole powers go below the line, and factors with the same fractional exponent share it.
Formula Writer::product(double coefficient, const std::vector<Expr>& factors, const Scope& scope) const {
  std::vector<Formula> above;
  std::vector<Formula> below;
  std::map<Rational, std::vector<Formula>> roots;
  for (Expr factor : factors) {
    if (factor->op != Op::Power || (factors.size() > 1 && !shared_.name(factor).empty())) {
      above.push_back(expression(factor, scope));
      continue;
    }
    const Formula base = expression(factor->operands[0], scope);
    const Rational size = boost::abs(factor->exponent);
    if (dsl::is_whole(size)) {
      (size == factor->exponent ? above : below)
          .push_back(size == Rational(1) ? base : notation_.power(base, notation_.fraction(size)));
    } else {
      roots[factor->exponent].push_back(base);
    }
  }
  for (const auto& [exponent, bases] : roots) {
    above.push_back(notation_.power(notation_.product(1, bases), notation_.fraction(exponent)));
  }
  return notation_.product(coefficient, std::move(above), std::move(below));
}

Formula Writer::element(ir::Array array, const std::vector<ir::Index>& subscripts, const Scope& scope) const {
  Scope inner{{}, scope.taken};
  for (ir::Index subscript : subscripts) inner.axes.push_back(index(subscript, scope));
  const std::string name = shared_.name(array);
  return name.empty() ? body(array, inner) : notation_.element(notation_.name(name), inner.axes);
}

// The definition of an array, at the element whose subscripts are the axes of `element`.
Formula Writer::body(ir::Array array, const Scope& element) const {
  if (array->kind == ir::ArrayKind::Map) return expression(array->body, element);
  Scope scope{array->kind == ir::ArrayKind::Reduce ? element.axes : std::vector<Formula>{}, element.taken};
  scope.axes.resize(array->domain.size());

  // A Scatter sums the points that land on the element. A target that is a bare axis just fixes that axis.
  std::vector<size_t> landings;
  for (size_t k = 0; k < array->target.size(); ++k) {
    const ir::Index target = array->target[k];
    if (target->op == ir::IndexOp::Axis && target->high + 1 == array->shape[k] &&
        scope.axes[target->value].text.empty()) {
      scope.axes[target->value] = element.axes[k];
    } else {
      landings.push_back(k);
    }
  }
  std::vector<Formula> ranges;
  for (int64_t axis = 0; axis < std::ssize(array->domain); ++axis) {
    if (!scope.axes[axis].text.empty()) continue;
    const Formula name = bind(scope, axis, wish_for(array->body, axis));
    const Formula extent = notation_.fraction(Rational(array->domain[axis]));
    ranges.push_back(
        bare_use(array->body, axis).first ? name : notation_.operation(Op::Less, std::array{name, extent}));
  }
  std::vector<Formula> conditions;
  conditions.reserve(landings.size());
  for (size_t k : landings) {
    conditions.push_back(
        notation_.operation(Op::Equal, std::array{index(array->target[k], scope), element.axes[k]}));
  }
  return notation_.reduction(array->reducer, ranges, conditions, expression(array->body, scope));
}

// Derivation makes no other kinds of index than these.
Formula Writer::index(ir::Index i, const Scope& scope) const {
  if (i->op == ir::IndexOp::Axis) return scope.axes[i->value];
  if (i->op == ir::IndexOp::Counter) return notation_.name("step");
  if (i->op == ir::IndexOp::Lookup) return element(i->table, i->operands, scope);
  std::vector<SignedFormula> terms;
  for (size_t k = 0; k < i->operands.size(); ++k) {
    const auto size = static_cast<double>(std::abs(i->coefficients[k]));
    terms.push_back({i->coefficients[k] < 0, notation_.product(size, {index(i->operands[k], scope)})});
  }
  if (i->value != 0) terms.push_back({i->value < 0, notation_.fraction(Rational(std::abs(i->value)))});
  return notation_.sum(std::move(terms));
}

}  // namespace settle::derive
