#include "compiler/derive/lower.h"

#include <algorithm>
#include <array>

#include "compiler/derive/algebra.h"
#include "compiler/derive/differentiate.h"

namespace settle::derive {
namespace {

using dsl::Op;

struct Primitive {
  Op source;
  ir::Op target;
  bool reversed = false;
};

constexpr Primitive kPrimitives[] = {
    {Op::Not, ir::Op::Not},
    {Op::Abs, ir::Op::Abs},
    {Op::Relu, ir::Op::Relu},
    {Op::Exp, ir::Op::Exp},
    {Op::Log, ir::Op::Log},
    {Op::Tanh, ir::Op::Tanh},
    {Op::Sigmoid, ir::Op::Sigmoid},
    {Op::Softplus, ir::Op::Softplus},
    {Op::Power, ir::Op::Pow},
    {Op::Min, ir::Op::Min},
    {Op::Max, ir::Op::Max},
    {Op::Less, ir::Op::Less},
    {Op::LessEqual, ir::Op::LessEqual},
    {Op::Greater, ir::Op::Less, true},
    {Op::GreaterEqual, ir::Op::LessEqual, true},
    {Op::Equal, ir::Op::Equal},
    {Op::NotEqual, ir::Op::NotEqual},
    {Op::And, ir::Op::And},
    {Op::Or, ir::Op::Or},
    {Op::Where, ir::Op::Where},
};

bool is_comparison(Op op) { return op >= Op::Less && op <= Op::NotEqual; }

ir::Expr operate(const dsl::Expr& e, std::vector<ir::Expr> x) {
  switch (e.op) {
    case Op::Negate: return -x[0];
    case Op::Sqrt: return ir::power(x[0], ir::Rational(1, 2));
    case Op::Add: return x[0] + x[1];
    case Op::Subtract: return x[0] - x[1];
    case Op::Multiply: return x[0] * x[1];
    case Op::Divide: return x[0] / x[1];
    default: break;
  }
  if (e.op == Op::Power && e.operands[1]->op == Op::Number && e.operands[1]->number.exact) {
    return ir::power(x[0], *e.operands[1]->number.exact);
  }
  const Primitive& primitive = *std::ranges::find(kPrimitives, e.op, &Primitive::source);
  if (primitive.reversed) std::ranges::reverse(x);
  return ir::apply(primitive.target, std::move(x));
}

}  // namespace

ir::Expr Lowering::lower(const dsl::Expr& e, std::span<const int> indices, const ir::Shape& shape) {
  const int rank = static_cast<int>(indices.size());
  for (int k = 0; k < rank; ++k) axes_[indices[k]] = ir::axis(*model_.context, k, shape[k]);
  return expression(e, rank);
}

// `depth` is the first axis that no enclosing index has taken.
ir::Expr Lowering::expression(const dsl::Expr& e, int depth) {
  if (auto found = exprs_.find(&e); found != exprs_.end()) return found->second;
  const ir::Expr result = translate(e, depth);
  return exprs_[&e] = result;
}

ir::Expr Lowering::translate(const dsl::Expr& e, int depth) {
  switch (e.op) {
    case Op::Number: return ir::constant(*model_.context, e.number.value);
    case Op::Index: return ir::value_of(axes_.at(e.indices[0]));
    case Op::Step: return ir::value_of(ir::counter(*model_.context, 0));
    case Op::Read: return ir::read(array(e.array), subscripts(e.subscripts));
    case Op::Grad: return grad(e);
    case Op::Sum:
    case Op::MaxOver:
    case Op::LogSumExp: {
      // A fn that returns its argument gives a second node with the same indices and body.
      if (!reductions_.contains(e.indices[0])) reductions_.emplace(e.indices[0], reduction(e, depth));
      return reductions_.at(e.indices[0]);
    }
    default: break;
  }
  std::vector<ir::Expr> operands;
  operands.reserve(e.operands.size());
  for (const dsl::ExprPtr& operand : e.operands) operands.push_back(expression(*operand, depth));
  if (is_comparison(e.op)) operands = without_divisions(e, std::move(operands));
  return operate(e, std::move(operands));
}

// Dividing by a constant multiplies by its rounded reciprocal, which would put 41 / 41 below 1.
std::vector<ir::Expr> Lowering::without_divisions(const dsl::Expr& comparison,
                                                  std::vector<ir::Expr> sides) const {
  std::array divisors{1.0, 1.0};
  for (const int k : {0, 1}) {
    const dsl::Expr& side = *comparison.operands[k];
    if (side.op != Op::Divide || side.operands[1]->op != Op::Number || side.operands[1]->number.value <= 0)
      continue;
    sides[k] = lowered(*side.operands[0]);
    divisors[k] = side.operands[1]->number.value;
  }
  return {divisors[1] * sides[0], divisors[0] * sides[1]};
}

ir::Expr Lowering::reduction(const dsl::Expr& e, int depth) {
  std::vector<ir::Index> over;
  over.reserve(e.indices.size());
  for (int id : e.indices)
    over.push_back(axes_[id] = ir::axis(*model_.context, depth++, program_.indices[id].extent));
  const ir::Expr body = expression(*e.operands[0], depth);
  if (e.op == Op::LogSumExp) return log_sum_exp(over, body);
  if (e.op == Op::Sum) return ir::sum(over, body);
  // The derivative finds the winner by comparing, so both must see the same numbers, rounded just once.
  return ir::reduce(ir::Reducer::Max, over, ir::enclose(body));
}

ir::Expr Lowering::grad(const dsl::Expr& e) {
  const ir::Expr slope = energy_slope(e.array.id);
  if (!slope) return ir::constant(*model_.context, 0);
  return ir::substitute_axes(stored(program_.units[e.array.id].shape, slope), subscripts(e.subscripts));
}

ir::Expr Lowering::energy() {
  ir::Expr total;
  for (const dsl::Term& term : phase_.energies) total = plus(total, lower(*term.value));
  return total;
}

ir::Expr Lowering::energy_slope(int unit) {
  if (phase_.energies.empty()) return {};
  if (energy_slopes_.empty()) energy_slopes_ = gradient(energy(), unit_variables(model_), rules_);
  return energy_slopes_[unit];
}

ir::Array Lowering::array(dsl::ArrayRef reference) {
  switch (reference.kind) {
    case dsl::ArrayKind::Input: return model_.inputs[reference.id];
    case dsl::ArrayKind::Param: return model_.parameters[reference.id];
    case dsl::ArrayKind::Table: return model_.tables[reference.id];
    case dsl::ArrayKind::Unit: return model_.units[reference.id].variable;
    case dsl::ArrayKind::Let: break;
  }
  if (auto found = lets_.find(reference.id); found != lets_.end()) return found->second;
  const dsl::Let& let = program_.lets[reference.id];
  const ir::Array value = ir::map(let.shape, lower(*let.body, let.indices, let.shape));
  return lets_[reference.id] = with_origin(value, let.name, program_, let.span);
}

ir::Index Lowering::subscript(const dsl::Subscript& subscript) {
  using Kind = dsl::SubscriptTerm::Kind;
  ir::Index total = ir::index(*model_.context, subscript.constant);
  for (const dsl::SubscriptTerm& term : subscript.terms) {
    const ir::Index atom =
        term.kind == Kind::Index ? axes_.at(term.id)
        : term.kind == Kind::Step
            ? ir::counter(*model_.context, 0)
            : ir::lookup(model_.tables[term.id], subscripts(term.subscripts), program_.tables[term.id].bound);
    total = total + term.coefficient * atom;
  }
  return total;
}

std::vector<ir::Index> Lowering::subscripts(const std::vector<dsl::Subscript>& list) {
  std::vector<ir::Index> result;
  result.reserve(list.size());
  for (const dsl::Subscript& one : list) result.push_back(subscript(one));
  return result;
}

ir::Array with_origin(ir::Array array, std::string name, const dsl::Program& program, dsl::Span span) {
  if (!array || !has_body(array)) return array;
  array->context->set_origin(array, {std::move(name), dsl::line_number(program.sources, span)});
  return array;
}

std::vector<ir::Array> unit_variables(const Model& model) {
  std::vector<ir::Array> variables;
  variables.reserve(model.units.size());
  for (const Unit& unit : model.units) variables.push_back(unit.variable);
  return variables;
}

}  // namespace settle::derive
