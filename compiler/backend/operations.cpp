#include "compiler/backend/operations.h"

#include <llvm/IR/IntrinsicsX86.h>

#include <array>
#include <numeric>
#include <stdexcept>

#include "compiler/backend/maths.h"
#include "compiler/backend/random.h"

namespace settle::backend {
namespace {

using loops::Op;

constexpr uint32_t kHighHalf = 0xFFFF0000;

// Lanes first, first + distance, first + 1, first + distance + 1...
llvm::SmallVector<int> interleaved_lanes(int lanes, int first, int distance) {
  llvm::SmallVector<int> order(lanes);
  for (int lane = 0; lane < lanes; ++lane) order[lane] = first + lane / 2 + lane % 2 * distance;
  return order;
}

Term zip(Term a, Term b, int first) {
  return a.with(a.emitter().CreateShuffleVector(a, b, interleaved_lanes(a.lanes(), first, a.lanes())));
}

Term take_lanes(Term x, int first, int count) {
  if (count == 1) return x.with(x.emitter().CreateExtractElement(x, first));
  llvm::SmallVector<int> order(count);
  std::iota(order.begin(), order.end(), first);
  return x.with(x.emitter().CreateShuffleVector(x, order));
}

Term reduce_lanes(Term x, Term (*combine)(Term, Term)) {
  for (int half = x.lanes() / 2; half > 0; half /= 2) {
    const Term low = take_lanes(x, 0, half);
    x = combine(low, take_lanes(x, half, half));
  }
  return x;
}

bool has_pair_instructions(Term x) {
  return x.emitter().features.avx512_bf16 && x.lanes() >= 4 && x.lanes() <= 16;
}

// To nearest even, in the high half. A NaN is only cut short, as rounding could carry it into a number.
Term round_to_bf16(Term x) {
  const Term bits = x.bits();
  const Term rounded = bits + ((bits >> 16 & 1) + 0x7FFF);
  const Term quiet = bits | 0x00400000;
  return select(x.is_nan(), quiet, rounded);
}

Term pack_pair(Term a, Term b) {
  if (!has_pair_instructions(a)) {
    const Term low = round_to_bf16(a) >> 16;
    return (low | (round_to_bf16(b) & kHighHalf)).from_bits();
  }
  namespace id = llvm::Intrinsic;
  constexpr std::array kConvert = {id::x86_avx512bf16_cvtne2ps2bf16_128, id::x86_avx512bf16_cvtne2ps2bf16_256,
                                   id::x86_avx512bf16_cvtne2ps2bf16_512};
  Emitter& emitter = a.emitter();
  const Term halves = a.with(emitter.CreateIntrinsic(kConvert[a.lanes() / 8], {}, {b, a})).bits();
  llvm::Value* pairs = emitter.CreateShuffleVector(halves, interleaved_lanes(halves.lanes(), 0, a.lanes()));
  return a.with(emitter.CreateBitCast(pairs, a.type()));
}

Term dot_pair_add(Term a, Term b, Term sum) {
  if (!has_pair_instructions(a)) {
    // The high halves go first, as in the instruction.
    const Term a_high = (a.bits() & kHighHalf).from_bits();
    sum = multiply_add(a_high, (b.bits() & kHighHalf).from_bits(), sum);
    const Term a_low = (a.bits() << 16).from_bits();
    return multiply_add(a_low, (b.bits() << 16).from_bits(), sum);
  }
  namespace id = llvm::Intrinsic;
  constexpr std::array kDot = {id::x86_avx512bf16_dpbf16ps_128, id::x86_avx512bf16_dpbf16ps_256,
                               id::x86_avx512bf16_dpbf16ps_512};
  Emitter& emitter = a.emitter();
  llvm::Type* pairs = llvm::FixedVectorType::get(emitter.getBFloatTy(), 2 * a.lanes());
  return a.with(emitter.CreateIntrinsic(
      kDot[a.lanes() / 8], {}, {sum, emitter.CreateBitCast(a, pairs), emitter.CreateBitCast(b, pairs)}));
}

// Without a sign, reals are ordered as their bits are, with NaN on top.
Term max_magnitude(Term a, Term b) {
  const Term a_bits = a.bits();
  return maximum(a_bits, b.bits()).from_bits();
}

Term splat(Term x, llvm::Type* type) {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type);
  if (vector == nullptr) return x;
  const Term lane = x.is_real() ? x : x.resized(static_cast<int>(type->getScalarSizeInBits()));
  return x.with(x.emitter().CreateVectorSplat(vector->getNumElements(), lane));
}

Term to_real(Term x, llvm::Type* type) {
  if (x.lane_bits() > 1) return x.to_real(static_cast<int>(type->getScalarSizeInBits()));
  return select(x, x.with(llvm::ConstantFP::get(type, 1)), x.with(llvm::ConstantFP::get(type, 0)));
}

}  // namespace

Term lower_operation(const loops::Instruction& instruction, llvm::ArrayRef<Term> operands,
                     llvm::Type* result) {
  const Term a = operands[0];
  const Term b = operands[operands.size() > 1 ? 1 : 0];
  Emitter& emitter = a.emitter();
  switch (instruction.op) {
    case Op::Splat: return splat(a, result);
    case Op::ToReal: return to_real(a, result);
    case Op::ToInteger: return a.to_integer(static_cast<int>(result->getScalarSizeInBits()));
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::Divide: return a / b;
    case Op::Remainder: return a.with(emitter.CreateURem(a, b));
    case Op::Min: return minimum(a, b);
    case Op::Max: return maximum(a, b);
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Equal: return a.equals(b);
    case Op::NotEqual: return a.differs_from(b);
    case Op::And: return a & b;
    case Op::Or: return a | b;
    case Op::Not: return !a;
    case Op::Select: return select(a, b, operands[2]);
    case Op::Negate: return -a;
    case Op::Abs: return abs(a);
    case Op::Sqrt: return a.with(emitter.CreateUnaryIntrinsic(llvm::Intrinsic::sqrt, a));
    case Op::MultiplyAdd: return multiply_add(a, b, operands[2]);
    case Op::Relu: return at_least(a, a.like(0));
    case Op::MaxMagnitude: return max_magnitude(a, b);
    case Op::Exp: return exp(a);
    case Op::Log: return log(a);
    case Op::Tanh: return tanh(a);
    case Op::Sigmoid: return sigmoid(a);
    case Op::Softplus: return softplus(a);
    case Op::Pow: return pow(a, b);
    case Op::InverseRoot: return inverse_root(a, instruction.integer);
    case Op::Uniform: return uniform({a, b, instruction.integer}, operands[2], operands[3]);
    case Op::Shuffle: return shuffle({a, b, instruction.integer}, operands[2], operands[3], operands[4]);
    case Op::PackPair: return pack_pair(a, b);
    case Op::DotPairAdd: return dot_pair_add(a, b, operands[2]);
    case Op::SumLanes: return reduce_lanes(a, [](Term low, Term high) { return low + high; });
    case Op::MaxLanes: {
      const Term largest = reduce_lanes(a, maximum);
      return a.is_real() ? largest : a.with(emitter.CreateSExt(largest, result));
    }
    case Op::LaneBits:
      return a.with(emitter.CreateZExt(emitter.CreateBitCast(a, emitter.getIntNTy(a.lanes())), result));
    case Op::LowestBit:
      return a.with(emitter.CreateBinaryIntrinsic(llvm::Intrinsic::cttz, a, emitter.getTrue()));
    case Op::DropLowestBit: return a & (a - a.like(1));
    case Op::ZipLow: return zip(a, b, 0);
    case Op::ZipHigh: return zip(a, b, a.lanes() / 2);
    default: throw std::logic_error("back end: not an operation on numbers");
  }
}

}  // namespace settle::backend
