#include "compiler/derive/pairing.h"

#include <fmt/format.h>

#include <algorithm>

#include "compiler/derive/algebra.h"
#include "compiler/derive/degree.h"

namespace settle::derive {
namespace {

using ir::Rational;

// So that a degree, which is made of three such fractions, cannot overflow.
void require_simple(const dsl::Program& program, Rational r, dsl::Span span) {
  constexpr int64_t kLimit = 1000;
  if (std::abs(r.numerator()) <= kLimit && r.denominator() <= kLimit) return;
  throw dsl::CompileError(program, span,
                          fmt::format("the fraction {} is too large for exact degrees", to_text(r)),
                          fmt::format("use one whose numerator and denominator are at most {}", kLimit));
}

// λ = D / (D + τ), for the array whose row of T holds p and whose column holds q.
Rational degree(const dsl::Program& program, Rational p, Rational q, dsl::Span span) {
  const Rational total = q + program.slack * p;
  if (total != Rational(0)) return q / total;
  throw dsl::CompileError(
      program, span,
      fmt::format("with slack {}, this pairing defines no F, as T' + slack * T is singular",
                  to_text(program.slack)),
      "change the slack or the scale");
}

}  // namespace

std::vector<Pairing> declared_pairings(const Model& model) {
  const dsl::Program& program = *model.program;
  require_simple(program, program.slack, program.slack_span);
  std::vector<Pairing> pairings(model.units.size());
  for (size_t k = 0; k < program.units.size(); ++k) {
    if (program.units[k].pair >= 0) continue;
    pairings[k] = {-1, 1, 0, degree(program, Rational(1), Rational(1), program.units[k].span)};
  }
  for (const auto& [first, second, p, q, diagonal, span] : program.pairs) {
    require_simple(program, p, span);
    require_simple(program, q, span);
    pairings[first] = {second, diagonal, dsl::to_double(p), degree(program, p, q, span)};
    pairings[second] = {first, diagonal, dsl::to_double(q), degree(program, q, p, span)};
  }
  return pairings;
}

ir::Expr paired_value(const std::vector<Pairing>& pairings, int unit, std::span<const ir::Array> arrays) {
  const Pairing& row = pairings[unit];
  auto term = [&](double weight, int k) { return weight == 0 ? ir::Expr{} : weight * ir::read(arrays[k]); };
  return plus(term(row.own_weight, unit), term(row.partner_weight, row.partner));
}

ir::Expr solve_pairing(const std::vector<Pairing>& pairings, Rational slack, int unit,
                       std::span<const ir::Expr> slopes) {
  const Pairing& row = pairings[unit];
  const double tau = dsl::to_double(slack);
  const double diagonal = (1 + tau) * row.own_weight;
  if (row.partner < 0) return times(1 / diagonal, slopes[unit]);
  // The pair's block is [diagonal, across; back, diagonal].
  const double column_weight = pairings[row.partner].partner_weight;
  const double across = column_weight + tau * row.partner_weight;
  const double back = row.partner_weight + tau * column_weight;
  const double determinant = diagonal * diagonal - across * back;
  return plus(times(diagonal / determinant, slopes[unit]), times(-across / determinant, slopes[row.partner]));
}

bool is_symmetric(const std::vector<Pairing>& pairings) {
  return std::ranges::all_of(pairings, [&](const Pairing& row) {
    return row.partner < 0 || row.partner_weight == pairings[row.partner].partner_weight;
  });
}

}  // namespace settle::derive
