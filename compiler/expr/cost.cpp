#include "compiler/expr/cost.h"

#include <unordered_set>

#include "compiler/expr/rewrite.h"

namespace settle::ir {
namespace {

constexpr double kCostly = 12;

// Visits those of `arrays` that vary with no loop deeper than `depth`, and the bodies of the loops among
// them.
void visit_scope(const std::vector<Array>& arrays, int depth, double times,
                 const std::function<void(Array, double)>& visit) {
  std::unordered_set<Loop> seen;
  for (Array array : arrays) {
    if (array->loops >> (depth + 1) != 0) continue;
    if (array->body) visit(array, times);
    if (array->loop && seen.insert(array->loop).second) {
      visit_scope(loop_body(array->loop), array->loop->depth, times * expected_trips(array->loop), visit);
    }
  }
}

}  // namespace

double expected_trips(Loop loop) { return loop->trips->op == Op::Constant ? loop->trips->value : 50; }

double operation_weight(Expr e) {
  switch (e->op) {
    case Op::Constant:
    case Op::IndexValue:
    case Op::Read: return 0;
    case Op::Add: return std::max<double>(1, double(e->operands.size()) - (e->value == 0 ? 1 : 0));
    case Op::Multiply: return double(e->operands.size()) - 1;
    case Op::Power: return !dsl::is_whole(e->exponent) ? kCostly : e->exponent.numerator() < 0 ? 6 : 1;
    case Op::Exp:
    case Op::Log: return kCostly;
    case Op::Tanh:
    case Op::Sigmoid: return 1.5 * kCostly;
    case Op::Pow:
    case Op::Softplus: return 3 * kCostly;
    case Op::Uniform: return 4 * kCostly;
    default: return 1;
  }
}

bool is_costly(Expr e) { return e->op != Op::Add && e->op != Op::Multiply && operation_weight(e) >= kCostly; }

void for_each_execution(const Graph& graph, const std::function<void(Array, double)>& visit) {
  visit_scope(reachable(graph), -1, 1, visit);
}

double count_operations(const Graph& graph, int64_t batch) {
  double count = 0;
  for_each_execution(graph, [&](Array array, double times) {
    const auto values_of = [&](Expr e) {
      double values = e->per_sample ? double(batch) : 1;
      for (size_t k = 0; k < array->domain.size(); ++k)
        values *= e->axes >> k & 1U ? double(array->domain[k]) : 1;
      const bool is_in_run =
          !array->run.empty() && (e->axes & 1U) != 0 && e->axes >> array->shape.size() != 0;
      return is_in_run ? values / double(array->shape[0]) : values;
    };
    for (Expr e : subexpressions(array->body)) count += times * operation_weight(e) * values_of(e);
    if (array->kind != ArrayKind::Map) count += times * values_of(array->body);
  });
  return count;
}

}  // namespace settle::ir
