#include "compiler/emit_c/expression.h"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

#include "compiler/loops/ops.h"

namespace settle::emit_c {
namespace {

using loops::Kind;
using loops::Op;
using Operands = std::vector<Expression>;

std::string bracket_if(bool needed, const Expression& x) { return needed ? "(" + x.text + ")" : x.text; }

// Rounding depends on the grouping, so even a + (b + c) keeps its brackets.
Expression infix(const Expression& a, std::string_view sign, const Expression& b, Binding binding) {
  const bool chains = binding >= Binding::Sum;
  return {fmt::format("{} {} {}", bracket_if(chains ? a.binding < binding : a.binding <= binding, a), sign,
                      bracket_if(b.binding <= binding, b)),
          binding};
}

Expression prefix(std::string_view sign, const Expression& x) {
  return {std::string(sign) + bracket_if(x.binding != Binding::Atom, x), Binding::Prefix};
}

Expression function_call(std::string_view name, const Operands& arguments) {
  std::string text;
  for (const Expression& argument : arguments) text += (text.empty() ? "" : ", ") + argument.text;
  return {fmt::format("{}({})", name, text)};
}

Expression choice(const Expression& condition, const Expression& a, const Expression& b) {
  const auto part = [](const Expression& x) { return bracket_if(x.binding == Binding::Choice, x); };
  return {fmt::format("{} ? {} : {}", part(condition), part(a), part(b)), Binding::Choice};
}

Expression literal(const loops::Instruction& constant, int real_bytes) {
  const std::string text = constant.type.kind == Kind::Real   ? real_literal(constant.real, real_bytes)
                           : constant.type.kind == Kind::Bool ? fmt::to_string(constant.integer != 0)
                                                              : fmt::to_string(constant.integer);
  return {text, text.starts_with('-') ? Binding::Prefix : Binding::Atom};
}

bool is_whole_literal(const Expression& x) {
  return x.text.find_first_not_of("-0123456789") == std::string::npos;
}

Expression sum(const Expression& a, const Expression& b) {
  if (b.text.starts_with('-') && is_whole_literal(b)) return infix(a, "-", {b.text.substr(1)}, Binding::Sum);
  return infix(a, "+", b, Binding::Sum);
}

// (key, key, stream, counters...), as the runtime takes them.
Expression draw(std::string_view name, int64_t stream, Operands operands, int words) {
  for (int place = 0; place < words; ++place) operands[place] = prefix("(uint32_t)", operands[place]);
  operands.insert(operands.begin() + 2, {fmt::to_string(stream)});
  return function_call(name, operands);
}

Expression compose(const loops::Instruction& instruction, const Operands& in, int real_bytes,
                   Helpers& helpers) {
  const Op op = instruction.op;
  const bool is_integer = instruction.type.kind == Kind::Integer;
  const std::string libm_suffix = real_bytes == 4 ? "f" : "";
  switch (op) {
    case Op::Constant: return literal(instruction, real_bytes);
    case Op::Lanes: return {"0"};
    case Op::Splat:
    case Op::SumLanes:
    case Op::MaxLanes:
    case Op::Get: return in[0];
    case Op::ToReal: return prefix("(real)", in[0]);
    case Op::ToInteger: return prefix("(int64_t)", in[0]);
    case Op::Add:
    case Op::Advance: return sum(in[0], in[1]);
    case Op::Subtract: return infix(in[0], "-", in[1], Binding::Sum);
    case Op::Multiply: return infix(in[0], "*", in[1], Binding::Product);
    case Op::Divide: return infix(in[0], "/", in[1], Binding::Product);
    case Op::Remainder: return infix(in[0], "%", in[1], Binding::Product);
    case Op::MultiplyAdd: return sum(in[2], infix(in[0], "*", in[1], Binding::Product));
    case Op::Less: return less_than(in[0], in[1]);
    case Op::LessEqual: return infix(in[0], "<=", in[1], Binding::Comparison);
    case Op::Equal: return infix(in[0], "==", in[1], Binding::Comparison);
    case Op::NotEqual: return infix(in[0], "!=", in[1], Binding::Comparison);
    case Op::And: return infix(in[0], "&&", in[1], Binding::Logic);
    case Op::Or: return infix(in[0], "||", in[1], Binding::Logic);
    case Op::Not: return prefix("!", in[0]);
    case Op::Negate: return prefix("-", in[0]);
    // A choice between two literals would be only an int.
    case Op::Select:
      return choice(in[0], is_whole_literal(in[1]) ? prefix("(int64_t)", in[1]) : in[1], in[2]);
    case Op::Min: return function_call(helpers.use(is_integer ? "min_index" : "minimum"), in);
    case Op::Max:
    case Op::MaxMagnitude: return function_call(helpers.use(is_integer ? "max_index" : "maximum"), in);
    case Op::Abs: return function_call("fabs" + libm_suffix, in);
    case Op::Sqrt:
    case Op::Exp:
    case Op::Log:
    case Op::Tanh:
    case Op::Pow: return function_call(std::string(name_of(op)) + libm_suffix, in);
    case Op::LaneBits: return prefix("(int64_t)", in[0]);
    case Op::LowestBit:
    case Op::DropLowestBit:
    case Op::Relu:
    case Op::Sigmoid:
    case Op::Softplus:
    case Op::PackPair:
    case Op::DotPairAdd: return function_call(helpers.use(name_of(op)), in);
    case Op::InverseRoot:
      return function_call(helpers.use(name_of(op)), {in[0], {fmt::to_string(instruction.integer)}});
    case Op::Uniform: return prefix("(real)", draw("settle_uniform", instruction.integer, in, 4));
    case Op::Shuffle: return draw("settle_shuffle", instruction.integer, in, 3);
    case Op::ArrayAddress: return prefix("(real*)", element(in[0], {fmt::to_string(instruction.integer)}));
    case Op::Load:
    case Op::Gather:
      if (in.size() == 2) return element(in[0], in[1]);
      return choice(less_than({"0"}, in[2]), element(in[0], in[1]), {"0"});
    default: throw std::logic_error(fmt::format("C output: {} is not a scalar expression", name_of(op)));
  }
}

}  // namespace

Expression less_than(const Expression& a, const Expression& b) {
  return infix(a, "<", b, Binding::Comparison);
}

Expression element(const Expression& pointer, const Expression& offset) {
  return {fmt::format("{}[{}]", bracket_if(pointer.binding != Binding::Atom, pointer), offset.text)};
}

Expression express(const loops::Instruction& instruction, const Operands& operands, int real_bytes,
                   Helpers& helpers) {
  Expression result = compose(instruction, operands, real_bytes, helpers);
  result.can_change =
      !is_pure(instruction.op) ||
      std::any_of(operands.begin(), operands.end(), [](const Expression& x) { return x.can_change; });
  return result;
}

}  // namespace settle::emit_c
