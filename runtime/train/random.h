// How a run's seed is shared out. Every number is a function of the seed and of what it is for, so a run that
// is resumed, or split among processes, draws the same ones.
#pragma once

#include <array>
#include <cstdint>

#include "runtime/core/settle_runtime.h"

namespace settle::train {

// These stand in the place of an update's number, which never gets so high.
inline constexpr uint64_t kEvaluation = uint64_t{1} << 60U;
inline constexpr uint64_t kInitialisation = uint64_t{2} << 60U;
inline constexpr uint64_t kShuffling = uint64_t{3} << 60U;  // plus the epoch
inline constexpr uint64_t kShifting = uint64_t{4} << 60U;   // plus the update
inline constexpr uint64_t kHoldingOut = uint64_t{5} << 60U;
inline constexpr uint64_t kMadeUpData = uint64_t{6} << 60U;

// Stands in the place of a sample's number.
inline constexpr uint64_t kWholeBatch = ~uint64_t{0};

using Key = std::array<uint32_t, 2>;

inline Key random_key(uint64_t seed, uint64_t update, uint64_t sample) {
  Key key{};
  settle_random_key(seed, update, sample, key.data());
  return key;
}

// On (0, 1).
inline double random_uniform(Key key, uint32_t stream, int64_t element) {
  return settle_uniform(key[0], key[1], stream, static_cast<uint32_t>(element),
                        static_cast<uint32_t>(element >> 32));
}

// In 0..bound-1, from the key's own 48 bits.
inline int64_t random_below(Key key, int64_t bound) { return (int64_t{key[0]} << 24 | key[1]) % bound; }

}  // namespace settle::train
