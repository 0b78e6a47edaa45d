// LLVM values with operators, so that a formula reads as one.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <type_traits>

#include "compiler/backend/target.h"

namespace settle::backend {

// It sets no fast-math flag: with one, LLVM folds away tests for NaN and undoes range reductions.
struct Emitter : llvm::IRBuilder<> {
  Emitter(llvm::LLVMContext& context, Features features) : IRBuilder(context), features(features) {}
  Features features;
};

// A scalar or a vector of reals, integers or Booleans. Integers wrap, shift without a sign, and compare with
// one.
class Term {
 public:
  Term(Emitter& emitter, llvm::Value* value) : emitter_(&emitter), value_(value) {}

  operator llvm::Value*() const { return value_; }
  Emitter& emitter() const { return *emitter_; }
  llvm::Type* type() const { return value_->getType(); }
  bool is_real() const { return type()->isFPOrFPVectorTy(); }
  int lane_bits() const { return static_cast<int>(type()->getScalarSizeInBits()); }
  int lanes() const;

  // Another value, from the same emitter.
  Term with(llvm::Value* value) const { return {*emitter_, value}; }

  // A constant of this term's type. A term stands for itself.
  Term like(Term term) const { return term; }
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Term like(Number number) const {
    return with(is_real() ? llvm::ConstantFP::get(type(), static_cast<double>(number))
                          : llvm::ConstantInt::get(type(), static_cast<uint64_t>(number)));
  }

  // The same bits as integers, and back.
  Term bits() const;
  Term from_bits() const;
  // Integers cut, or widened without a sign.
  Term resized(int bits) const;
  // Signed integers as reals of `bits` bits, and back. A real out of range gives some integer.
  Term to_real(int bits) const;
  Term to_integer(int bits) const;

  Term operator-() const { return with(emitter_->CreateFNeg(value_)); }
  Term operator!() const { return with(emitter_->CreateNot(value_)); }

  Term operator+(auto b) const { return arithmetic(Opcode::FAdd, Opcode::Add, like(b)); }
  Term operator-(auto b) const { return arithmetic(Opcode::FSub, Opcode::Sub, like(b)); }
  Term operator*(auto b) const { return arithmetic(Opcode::FMul, Opcode::Mul, like(b)); }
  Term operator/(auto b) const { return arithmetic(Opcode::FDiv, Opcode::UDiv, like(b)); }
  Term operator&(auto b) const { return with(emitter_->CreateAnd(value_, like(b))); }
  Term operator|(auto b) const { return with(emitter_->CreateOr(value_, like(b))); }
  Term operator^(auto b) const { return with(emitter_->CreateXor(value_, like(b))); }
  Term operator<<(int count) const { return with(emitter_->CreateShl(value_, count)); }
  Term operator>>(int count) const { return with(emitter_->CreateLShr(value_, count)); }

  Term operator<(auto b) const { return compare(Test::FCMP_OLT, Test::ICMP_SLT, like(b)); }
  Term operator<=(auto b) const { return compare(Test::FCMP_OLE, Test::ICMP_SLE, like(b)); }
  Term operator>(auto b) const { return compare(Test::FCMP_OGT, Test::ICMP_SGT, like(b)); }
  Term equals(auto b) const { return compare(Test::FCMP_OEQ, Test::ICMP_EQ, like(b)); }
  Term differs_from(auto b) const { return compare(Test::FCMP_UNE, Test::ICMP_NE, like(b)); }
  Term is_nan() const { return with(emitter_->CreateFCmpUNO(value_, like(0))); }

 private:
  using Opcode = llvm::Instruction::BinaryOps;
  using Test = llvm::CmpInst::Predicate;

  Term arithmetic(Opcode on_reals, Opcode on_integers, Term b) const {
    return with(emitter_->CreateBinOp(is_real() ? on_reals : on_integers, value_, b));
  }
  Term compare(Test on_reals, Test on_integers, Term b) const {
    return with(emitter_->CreateCmp(is_real() ? on_reals : on_integers, value_, b));
  }

  Emitter* emitter_;
  llvm::Value* value_;
};

Term select(Term condition, Term if_true, Term if_false);
Term abs(Term x);
Term copy_sign(Term magnitude, Term sign);
// a * b + c, rounded once where the machine can.
Term multiply_add(Term a, Term b, Term c);

// Each passes on a NaN in x but not in the bound, and so is one x86 instruction.
Term at_least(Term x, Term bound);
Term at_most(Term x, Term bound);

// Each passes on a NaN in either operand.
Term maximum(Term a, Term b);
Term minimum(Term a, Term b);

}  // namespace settle::backend
