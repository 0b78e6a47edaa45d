#include "compiler/backend/term.h"

namespace settle::backend {
namespace {

llvm::Type* real_type(Emitter& emitter, int bits) {
  return bits == 32 ? emitter.getFloatTy() : emitter.getDoubleTy();
}

Term extremum(Term a, Term b, Term (*limit)(Term, Term)) {
  if (!a.is_real()) return limit(b, a);
  // The test of a constant folds away.
  if (llvm::isa<llvm::Constant>(static_cast<llvm::Value*>(b))) std::swap(a, b);
  return select(a.is_nan(), a, limit(b, a));
}

}  // namespace

int Term::lanes() const {
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(type());
  return vector != nullptr ? static_cast<int>(vector->getNumElements()) : 1;
}

Term Term::bits() const {
  return with(emitter_->CreateBitCast(value_, type()->getWithNewType(emitter_->getIntNTy(lane_bits()))));
}

Term Term::from_bits() const {
  return with(emitter_->CreateBitCast(value_, type()->getWithNewType(real_type(*emitter_, lane_bits()))));
}

Term Term::resized(int bits) const {
  return with(emitter_->CreateZExtOrTrunc(value_, type()->getWithNewBitWidth(bits)));
}

Term Term::to_real(int bits) const {
  return with(emitter_->CreateSIToFP(value_, type()->getWithNewType(real_type(*emitter_, bits))));
}

Term Term::to_integer(int bits) const {
  llvm::Type* integer = type()->getWithNewType(emitter_->getIntNTy(bits));
  return with(emitter_->CreateFreeze(emitter_->CreateFPToSI(value_, integer)));
}

Term select(Term condition, Term if_true, Term if_false) {
  if (const auto* known = llvm::dyn_cast<llvm::Constant>(static_cast<llvm::Value*>(condition))) {
    if (known->isNullValue()) return if_false;
  }
  return condition.with(condition.emitter().CreateSelect(condition, if_true, if_false));
}

Term abs(Term x) { return x.with(x.emitter().CreateUnaryIntrinsic(llvm::Intrinsic::fabs, x)); }

Term copy_sign(Term magnitude, Term sign) {
  return sign.with(sign.emitter().CreateBinaryIntrinsic(llvm::Intrinsic::copysign, magnitude, sign));
}

Term multiply_add(Term a, Term b, Term c) {
  // Without the instruction, LLVM would call fma() in libm.
  if (!a.emitter().features.fused_multiply_add) return a * b + c;
  return a.with(a.emitter().CreateIntrinsic(llvm::Intrinsic::fma, {a.type()}, {a, b, c}));
}

Term at_least(Term x, Term bound) {
  if (!x.is_real()) return x.with(x.emitter().CreateBinaryIntrinsic(llvm::Intrinsic::smax, x, bound));
  return select(bound > x, bound, x);
}

Term at_most(Term x, Term bound) {
  if (!x.is_real()) return x.with(x.emitter().CreateBinaryIntrinsic(llvm::Intrinsic::smin, x, bound));
  return select(bound < x, bound, x);
}

Term maximum(Term a, Term b) { return extremum(a, b, at_least); }
Term minimum(Term a, Term b) { return extremum(a, b, at_most); }

}  // namespace settle::backend
