#include "compiler/schedule/evaluator.h"

#include <algorithm>
#include <bit>

#include "compiler/expr/build.h"

namespace settle::schedule {
namespace {

using ir::Expr;
using ir::Index;
using ir::IndexOp;
using L = loops::Op;

// Past this, a root is no cheaper than a general power, and raising it loses digits.
constexpr int64_t kHighestRoot = 8;
constexpr double kLargestGuard = 0.01;

const std::map<ir::Op, L>& direct_operations() {
  using ir::Op;
  static const std::map<Op, L> table = {
      {Op::Pow, L::Pow},         {Op::Min, L::Min},           {Op::Max, L::Max},
      {Op::Abs, L::Abs},         {Op::Relu, L::Relu},         {Op::Exp, L::Exp},
      {Op::Log, L::Log},         {Op::Tanh, L::Tanh},         {Op::Less, L::Less},
      {Op::Sigmoid, L::Sigmoid}, {Op::Softplus, L::Softplus}, {Op::LessEqual, L::LessEqual},
      {Op::And, L::And},         {Op::Equal, L::Equal},       {Op::NotEqual, L::NotEqual},
      {Op::Or, L::Or},           {Op::Not, L::Not},           {Op::PackPair, L::PackPair}};
  return table;
}

// Whether a factor is best divided by.
bool is_divisor(Expr e) {
  return e->op == ir::Op::Power && e->exponent.numerator() < 0 && e->exponent.denominator() <= 2;
}

// Factors that vary least come first, so that their product can leave the inner loops.
std::vector<Expr> by_variation(std::vector<Expr> factors) {
  std::ranges::sort(factors, {}, [](Expr e) {
    return std::tuple(is_divisor(e), std::popcount(e->axes), e->per_sample, e.id());
  });
  return factors;
}

}  // namespace

Value rounded_up(loops::Builder& b, Value value, int64_t multiple) {
  const Value size = b.integer(multiple);
  return b.multiply(b.emit(L::Divide, {b.add(value, multiple - 1), size}), size);
}

Value offset_in(loops::Builder& b, const Layout& layout, const PerDimension<Coordinate>& at) {
  Value total = b.integer(0);
  int64_t constant = 0;
  for (int d = layout.per_sample ? kRow : 0; d < std::ssize(layout.shape); ++d) {
    const auto [step, block] = layout.strides[d];
    const Value size = b.integer(block);
    total = b.add(total, b.add(b.multiply(b.emit(L::Divide, {at[d].base, size}), step),
                               b.emit(L::Remainder, {at[d].base, size})));
    constant += at[d].offset * (block > 1 ? 1 : step);
  }
  return b.add(total, constant);
}

Evaluator::Evaluator(loops::Builder& builder, const Environment& environment,
                     std::function<const Buffer*(Expr)> source, PerDimension<Coordinate> point, int vector,
                     int lanes, LoadCache& loads)
    : b_(builder),
      environment_(environment),
      source_(std::move(source)),
      point_(std::move(point)),
      vector_(vector),
      lanes_(lanes),
      loads_(loads) {}

Value Evaluator::index(Index i) {
  if (i->op != IndexOp::Affine && !i->axes) {
    if (const Value given = environment_.scalar_index(i); given >= 0) return given;
  }
  const auto operand = [&](int k) { return index(i->operands[k]); };
  const auto table = [&](std::vector<Index> subscripts) {
    return real(ir::read(i->table, std::move(subscripts)));
  };
  switch (i->op) {
    case IndexOp::Affine: {
      Value total = b_.integer(0);
      for (int k = 0; k < std::ssize(i->operands); ++k)
        total = b_.add(total, b_.multiply(operand(k), i->coefficients[k]));
      return b_.add(total, i->value);
    }
    case IndexOp::Axis:
      return moves(i) ? b_.add(b_.lane_numbers(lanes_), at(point_[vector_])) : at(point_[int(i->value)]);
    case IndexOp::Lookup: {
      // A caller of native code may pass any table, and a wild subscript would be worse than a wrong one.
      const Value entry = b_.emit(L::ToInteger, {table(i->operands)});
      return b_.min(b_.emit(L::Max, {entry, b_.integer(0)}), b_.integer(i->high));
    }
    case IndexOp::Quotient: return b_.emit(L::Divide, {operand(0), b_.integer(i->value)});
    case IndexOp::Remainder: return b_.emit(L::Remainder, {operand(0), b_.integer(i->value)});
    case IndexOp::Shuffle:
      return b_.emit(L::Shuffle,
                     {table({ir::index(*i->context, 0)}), table({ir::index(*i->context, 1)}), operand(1),
                      operand(0), b_.integer(i->high + 1)},
                     i->value);
    default: throw std::logic_error("a counter outside its loop");
  }
}

// Lanes past the end of an axis are out of range too.
Value Evaluator::clamped(Index i, int64_t extent) {
  Value position = index(i);
  if (i->low < 0 || moves(i)) position = b_.emit(L::Max, {position, b_.integer(0)});
  return i->high >= extent || moves(i) ? b_.min(position, b_.integer(extent - 1)) : position;
}

Coordinate Evaluator::first_lane(Index i) {
  if (i->op == IndexOp::Axis) return point_[int(i->value)];
  if (i->op != IndexOp::Affine) return {index(i), 0};
  Coordinate total{b_.integer(0), i->value};
  for (size_t k = 0; k < i->operands.size(); ++k) {
    const Coordinate term = first_lane(i->operands[k]);
    total.base = b_.add(total.base, b_.multiply(term.base, i->coefficients[k]));
    total.offset += term.offset * i->coefficients[k];
  }
  return total;
}

Value Evaluator::address(const Layout& layout, std::span<const Index> subscripts) {
  PerDimension<Coordinate> element(subscripts.size(), point_[kRow]);
  for (int d = 0; d < std::ssize(subscripts); ++d) {
    const Index i = subscripts[d];
    const bool is_in_range = i->low >= 0 && i->high < layout.shape[d];
    element[d] = is_in_range ? first_lane(i) : Coordinate{clamped(i, layout.shape[d]), 0};
  }
  return offset_in(b_, layout, element);
}

// The count for a vector access, or -1 where the whole vector may be touched.
Value Evaluator::lanes_left(const Layout& layout, std::span<const Index> subscripts) {
  if (extent_ < 0 || vector_ == kRow) return -1;
  const Index along = subscripts[layout.fastest];
  const bool ends_with_array = along->op == IndexOp::Axis && along->high + 1 == layout.shape[layout.fastest];
  return layout.padded && ends_with_array ? -1 : b_.subtract(extent_, at(point_[vector_]));
}

Value Evaluator::gather(const Buffer& buffer, std::span<const Index> subscripts) {
  const Layout& layout = buffer.layout;
  Value base = b_.integer(0);
  Value offsets = b_.integer(0, lanes_);
  if (layout.per_sample) {
    base = b_.multiply(at(point_[kRow]), layout.strides[kRow].step);
    if (vector_ == kRow) offsets = b_.multiply(b_.lane_numbers(lanes_), layout.strides[kRow].step);
  }
  for (int d = 0; d < std::ssize(subscripts); ++d) {
    Value& total = moves(subscripts[d]) ? offsets : base;
    total = b_.add(total, b_.multiply(clamped(subscripts[d], layout.shape[d]), layout.strides[d].step));
  }
  return b_.gather(b_.emit(L::Advance, {environment_.pointer(&buffer), base}), offsets);
}

Value Evaluator::load(const Buffer& buffer, std::span<const Index> subscripts) {
  const Layout& layout = buffer.layout;
  Access access = Access::Fixed;
  if (lanes_ > 1 && vector_ == kRow && layout.per_sample) {
    access = layout.fastest == kRow ? Access::Contiguous : Access::Scattered;
  } else if (lanes_ > 1 && vector_ != kRow) {
    const bool is_packed = layout.fastest >= 0 && layout.strides[layout.fastest].block > 1;
    access = is_packed ? Access::Contiguous : access_along(subscripts, layout.shape, vector_);
  }
  if (access == Access::Scattered) return gather(buffer, subscripts);
  const int lanes = access == Access::Fixed ? 1 : lanes_;
  const Value pointer = environment_.pointer(&buffer);
  const Value offset = address(layout, subscripts);
  const auto [loaded, is_new] = loads_.try_emplace({pointer, offset, lanes});
  if (is_new)
    loaded->second = b_.load(pointer, offset, lanes, lanes > 1 ? lanes_left(layout, subscripts) : -1);
  return loaded->second;
}

void Evaluator::prefetch(Expr read) {
  const Buffer* buffer = source_(read);
  b_.prefetch(environment_.pointer(buffer), address(buffer->layout, read->indices));
}

void Evaluator::store(Value value, const Buffer& buffer, std::span<const Index> subscripts) {
  b_.store(b_.splat(value, lanes_), environment_.pointer(&buffer), address(buffer.layout, subscripts),
           lanes_ > 1 ? lanes_left(buffer.layout, subscripts) : -1);
}

Value Evaluator::value(Expr e) {
  if (const auto found = values_.find(e); found != values_.end()) return found->second;
  const Value result = compute(e);
  return values_[e] = result;
}

Value Evaluator::real(Expr e) {
  const Value v = value(e);
  return b_.type(v).kind == loops::Kind::Real ? v : b_.emit(L::ToReal, {v});
}

Value Evaluator::truth(Expr e) {
  const Value v = value(e);
  return b_.type(v).kind == loops::Kind::Bool ? v : b_.emit(L::NotEqual, {v, b_.real(0)});
}

Value Evaluator::power(Value base, ir::Rational exponent) {
  const int64_t p = exponent.numerator();
  const int64_t q = exponent.denominator();
  if (q > kHighestRoot) return b_.emit(L::Pow, {base, b_.real(dsl::to_double(exponent))});
  if (q > 2) {
    // Every power with this denominator comes from one inverse root, which needs no division.
    const Value root = b_.emit(L::InverseRoot, {base}, q);
    if (p < 0) return power(root, -p);
    const int64_t whole = divide_up(p, q);
    Value result = b_.multiply(base, power(root, whole * q - p));
    if (whole > 1) result = b_.multiply(result, power(base, whole - 1));
    return b_.emit(L::Select, {b_.emit(L::Equal, {base, b_.real(0)}), b_.real(0), result});
  }
  if (p < 0) return b_.emit(L::Divide, {b_.real(1), power(base, -exponent)});
  if (q == 2) return power(b_.emit(L::Sqrt, {base}), p);
  if (p == 1) return base;
  const Value half = power(base, p / 2);
  return p % 2 == 0 ? b_.multiply(half, half) : b_.multiply(b_.multiply(half, half), base);
}

Value Evaluator::product(std::vector<Expr> factors) {
  Value total = -1;
  for (Expr factor : by_variation(std::move(factors))) {
    if (total >= 0 && is_divisor(factor)) {
      total = b_.emit(L::Divide, {total, power(real(factor->operands[0]), -factor->exponent)});
    } else {
      total = total < 0 ? real(factor) : b_.multiply(total, real(factor));
    }
  }
  return total;
}

Value Evaluator::add_to(Value total, Expr e, double coefficient) {
  if (std::abs(coefficient) != 1) return b_.emit(L::MultiplyAdd, {b_.real(coefficient), real(e), total});
  if (e->op == ir::Op::DotPair && coefficient == 1)
    return b_.emit(L::DotPairAdd, {real(e->operands[0]), real(e->operands[1]), total});
  const bool is_square = e->op == ir::Op::Power && e->exponent == ir::Rational(2);
  std::vector<Expr> factors =
      is_square ? std::vector<Expr>(2, e->operands[0]) : by_variation(ir::factors_of(e));
  if (factors.size() < 2 || is_divisor(factors.back()))
    return b_.emit(coefficient > 0 ? L::Add : L::Subtract, {total, real(e)});
  const Value last = real(factors.back());
  factors.pop_back();
  const Value rest = product(std::move(factors));
  return b_.emit(L::MultiplyAdd, {coefficient > 0 ? rest : b_.emit(L::Negate, {rest}), last, total});
}

Value Evaluator::sum(Expr e) {
  const std::vector<Expr>& x = e->operands;
  // A small offset is a guard, as in a - b + 1e-8, and would be lost if it came before the rest had
  // cancelled.
  const bool starts_at_offset = e->value != 0 && (x.size() == 1 || !(std::abs(e->value) < kLargestGuard));
  // Otherwise the sum starts at a term that cannot be fused, if it has one.
  size_t first = starts_at_offset ? x.size() : 0;
  for (size_t k = 0; !starts_at_offset && k < x.size(); ++k) {
    if (e->coefficients[k] == 1 && x[k]->op != ir::Op::Multiply) first = k;
  }
  Value total = starts_at_offset ? b_.real(e->value) : real(x[first]);
  if (!starts_at_offset && e->coefficients[first] != 1)
    total = b_.multiply(b_.real(e->coefficients[first]), total);
  for (size_t k = 0; k < x.size(); ++k) total = k == first ? total : add_to(total, x[k], e->coefficients[k]);
  return starts_at_offset || e->value == 0 ? total : b_.add(total, b_.real(e->value));
}

Value Evaluator::compute(Expr e) {
  using ir::Op;
  const std::vector<Expr>& x = e->operands;
  switch (e->op) {
    case Op::Constant: return b_.real(e->value);
    case Op::IndexValue: return b_.emit(L::ToReal, {index(e->indices[0])});
    case Op::Read: return defined_.contains(e->array) ? defined_[e->array] : load(*source_(e), e->indices);
    case Op::Multiply: return product(x);
    case Op::Power: return power(real(x[0]), e->exponent);
    case Op::Where: return b_.emit(L::Select, {truth(x[0]), real(x[1]), real(x[2])});
    case Op::DotPair: return add_to(b_.real(0), e);
    case Op::Uniform:
      return b_.emit(L::Uniform, {real(x[0]), real(x[1]), index(e->indices[0]), index(e->indices[1])},
                     int64_t(e->value));
    case Op::Sign: {
      const Value v = real(x[0]);
      const Value below = b_.emit(L::Select, {b_.emit(L::Less, {v, b_.real(0)}), b_.real(-1), v});
      return b_.emit(L::Select, {b_.emit(L::Less, {b_.real(0), v}), b_.real(1), below});
    }
    case Op::Add: return sum(e);
    default: {
      const bool is_logic = e->op == Op::And || e->op == Op::Or || e->op == Op::Not;
      std::vector<Value> operands;
      operands.reserve(x.size());
      for (Expr operand : x) operands.push_back(is_logic ? truth(operand) : real(operand));
      return b_.emit(direct_operations().at(e->op), std::move(operands));
    }
  }
}

}  // namespace settle::schedule
