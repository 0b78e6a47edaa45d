// Builds the operations other than sums, products and powers, through a table of rules.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <optional>

#include "compiler/expr/build.h"

namespace settle::ir {
namespace {

using Operands = std::vector<Expr>;

bool is_nonnegative(Expr e) {
  return is_truth(e) || e->op == Op::Abs || e->op == Op::Relu || e->op == Op::Exp || e->op == Op::Sigmoid ||
         e->op == Op::Softplus || (e->op == Op::Constant && e->value >= 0);
}

struct Range {
  double low = 0;
  double high = 0;
};

// The range of an expression in indices alone.
std::optional<Range> range_of(Expr e) {
  if (e->op == Op::Constant) return Range{e->value, e->value};
  if (e->op == Op::IndexValue) return Range{double(e->indices[0]->low), double(e->indices[0]->high)};
  if (e->op != Op::Add) return std::nullopt;
  Range range{e->value, e->value};
  for (size_t k = 0; k < e->operands.size(); ++k) {
    const auto term = range_of(e->operands[k]);
    if (!term) return std::nullopt;
    const double c = e->coefficients[k];
    range.low += std::min(c * term->low, c * term->high);
    range.high += std::max(c * term->low, c * term->high);
  }
  return range;
}

Expr decide_by_range(Op op, const Operands& x) {
  if (!range_of(x[0]) || !range_of(x[1])) return {};
  const Range gap = *range_of(x[0] - x[1]);
  const double at_low = fold(op, std::array{gap.low, 0.0});
  const bool passes_zero = gap.low < 0 && gap.high > 0;
  if (passes_zero || at_low != fold(op, std::array{gap.high, 0.0})) return {};
  return constant(*x[0]->context, at_low);
}

Expr as_truth(Expr e) { return is_truth(e) ? e : apply(Op::NotEqual, {e, constant(*e->context, 0)}); }

// `absorbing` is the truth value that decides the result alone.
template <bool absorbing>
Expr short_circuit(Op /*op*/, const Operands& x) {
  for (int side : {0, 1}) {
    if (x[side]->op != Op::Constant) continue;
    return (x[side]->value != 0) == absorbing ? constant(*x[0]->context, absorbing) : as_truth(x[1 - side]);
  }
  return x[0] == x[1] ? as_truth(x[0]) : Expr{};
}

Expr same_operands(Op /*op*/, const Operands& x) { return x[0] == x[1] ? x[0] : Expr{}; }
Expr already_nonnegative(Op /*op*/, const Operands& x) { return is_nonnegative(x[0]) ? x[0] : Expr{}; }

// A rule gives null where it does not apply. Each gives what the operation would, for NaN and infinity too.
struct Rule {
  Op op;
  Expr (*rewrite)(Op op, const Operands& x);
};

constexpr Rule kRules[] = {
    {Op::Min, same_operands},
    {Op::Max, same_operands},
    {Op::Abs, already_nonnegative},
    {Op::Relu, already_nonnegative},
    {Op::Less, decide_by_range},
    {Op::LessEqual, decide_by_range},
    {Op::Equal, decide_by_range},
    {Op::NotEqual, decide_by_range},
    {Op::And, short_circuit<false>},
    {Op::Or, short_circuit<true>},
    {Op::Not,
     [](Op, const Operands& x) { return x[0]->op == Op::Not ? as_truth(x[0]->operands[0]) : Expr{}; }},
    {Op::Pow,
     [](Op, const Operands& x) {
       const double n = x[1]->value;
       const bool is_whole = x[1]->op == Op::Constant && n == std::trunc(n) && std::abs(n) < 1024;
       return is_whole ? power(x[0], static_cast<int64_t>(n)) : Expr{};
     }},
    {Op::Where,
     [](Op, const Operands& x) { return x[0]->op == Op::Constant ? x[x[0]->value != 0 ? 1 : 2] : Expr{}; }},
    {Op::Where, [](Op, const Operands& x) { return x[1] == x[2] ? x[1] : Expr{}; }},
    {Op::Where,
     [](Op, const Operands& x) {
       return x[0]->op == Op::Not ? where(x[0]->operands[0], x[2], x[1]) : Expr{};
     }},
    // A branch need not test the condition again.
    {Op::Where,
     [](Op, const Operands& x) {
       const auto repeats = [&](Expr e) { return e->op == Op::Where && e->operands[0] == x[0]; };
       if (repeats(x[1])) return where(x[0], x[1]->operands[1], x[2]);
       return repeats(x[2]) ? where(x[0], x[1], x[2]->operands[2]) : Expr{};
     }},
    // where(c, k * a, 0) = k * where(c, a, 0), so that k can cancel.
    {Op::Where,
     [](Op, const Operands& x) {
       if (!is_constant(x[1], 0) && !is_constant(x[2], 0)) return Expr{};
       const bool first = is_constant(x[2], 0);
       const auto [content, rest] = split_content(x[first ? 1 : 2]);
       if (!rest || content == 1 || !std::isnormal(content)) return Expr{};
       return content * (first ? where(x[0], rest, x[2]) : where(x[0], x[1], rest));
     }},
};

bool is_commutative(Op op) {
  return op == Op::Min || op == Op::Max || op == Op::Equal || op == Op::NotEqual || op == Op::And ||
         op == Op::Or || op == Op::DotPair;
}

uint32_t to_bf16(double value) {
  const auto bits = std::bit_cast<uint32_t>(static_cast<float>(value));
  return std::isnan(value) ? 0x7fc0 : (bits + 0x7fff + (bits >> 16U & 1U)) >> 16U;
}

// Here a packed pair is held as the whole number that its bits spell.
double half_of_pair(double pair, unsigned half) {
  return std::bit_cast<float>((static_cast<uint32_t>(pair) >> (16 * half)) << 16U);
}

}  // namespace

bool is_truth(Expr e) { return e->op >= Op::Less && e->op <= Op::Not; }

double fold(Op op, std::span<const double> operands) {
  const double a = operands[0];
  const double b = operands.size() > 1 ? operands[1] : 0;
  switch (op) {
    case Op::Pow: return std::pow(a, b);
    case Op::Min: return a < b || std::isnan(a) ? a : b;
    case Op::Max: return a > b || std::isnan(a) ? a : b;
    case Op::Abs: return std::abs(a);
    case Op::Relu: return a < 0 ? 0 : a;
    case Op::Sign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case Op::Exp: return std::exp(a);
    case Op::Log: return std::log(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Sigmoid: return 1 / (1 + std::exp(-a));
    case Op::Softplus: return (a < 0 ? 0 : a) + std::log1p(std::exp(-std::abs(a)));
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    case Op::And: return a != 0 && b != 0;
    case Op::Or: return a != 0 || b != 0;
    case Op::Not: return a == 0;
    case Op::Where: return a != 0 ? b : operands[2];
    case Op::PackPair: return to_bf16(a) | to_bf16(b) << 16U;
    case Op::DotPair:
      return half_of_pair(a, 0) * half_of_pair(b, 0) + half_of_pair(a, 1) * half_of_pair(b, 1);
    default: throw std::logic_error("fold: not an operation on plain numbers");
  }
}

Expr apply(Op op, std::vector<Expr> operands) {
  Context& context = *operands[0]->context;
  if (op != Op::PackPair && std::ranges::all_of(operands, [](Expr e) { return e->op == Op::Constant; })) {
    std::vector<double> values;
    values.reserve(operands.size());
    for (Expr operand : operands) values.push_back(operand->value);
    return constant(context, fold(op, values));
  }
  if (is_commutative(op)) std::ranges::sort(operands, std::less<>());
  for (const Rule& rule : kRules) {
    if (rule.op != op) continue;
    if (const Expr simpler = rule.rewrite(op, operands)) return simpler;
  }
  ExprNode node;
  node.op = op;
  node.operands = std::move(operands);
  return context.intern(std::move(node));
}

Expr where(Expr condition, Expr then, Expr otherwise) {
  return apply(Op::Where, {condition, then, otherwise});
}

Expr value_of(Index index) {
  Context& context = *index->context;
  if (index->op != IndexOp::Affine) {
    ExprNode node;
    node.op = Op::IndexValue;
    node.indices = {index};
    return context.intern(std::move(node));
  }
  Expr value = constant(context, double(index->value));
  for (size_t k = 0; k < index->operands.size(); ++k) {
    value = value + double(index->coefficients[k]) * value_of(index->operands[k]);
  }
  return value;
}

Expr uniform(Array key, int64_t stream, Index element, Index step) {
  Context& context = *key->context;
  ExprNode node;
  node.op = Op::Uniform;
  node.value = double(stream);
  node.operands = {read(key, {index(context, 0)}), read(key, {index(context, 1)})};
  node.indices = {element, step};
  return context.intern(std::move(node));
}

Expr with_operands(Expr e, std::vector<Expr> operands) {
  if (operands == e->operands) return e;
  Context& context = *e->context;
  switch (e->op) {
    case Op::Add:
      for (size_t k = 0; k < operands.size(); ++k) operands[k] = e->coefficients[k] * operands[k];
      return add(context, operands) + e->value;
    case Op::Multiply: return multiply(context, operands);
    case Op::Power: return power(operands[0], e->exponent);
    default: return apply(e->op, std::move(operands));
  }
}

}  // namespace settle::ir
