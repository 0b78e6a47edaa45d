#include "runtime/data/stripes.h"

#include <array>

namespace settle::data {

Table stripes_table() {
  constexpr int kSide = 4;
  constexpr int kPeriod = 3;
  // A stripe is a line on which a·row + b·column is constant. Modulo the period, -1 is kPeriod - 1.
  constexpr std::array<std::array<int, 2>, 4> kDirections{{{1, 0}, {1, 1}, {0, 1}, {1, kPeriod - 1}}};
  constexpr int kSamples = kDirections.size() * kPeriod;

  Tensor images({kSamples, kSide, kSide}, RealType::F32);
  Tensor labels({kSamples}, RealType::F32);
  for (int sample = 0; sample < kSamples; ++sample) {
    const int direction = sample / kPeriod;
    const auto [a, b] = kDirections[direction];
    labels.set(sample, direction);
    for (int pixel = 0; pixel < kSide * kSide; ++pixel) {
      const int line = a * (pixel / kSide) + b * (pixel % kSide);
      images.set(sample * kSide * kSide + pixel, line % kPeriod == sample % kPeriod ? 1 : 0);
    }
  }
  return {"stripes", {{kImage, images}, {kLabel, labels}}};
}

}  // namespace settle::data
