// Dense, row-major arrays of real numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "runtime/data/error.h"

namespace settle::data {

// A Pixel is a byte that stands for 0..1, so that a set of images takes a quarter of the memory.
enum class RealType { F32, F64, Pixel };

constexpr size_t element_bytes(RealType type) {
  return type == RealType::F32 ? 4 : type == RealType::F64 ? 8 : 1;
}

// Converts `count` elements. Only pixels convert to pixels.
void convert(const void* from, RealType from_type, void* to, RealType to_type, int64_t count);

using Shape = std::vector<int64_t>;

inline constexpr size_t kAlignment = 64;
inline constexpr int64_t kMaxElements = int64_t{1} << 40;

// 1 for a scalar. Throws DataError for a negative size, or for more than kMaxElements.
int64_t element_count(const Shape& shape);

// "[2, 3]"
std::string format_shape(const Shape& shape);

// A handle: copies share their elements, as NumPy's views do. `clone` makes a separate copy.
class Tensor {
 public:
  // No elements, of shape [0].
  Tensor() = default;
  // Zeros, aligned to kAlignment. Throws DataError if there is not the memory.
  Tensor(Shape shape, RealType type);

  static Tensor from_values(Shape shape, std::span<const double> values, RealType type = RealType::F64);
  // Uses `elements` in place. `owner` is kept for as long as any handle lives, and may be null.
  static Tensor wrap(Shape shape, RealType type, void* elements, const std::shared_ptr<void>& owner = {});

  const Shape& shape() const { return shape_; }
  RealType type() const { return type_; }
  int64_t size() const { return size_; }
  size_t bytes() const { return static_cast<size_t>(size_) * element_bytes(type_); }

  void* data() { return storage_.get(); }
  const void* data() const { return storage_.get(); }
  // Points at the elements, and keeps them alive.
  const std::shared_ptr<void>& storage() const { return storage_; }

  // By place in row-major order, which is not checked.
  double get(int64_t index) const {
    if (type_ == RealType::Pixel) return static_cast<const uint8_t*>(data())[index] / 255.0;
    return type_ == RealType::F32 ? static_cast<const float*>(data())[index]
                                  : static_cast<const double*>(data())[index];
  }
  void set(int64_t index, double value) {
    if (type_ == RealType::F32) {
      static_cast<float*>(data())[index] = static_cast<float>(value);
    } else if (type_ == RealType::F64) {
      static_cast<double*>(data())[index] = value;
    } else {
      throw DataError("pixels cannot be changed in place: convert them first");
    }
  }
  void fill(double value);
  std::vector<double> values() const;

  Tensor clone() const;
  // Shares the elements if they are of `type` already.
  Tensor as(RealType type) const;
  // Shares the elements. Throws DataError if their number would change.
  Tensor reshaped(Shape shape) const;
  // Shares `count` places of the first axis, from `first`. Throws DataError if they are out of range.
  Tensor rows(int64_t first, int64_t count) const;
  // Copies the given places of the first axis. Throws DataError if one is out of range.
  Tensor gather(std::span<const int64_t> places) const;

 private:
  Shape shape_{0};
  RealType type_ = RealType::F32;
  int64_t size_ = 0;
  std::shared_ptr<void> storage_;
};

// The place of the first infinity or NaN.
std::optional<int64_t> find_not_finite(const Tensor& tensor);

using Arrays = std::map<std::string, Tensor>;

}  // namespace settle::data
