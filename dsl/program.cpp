#include "dsl/program.h"

namespace settle::dsl {

const Declaration& Program::declaration(ArrayRef array) const {
  switch (array.kind) {
    case ArrayKind::Input: return inputs[array.id];
    case ArrayKind::Param: return params[array.id];
    case ArrayKind::Table: return tables[array.id];
    case ArrayKind::Unit: return units[array.id];
    case ArrayKind::Let: break;
  }
  return lets[array.id];
}

std::string_view spelling(Op op) {
  switch (op) {
    case Op::Number:
    case Op::Index:
    case Op::Read: break;
    case Op::Step: return "step";
    case Op::Grad: return "grad";
    case Op::Negate:
    case Op::Subtract: return "-";
    case Op::Not: return "not";
    case Op::Abs: return "abs";
    case Op::Relu: return "relu";
    case Op::Sqrt: return "sqrt";
    case Op::Exp: return "exp";
    case Op::Log: return "log";
    case Op::Tanh: return "tanh";
    case Op::Sigmoid: return "sigmoid";
    case Op::Softplus: return "softplus";
    case Op::Add: return "+";
    case Op::Multiply: return "*";
    case Op::Divide: return "/";
    case Op::Power: return "^";
    case Op::Min: return "min";
    case Op::Max:
    case Op::MaxOver: return "max";
    case Op::Less: return "<";
    case Op::LessEqual: return "<=";
    case Op::Greater: return ">";
    case Op::GreaterEqual: return ">=";
    case Op::Equal: return "==";
    case Op::NotEqual: return "!=";
    case Op::And: return "and";
    case Op::Or: return "or";
    case Op::Where: return "where";
    case Op::Sum: return "sum";
    case Op::LogSumExp: return "logsumexp";
  }
  return "";
}

}  // namespace settle::dsl
