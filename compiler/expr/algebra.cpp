// Builds sums, products and powers in a canonical form.
//
// Sums and products are reassociated, equal terms cancel, and x * x^-1 is 1. Otherwise a NaN or an infinity
// survives: 0 * x is 0 only for a `total` x, and powers merge only where a negative base stays NaN. Brackets
// stay where opening them would let a constant swamp other terms in f32.
#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "compiler/expr/build.h"

namespace settle::ir {
namespace {

// Half of the bits of an f32.
constexpr double kSwamping = 0x1p12;

double size_of_offset(Expr e) {
  return (e->op == Op::Add || e->op == Op::Constant) && !std::isnan(e->value) ? std::abs(e->value) : 0;
}

class LinearForm {
 public:
  void add(Expr term, double coefficient) {
    if (term->op == Op::Constant) {
      offset_ += coefficient * term->value;
    } else if (term->op == Op::Add && !keeps_brackets(term, coefficient)) {
      if (term->value != 0) offset_ += coefficient * term->value;
      for (size_t k = 0; k < term->operands.size(); ++k)
        add(term->operands[k], coefficient * term->coefficients[k]);
    } else if (coefficient == 0) {
      if (!term->total) terms_.try_emplace(term, 0);
    } else if ((terms_[term] += coefficient) == 0) {
      terms_.erase(term);
    }
  }

  Expr build(Context& context) const {
    if (terms_.empty()) return constant(context, offset_);
    if (terms_.size() == 1 && offset_ == 0 && terms_.begin()->second == 1) return terms_.begin()->first;
    ExprNode node;
    node.op = Op::Add;
    node.value = offset_ + 0.0;
    for (const auto& [term, coefficient] : terms_) {
      node.operands.push_back(term);
      node.coefficients.push_back(coefficient + 0.0);
    }
    return context.intern(std::move(node));
  }

 private:
  // As in s + (mask - 1) * 1e9, and in (1 - p) + 1e-8.
  bool keeps_brackets(Expr sum, double coefficient) const {
    const bool is_scaling = sum->operands.size() == 1 && sum->value == 0;
    const double offset = std::abs(coefficient * sum->value);
    return !is_scaling && (std::abs(coefficient) > kSwamping || offset > kSwamping ||
                           (offset_ != 0 && offset > kSwamping * std::abs(offset_)));
  }

  std::map<Expr, double> terms_;
  double offset_ = 0;
};

Expr raw_power(Expr base, Rational exponent) {
  if (exponent == Rational(1)) return base;
  ExprNode node;
  node.op = Op::Power;
  node.operands = {base};
  node.exponent = exponent;
  return base->context->intern(std::move(node));
}

// Exponents stay small enough that their sums and products cannot overflow.
bool is_modest(Rational r) { return std::abs(r.numerator()) < (1 << 30) && r.denominator() < (1 << 30); }

class ProductForm {
 public:
  void multiply(Expr factor) {
    const auto [content, rest] = split_content(factor);
    coefficient_ *= content;
    if (!rest) return;
    if (rest->op == Op::Multiply) {
      for (Expr inner : rest->operands) multiply(inner);
    } else if (rest->op == Op::Power) {
      raise(rest->operands[0], rest->exponent);
    } else {
      raise(rest, 1);
    }
  }

  Expr build(Context& context) const {
    ExprNode node;
    node.op = Op::Multiply;
    bool must_flatten = false;
    for (const auto& [base, exponent] : powers_) {
      if (exponent == Rational(0)) continue;
      const Expr factor = node.operands.emplace_back(raw_power(base, exponent));
      must_flatten |= factor->op == Op::Multiply || split_content(factor).first != 1;
    }
    if (node.operands.empty()) return constant(context, coefficient_);
    if (must_flatten) return coefficient_ * ir::multiply(context, node.operands);
    std::ranges::sort(node.operands, std::less<>());
    return coefficient_ * (node.operands.size() == 1 ? node.operands[0] : context.intern(std::move(node)));
  }

 private:
  void raise(Expr base, Rational exponent) {
    auto [first, last] = powers_.equal_range(base);
    for (; first != last; ++first) {
      if (!is_modest(first->second) || !is_modest(exponent)) continue;
      const Rational merged = first->second + exponent;
      if (dsl::is_whole(merged) && !dsl::is_whole(exponent)) continue;
      first->second = merged;
      return;
    }
    powers_.emplace(base, exponent);
  }

  std::multimap<Expr, Rational> powers_;
  double coefficient_ = 1;
};

}  // namespace

std::pair<double, Expr> split_content(Expr e) {
  if (e->op == Op::Constant) return {e->value, {}};
  if (e->op != Op::Add || e->value != 0) return {1, e};
  const double content = e->coefficients[0];
  if (e->operands.size() == 1) return {content, e->operands[0]};
  const auto is_alike = [&](double c) { return std::abs(c) == std::abs(content); };
  if (content == 1 || !std::isnormal(content) || !std::ranges::all_of(e->coefficients, is_alike))
    return {1, e};
  LinearForm rest;
  for (size_t k = 0; k < e->operands.size(); ++k) rest.add(e->operands[k], e->coefficients[k] / content);
  return {content, rest.build(*e->context)};
}

bool has_swamping_offset(Expr e) { return size_of_offset(e) > kSwamping; }

std::vector<Expr> factors_of(Expr e) { return e->op == Op::Multiply ? e->operands : std::vector<Expr>{e}; }

Expr constant(Context& context, double value) {
  ExprNode node;
  node.value = value + 0.0;  // one zero, not two
  return context.intern(std::move(node));
}

Expr add(Context& context, std::span<const Expr> terms) {
  // A small offset comes first, so that the large ones find it.
  if (!std::ranges::is_sorted(terms, {}, size_of_offset)) {
    std::vector<Expr> sorted(terms.begin(), terms.end());
    std::ranges::sort(sorted, {}, [](Expr e) { return std::pair(size_of_offset(e), e.id()); });
    return add(context, sorted);
  }
  LinearForm form;
  for (Expr term : terms) form.add(term, 1);
  return form.build(context);
}

Expr multiply(Context& context, std::span<const Expr> factors) {
  ProductForm form;
  for (Expr factor : factors) form.multiply(factor);
  return form.build(context);
}

double fold_power(double base, Rational exponent) {
  if (base < 0 && !dsl::is_whole(exponent)) return std::nan("");
  return std::pow(base, dsl::to_double(exponent));
}

Expr power(Expr base, Rational exponent) {
  Context& context = *base->context;
  if (exponent == Rational(0)) return constant(context, 1);
  if (exponent == Rational(1)) return base;
  const auto [content, rest] = split_content(base);
  if (!rest) return constant(context, fold_power(content, exponent));
  const double scale = fold_power(content, exponent);
  // What is left could overflow without the scale, as the sum in (sum / 784)^14 does.
  const bool is_mild = std::abs(scale) >= 0x1p-24 && std::abs(scale) <= 0x1p24;
  if (content != 1 && is_mild) return scale * power(rest, exponent);
  if (base->op == Op::Power && is_modest(base->exponent) && is_modest(exponent)) {
    const Rational merged = base->exponent * exponent;
    const bool keeps_signs = dsl::is_whole(base->exponent) ? dsl::is_whole(exponent) : !dsl::is_whole(merged);
    if (keeps_signs) return power(base->operands[0], merged);
  }
  return raw_power(base, exponent);
}

Expr operator*(double a, Expr b) {
  if (a == 1) return b;
  LinearForm form;
  form.add(b, a);
  return form.build(*b->context);
}

Expr operator*(Expr a, Expr b) {
  if (a->op == Op::Constant) return a->value * b;
  if (b->op == Op::Constant) return b->value * a;
  return multiply(*a->context, std::array{a, b});
}

Expr operator+(Expr a, Expr b) { return add(*a->context, std::array{a, b}); }
Expr operator-(Expr a, Expr b) { return a + -b; }
Expr operator/(Expr a, Expr b) { return a * power(b, -1); }
Expr operator-(Expr a) { return -1.0 * a; }
Expr operator+(Expr a, double b) { return a + constant(*a->context, b); }
Expr operator-(double a, Expr b) { return -b + a; }

}  // namespace settle::ir
