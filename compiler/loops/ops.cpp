#include "compiler/loops/ops.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <stdexcept>
#include <string>

namespace settle::loops {
namespace {

// A signature has a letter for each operand, then '>' and one for the result: b(ool), i(nteger), r(eal),
// n(umber: integer or real, the same throughout), x (any one kind), w(hole: integer or bool), p(ointer) or
// t(able). A capital may be a scalar beside vectors; a capital result always is.
struct OpFacts {
  Op op;
  std::string_view name;
  std::string_view signature;
};

constexpr std::array kOps = std::to_array<OpFacts>({
    {Op::Constant, "constant", ""},
    {Op::Lanes, "lanes", ""},
    {Op::Splat, "splat", ""},
    {Op::ToReal, "to_real", "w>r"},
    {Op::ToInteger, "to_integer", "r>i"},
    {Op::Add, "add", "nn>n"},
    {Op::Subtract, "subtract", "nn>n"},
    {Op::Multiply, "multiply", "nn>n"},
    {Op::Divide, "divide", "nn>n"},
    {Op::Remainder, "remainder", "ii>i"},
    {Op::Min, "min", "nn>n"},
    {Op::Max, "max", "nn>n"},
    {Op::Less, "less", "nn>b"},
    {Op::LessEqual, "less_equal", "nn>b"},
    {Op::Equal, "equal", "nn>b"},
    {Op::NotEqual, "not_equal", "nn>b"},
    {Op::And, "and", "bb>b"},
    {Op::Or, "or", "bb>b"},
    {Op::Not, "not", "b>b"},
    {Op::Select, "select", "Bxx>x"},
    {Op::Negate, "negate", "r>r"},
    {Op::Abs, "abs", "r>r"},
    {Op::Sqrt, "sqrt", "r>r"},
    {Op::MultiplyAdd, "multiply_add", "rrr>r"},
    {Op::Relu, "relu", "r>r"},
    {Op::MaxMagnitude, "max_magnitude", "rr>r"},
    {Op::Exp, "exp", "r>r"},
    {Op::Log, "log", "r>r"},
    {Op::Tanh, "tanh", "r>r"},
    {Op::Sigmoid, "sigmoid", "r>r"},
    {Op::Softplus, "softplus", "r>r"},
    {Op::Pow, "pow", "rr>r"},
    {Op::InverseRoot, "inverse_root", "r>r"},
    {Op::Uniform, "uniform", "rrii>r"},
    {Op::Shuffle, "shuffle", "rriii>I"},
    {Op::PackPair, "pack_pair", "rr>r"},
    {Op::DotPairAdd, "dot_pair_add", "rrr>r"},
    {Op::SumLanes, "sum_lanes", "r>R"},
    {Op::MaxLanes, "max_lanes", "n>N"},
    {Op::LaneBits, "lane_bits", "b>I"},
    {Op::LowestBit, "lowest_bit", "i>I"},
    {Op::DropLowestBit, "drop_lowest_bit", "i>I"},
    {Op::ZipLow, "zip_low", "nn>n"},
    {Op::ZipHigh, "zip_high", "nn>n"},
    {Op::ArrayAddress, "array_address", "t>P"},
    {Op::ConstantAddress, "constant_address", ">P"},
    {Op::Allocate, "allocate", ""},
    {Op::Advance, "advance", "pi>P"},
    {Op::Load, "load", ""},
    {Op::Gather, "gather", ""},
    {Op::Store, "store", ""},
    {Op::Prefetch, "prefetch", ""},
    {Op::Variable, "variable", ""},
    {Op::Get, "get", ""},
    {Op::Set, "set", ""},
    {Op::For, "for", ""},
    {Op::If, "if", ""},
    {Op::Break, "break", ""},
    {Op::Call, "call", ""},
});

constexpr bool lists_each_op_in_order() {
  for (size_t place = 0; place < kOps.size(); ++place) {
    if (kOps[place].op != static_cast<Op>(place)) return false;
  }
  return kOps.back().op == Op::Call;
}
static_assert(lists_each_op_in_order());

const OpFacts& facts_of(Op op) { return kOps[static_cast<size_t>(op)]; }

bool is_capital(char letter) { return letter < 'a'; }
char to_small(char letter) { return is_capital(letter) ? static_cast<char>(letter - 'A' + 'a') : letter; }

// `shared` is the kind that n and x stand for.
Kind kind_of(char letter, Kind shared) {
  switch (to_small(letter)) {
    case 'b': return Kind::Bool;
    case 'i': return Kind::Integer;
    case 'r': return Kind::Real;
    case 'p': return Kind::Pointer;
    case 't': return Kind::ArrayTable;
    case 'n': return shared == Kind::Integer ? shared : Kind::Real;
    case 'w': return shared == Kind::Bool ? shared : Kind::Integer;
    default: return shared;
  }
}

[[noreturn]] void refuse(Op op, const std::vector<Type>& operands) {
  std::string types;
  for (const Type& type : operands) types += fmt::format(" {}x{}", name_of(type.kind), type.lanes);
  throw std::logic_error(fmt::format("loop IR: {} cannot take{}", name_of(op), types));
}

}  // namespace

std::string_view name_of(Op op) { return facts_of(op).name; }

std::string_view name_of(Kind kind) {
  constexpr std::array kNames = {"none", "bool", "integer", "real", "pointer", "array_table"};
  return kNames[static_cast<size_t>(kind)];
}

bool is_pure(Op op) { return op <= Op::Splat || !facts_of(op).signature.empty(); }

bool has_effect(Op op) { return op == Op::Store || op == Op::Prefetch || op >= Op::Set; }

bool takes_integer(Op op) {
  return op == Op::InverseRoot || op == Op::Uniform || op == Op::Shuffle || op == Op::ArrayAddress ||
         op == Op::ConstantAddress || op == Op::Allocate || op == Op::For || op == Op::Call;
}

Type result_type(Op op, const std::vector<Type>& operands) {
  const std::string_view signature = facts_of(op).signature;
  if (signature.size() != operands.size() + 2) refuse(op, operands);
  const Kind shared = operands.empty() ? Kind::None : operands.back().kind;
  int lanes = 1;
  for (const Type& type : operands) lanes = std::max(lanes, type.lanes);
  for (size_t place = 0; place < operands.size(); ++place) {
    const Type& type = operands[place];
    const bool lanes_fit = type.lanes == lanes || (type.lanes == 1 && is_capital(signature[place]));
    if (!lanes_fit || type.kind != kind_of(signature[place], shared)) refuse(op, operands);
  }
  if (lanes > 1 && (op == Op::Shuffle || op == Op::Advance)) refuse(op, operands);
  if (lanes % 2 != 0 && (op == Op::ZipLow || op == Op::ZipHigh)) refuse(op, operands);
  return {kind_of(signature.back(), shared), is_capital(signature.back()) ? 1 : lanes};
}

}  // namespace settle::loops
