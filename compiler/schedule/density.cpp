#include "compiler/schedule/density.h"

#include "compiler/expr/build.h"

namespace settle::schedule {
namespace {

using ir::ArrayKind;
using ir::Expr;
using ir::Op;

constexpr double kOfSparseInput = 0.2;
// Rectified and sampled units start about half on.
constexpr double kOfThreshold = 0.5;
// What makes a zero is seldom further away, and the IR can be very deep.
constexpr int kDeepest = 8;

double density_of(Expr e, const std::set<std::string>& sparse_inputs, int depth) {
  if (depth == kDeepest) return 1;
  const auto of = [&](Expr part) { return density_of(part, sparse_inputs, depth + 1); };
  const std::vector<Expr>& x = e->operands;
  switch (e->op) {
    case Op::Relu: return kOfThreshold;
    case Op::Less:
      return x[0]->array && x[0]->array->body && x[0]->array->body->op == Op::Uniform ? kOfThreshold : 1;
    case Op::Power: return e->exponent.numerator() > 0 ? of(x[0]) : 1;
    case Op::Where: {
      const bool spares_nan = x[0]->op == Op::Equal && x[0]->operands[0] == x[0]->operands[1];
      return spares_nan || ir::is_constant(x[2], 0) ? of(x[1]) : 1;
    }
    case Op::Read: break;
    default: return 1;
  }
  const ir::Array array = e->array;
  if (array->kind == ArrayKind::Map) return of(array->body);
  if (array->kind == ArrayKind::Result) return of(ir::read(array->loop->carries[array->slot].next));
  return array->kind == ArrayKind::Variable && sparse_inputs.contains(array->name) ? kOfSparseInput : 1;
}

}  // namespace

double expected_density(Expr e, const std::set<std::string>& sparse_inputs) {
  return density_of(e, sparse_inputs, 0);
}

}  // namespace settle::schedule
