// Builds indices, as canonical affine forms with known ranges.
#include <map>

#include "compiler/expr/build.h"

namespace settle::ir {
namespace {

constexpr int64_t kMostTrips = int64_t{1} << 30;

class AffineForm {
 public:
  void add(Index term, int64_t coefficient) {
    if (term->op != IndexOp::Affine) {
      terms_[term] += coefficient;
      return;
    }
    offset_ += coefficient * term->value;
    for (size_t k = 0; k < term->operands.size(); ++k)
      terms_[term->operands[k]] += coefficient * term->coefficients[k];
  }

  Index build(Context& context) const {
    IndexNode node;
    node.value = node.low = node.high = offset_;
    for (const auto& [term, coefficient] : terms_) {
      if (coefficient == 0) continue;
      node.operands.push_back(term);
      node.coefficients.push_back(coefficient);
      node.low += coefficient * (coefficient > 0 ? term->low : term->high);
      node.high += coefficient * (coefficient > 0 ? term->high : term->low);
    }
    if (offset_ == 0 && node.coefficients == std::vector<int64_t>{1}) return node.operands[0];
    return context.intern(std::move(node));
  }

 private:
  std::map<Index, int64_t> terms_;
  int64_t offset_ = 0;
};

Index atom(Context& context, IndexOp op, int64_t value, int64_t high, std::vector<Index> operands = {},
           Array table = {}) {
  IndexNode node;
  node.op = op;
  node.value = value;
  node.high = high;
  node.operands = std::move(operands);
  node.table = table;
  return context.intern(std::move(node));
}

}  // namespace

Index index(Context& context, int64_t value) {
  IndexNode node;
  node.value = node.low = node.high = value;
  return context.intern(std::move(node));
}

Index axis(Context& context, int position, int64_t extent) {
  if (position >= kMaxAxes) throw std::length_error("an expression has more than 64 nested indices");
  return atom(context, IndexOp::Axis, position, extent - 1);
}

std::vector<Index> axes(Context& context, const Shape& extents, int first_position) {
  std::vector<Index> all;
  all.reserve(extents.size());
  for (int64_t extent : extents) all.push_back(axis(context, first_position++, extent));
  return all;
}

Index counter(Context& context, int depth) { return atom(context, IndexOp::Counter, depth, kMostTrips); }

Index lookup(Array table, std::vector<Index> subscripts, int64_t bound) {
  return atom(*table->context, IndexOp::Lookup, 0, bound - 1, std::move(subscripts), table);
}

Index quotient(Index a, int64_t divisor) {
  if (divisor == 1) return a;
  if (is_constant(a)) return index(*a->context, a->value / divisor);
  return atom(*a->context, IndexOp::Quotient, divisor, a->high / divisor, {a});
}

Index remainder(Index a, int64_t divisor) {
  if (a->low >= 0 && a->high < divisor) return a;
  if (is_constant(a) || divisor == 1) return index(*a->context, a->value % divisor);
  return atom(*a->context, IndexOp::Remainder, divisor, divisor - 1, {a});
}

Index shuffle(Array key, int64_t stream, Index position, Index step, int64_t size) {
  return atom(*key->context, IndexOp::Shuffle, stream, size - 1, {position, step}, key);
}

Index operator+(Index a, Index b) {
  AffineForm form;
  form.add(a, 1);
  form.add(b, 1);
  return form.build(*a->context);
}

Index operator+(Index a, int64_t b) { return a + index(*a->context, b); }

Index operator*(int64_t a, Index b) {
  AffineForm form;
  form.add(b, a);
  return form.build(*b->context);
}

Index flat_index(Context& context, const Shape& shape, std::span<const Index> subscripts) {
  Index flat = index(context, 0);
  for (size_t k = 0; k < shape.size(); ++k) flat = shape[k] * flat + subscripts[k];
  return flat;
}

}  // namespace settle::ir
