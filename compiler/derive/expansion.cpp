#include "compiler/derive/expansion.h"

#include "compiler/derive/algebra.h"

namespace settle::derive {
namespace {

using ir::Expr;
using ir::Op;
using ir::Rational;
using Result = std::optional<Expansion>;

constexpr int64_t kMaxParts = 64;

void add_part(Expansion& total, Rational degree, Part part) {
  Part& sum = total[degree];
  sum = {plus(sum.value, part.value), plus(sum.residue, part.residue)};
}

// Adds a linear function of each part to `total`.
void add_mapped(Expansion& total, const Expansion& parts, auto linear) {
  for (const auto& [degree, part] : parts) {
    add_part(total, degree, {linear(part.value), part.residue ? linear(part.residue) : Expr{}});
  }
}

Result product(const Result& left, const Result& right) {
  if (!left || !right) return {};
  Expansion total;
  for (const auto& [j, a] : *left) {
    for (const auto& [k, b] : *right) {
      if ((a.residue && b.residue) || !Degree::of(j + k).exists()) return {};
      const Expr residue = a.residue ? a.residue * b.value : b.residue ? a.value * b.residue : Expr{};
      add_part(total, j + k, {a.value * b.value, residue});
    }
  }
  return std::ssize(total) <= kMaxParts ? Result{total} : Result{};
}

class Expander {
 public:
  explicit Expander(Degrees& degrees) : degrees_(degrees) {}

  Result operator()(Expr e) {
    if (const Degree degree = degrees_.of(e); degree.exists()) return Expansion{{degree.value, {e, {}}}};
    if (auto found = known_.find(e); found != known_.end()) return found->second;
    const Result result = mixed(e);
    return known_[e] = result;
  }

 private:
  Result mixed(Expr e) {
    switch (e->op) {
      case Op::Add: return of_sum(e);
      case Op::Multiply: return of_product(e->operands);
      case Op::Power: return of_power(e);
      case Op::Log: return of_log(e);
      case Op::Where: return of_where(e);
      case Op::Read: return of_array(e);
      default: return {};
    }
  }

  Result of_sum(Expr e) {
    Expansion total;
    if (e->value != 0) add_part(total, Rational(0), {ir::constant(*e->context, e->value), {}});
    for (size_t k = 0; k < e->operands.size(); ++k) {
      const Result parts = (*this)(e->operands[k]);
      if (!parts) return {};
      add_mapped(total, *parts, [&](Expr x) { return e->coefficients[k] * x; });
    }
    return total;
  }

  Result of_product(const std::vector<Expr>& factors) {
    Result total = (*this)(factors[0]);
    for (size_t k = 1; k < factors.size(); ++k) total = product(total, (*this)(factors[k]));
    return total;
  }

  Result of_power(Expr e) {
    const int64_t count = e->exponent.numerator();
    if (!dsl::is_whole(e->exponent) || count < 1 || count >= kMaxParts) return {};
    return of_product(std::vector<Expr>(count, e->operands[0]));
  }

  Result of_log(Expr e) {
    const Degree inner = degrees_.of(e->operands[0]);
    if (!inner.exists()) return {};
    return Expansion{{Rational(0), {e, ir::constant(*e->context, dsl::to_double(inner.value))}}};
  }

  Result of_where(Expr e) {
    const Expr condition = e->operands[0];
    const Result then = (*this)(e->operands[1]);
    const Result otherwise = (*this)(e->operands[2]);
    if (!degrees_.of(condition).exists() || !then || !otherwise) return {};
    Expansion total;
    add_mapped(total, *then, [&](Expr x) { return ir::where(condition, x, zero_like(x)); });
    add_mapped(total, *otherwise, [&](Expr x) { return ir::where(condition, zero_like(x), x); });
    return total;
  }

  Result of_array(Expr e) {
    const Result parts = has_body(e->array) && !is_maximum(e->array) ? (*this)(e->array->body) : Result{};
    if (!parts) return {};
    Expansion total;
    add_mapped(total, *parts, [&](Expr body) { return read_with_body(e, body); });
    return total;
  }

  Degrees& degrees_;
  std::unordered_map<Expr, Result> known_;
};

}  // namespace

Result expand(Expr e, Degrees& degrees) { return Expander(degrees)(e); }

}  // namespace settle::derive
