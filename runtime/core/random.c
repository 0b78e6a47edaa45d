#include <Random123/threefry.h>

#include "settle_runtime.h"

static threefry2x32_ctr_t random_words(uint32_t key0, uint32_t key1, uint32_t stream, uint32_t element,
                                       uint32_t step) {
  const threefry2x32_key_t key = {{key0 | stream << 24U, key1 | (stream >> 8U) << 24U}};
  const threefry2x32_ctr_t counter = {{element, step}};
  return threefry2x32_R(13, counter, key);
}

void settle_random_key(uint64_t seed, uint64_t update, uint64_t sample, uint32_t key[2]) {
  const threefry2x64_key_t seed_key = {{seed, 0}};
  const threefry2x64_ctr_t counter = {{update, sample}};
  const threefry2x64_ctr_t words = threefry2x64(counter, seed_key);
  key[0] = (uint32_t)(words.v[0] >> 40U);
  key[1] = (uint32_t)(words.v[1] >> 40U);
}

double settle_uniform(uint32_t key0, uint32_t key1, uint32_t stream, uint32_t element, uint32_t step) {
  return ((random_words(key0, key1, stream, element, step).v[0] >> 9U) + 0.5) * 0x1p-23;
}

/* The swap-or-not shuffle of Hoang, Morris and Rogaway, which needs no table and takes any size. */
int64_t settle_shuffle(uint32_t key0, uint32_t key1, uint32_t stream, uint32_t step, int64_t position,
                       int64_t size) {
  enum { kRounds = 16 };
  for (uint32_t round = 0; round < kRounds; ++round) {
    const threefry2x32_ctr_t words = random_words(key0, key1, stream, round, step);
    const int64_t pivot = (int64_t)((uint64_t)words.v[0] * (uint64_t)size >> 32U);
    const int64_t partner = pivot >= position ? pivot - position : pivot - position + size;
    const uint32_t larger = (uint32_t)(partner > position ? partner : position);
    if (random_words(key0, key1, stream, larger, words.v[1]).v[0] & 1U) position = partner;
  }
  return position;
}
