#include "compiler/backend/random.h"

#include <array>

namespace settle::backend {
namespace {

using Words = std::array<Term, 2>;

Words stream_key(const RandomStream& stream) {
  const auto number = static_cast<uint32_t>(stream.number);
  return {stream.key0.to_integer(32) | number << 24U, stream.key1.to_integer(32) | (number >> 8U) << 24U};
}

Term rotate_left(Term word, int count) {
  return word.with(
      word.emitter().CreateIntrinsic(llvm::Intrinsic::fshl, {word.type()}, {word, word, word.like(count)}));
}

// Threefry-2x32, of Salmon, Moraes, Dror and Shaw.
Words threefry(const Words& key, Term first, Term second) {
  constexpr int kRounds = 13;
  constexpr std::array kRotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr uint32_t kParity = 0x1BD11BDA;
  const std::array<Term, 3> schedule = {key[0], key[1], key[0] ^ key[1] ^ kParity};
  first = first + schedule[0];
  second = second + schedule[1];
  for (int round = 1; round <= kRounds; ++round) {
    first = first + second;
    second = rotate_left(second, kRotations[(round - 1) % 8]) ^ first;
    if (round % 4 != 0) continue;
    const int injection = round / 4;
    first = first + schedule[injection % 3];
    second = second + (schedule[(injection + 1) % 3] + injection);
  }
  return {first, second};
}

Term swap_or_not(const Words& key, Term round, Term step, Term position, Term size) {
  const Words words = threefry(key, round, step);
  const Term difference = (words[0].resized(64) * size >> 32) - position;
  const Term wrapped = difference + size;
  const Term partner = select(difference < 0, wrapped, difference);
  const Term coin = threefry(key, maximum(partner, position).resized(32), words[1])[0];
  return select(coin.resized(1), partner, position);
}

}  // namespace

Term uniform(const RandomStream& stream, Term element, Term step) {
  const Words key = stream_key(stream);
  const Words counter = {element.resized(32), step.resized(32)};
  const Term top = (threefry(key, counter[0], counter[1])[0] >> 9).to_real(stream.key0.lane_bits());
  return multiply_add(top, top.like(0x1p-23), top.like(0x1p-24));
}

Term shuffle(const RandomStream& stream, Term step, Term position, Term size) {
  constexpr int kRounds = 16;
  Emitter& emitter = step.emitter();
  const Words key = stream_key(stream);
  const Term step_word = step.resized(32);
  llvm::BasicBlock* before = emitter.GetInsertBlock();
  auto* body = llvm::BasicBlock::Create(emitter.getContext(), "shuffle", before->getParent());
  auto* after = llvm::BasicBlock::Create(emitter.getContext(), "shuffled", before->getParent());
  emitter.CreateBr(body);

  emitter.SetInsertPoint(body);
  llvm::PHINode* round = emitter.CreatePHI(emitter.getInt32Ty(), 2);
  llvm::PHINode* place = emitter.CreatePHI(position.type(), 2);
  const Term next_place = swap_or_not(key, step.with(round), step_word, step.with(place), size);
  const Term next_round = step.with(round) + 1;
  round->addIncoming(emitter.getInt32(0), before);
  round->addIncoming(next_round, body);
  place->addIncoming(position, before);
  place->addIncoming(next_place, body);
  emitter.CreateCondBr(next_round < kRounds, body, after);

  emitter.SetInsertPoint(after);
  return next_place;
}

}  // namespace settle::backend
