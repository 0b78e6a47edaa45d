#include "runtime/data/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "runtime/data/limits.h"
#include "runtime/data/messages.h"

namespace settle::data {
namespace {

// Unlike an aligned new, calloc gets large blocks already zeroed, which saves a pass over them.
std::shared_ptr<void> allocate_zeros(size_t bytes) {
  require_memory(static_cast<double>(bytes));
  size_t space = bytes + kAlignment;
  const std::shared_ptr<void> block(std::calloc(space, 1), std::free);
  void* start = block.get();
  if (start == nullptr) fail("out of memory for an array of {} bytes", bytes);
  return {block, std::align(kAlignment, bytes, start, space)};
}

Shape with_rows(Shape shape, int64_t rows) {
  if (shape.empty()) fail("a scalar has no rows");
  shape[0] = rows;
  return shape;
}

size_t offset_of_rows(const Tensor& tensor, int64_t first, int64_t count) {
  const int64_t rows = tensor.shape()[0];
  if (first < 0 || count < 0 || first > rows - count) {
    fail("an array of shape {} does not have {} rows from row {}", format_shape(tensor.shape()), count,
         first);
  }
  return rows == 0 ? 0 : tensor.bytes() / rows * first;
}

const char* bytes_of(const Tensor& tensor) { return static_cast<const char*>(tensor.data()); }

template <class From, class To>
void convert_as(const void* from, void* to, int64_t count) {
  constexpr To kDivisor = std::is_integral_v<From> ? 255 : 1;
  const auto* first = static_cast<const From*>(from);
  std::transform(first, first + count, static_cast<To*>(to),
                 [](From value) { return static_cast<To>(value) / kDivisor; });
}

template <class Real>
bool all_finite(const void* elements, int64_t size) {
  int faults = 0;  // no early exit, so that the loop is vectorised
  for (const Real value : std::span(static_cast<const Real*>(elements), size))
    faults |= !std::isfinite(value);
  return faults == 0;
}

}  // namespace

void convert(const void* from, RealType from_type, void* to, RealType to_type, int64_t count) {
  if (from_type == to_type) {
    std::copy_n(static_cast<const char*>(from), count * element_bytes(to_type), static_cast<char*>(to));
  } else if (to_type == RealType::F32) {
    (from_type == RealType::Pixel ? convert_as<uint8_t, float> : convert_as<double, float>)(from, to, count);
  } else if (to_type == RealType::F64) {
    (from_type == RealType::Pixel ? convert_as<uint8_t, double> : convert_as<float, double>)(from, to, count);
  } else {
    fail("real numbers cannot be stored as pixels");
  }
}

int64_t element_count(const Shape& shape) {
  // Empty axes are left out of the product, so that the limit also holds for each part of an empty array's
  // shape.
  int64_t product = 1;
  bool empty = false;
  for (const int64_t size : shape) {
    if (size < 0) fail("the shape {} has a negative size", format_shape(shape));
    if (size > kMaxElements / product) fail("the shape {} has more than 2^40 elements", format_shape(shape));
    product *= std::max<int64_t>(size, 1);
    empty = empty || size == 0;
  }
  return empty ? 0 : product;
}

std::string format_shape(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

Tensor::Tensor(Shape shape, RealType type)
    : shape_(std::move(shape)),
      type_(type),
      size_(element_count(shape_)),
      storage_(allocate_zeros(bytes())) {}

Tensor Tensor::from_values(Shape shape, std::span<const double> values, RealType type) {
  Tensor flat({std::ssize(values)}, type);
  for (int64_t i = 0; i < flat.size(); ++i) flat.set(i, values[i]);
  return flat.reshaped(std::move(shape));
}

Tensor Tensor::wrap(Shape shape, RealType type, void* elements, const std::shared_ptr<void>& owner) {
  Tensor result;
  result.size_ = element_count(shape);
  result.shape_ = std::move(shape);
  result.type_ = type;
  result.storage_ = std::shared_ptr<void>(owner, elements);
  return result;
}

void Tensor::fill(double value) {
  for (int64_t i = 0; i < size_; ++i) set(i, value);
}

std::vector<double> Tensor::values() const {
  std::vector<double> result(size_);
  for (int64_t i = 0; i < size_; ++i) result[i] = get(i);
  return result;
}

Tensor Tensor::clone() const {
  Tensor result(shape_, type_);
  std::copy_n(bytes_of(*this), bytes(), static_cast<char*>(result.data()));
  return result;
}

Tensor Tensor::as(RealType type) const {
  if (type == type_) return *this;
  Tensor result(shape_, type);
  convert(data(), type_, result.data(), type, size_);
  return result;
}

Tensor Tensor::reshaped(Shape shape) const {
  if (element_count(shape) != size_) fail("{} values do not fit the shape {}", size_, format_shape(shape));
  return wrap(std::move(shape), type_, storage_.get(), storage_);
}

Tensor Tensor::rows(int64_t first, int64_t count) const {
  Shape shape = with_rows(shape_, count);
  char* start = static_cast<char*>(storage_.get()) + offset_of_rows(*this, first, count);
  return wrap(std::move(shape), type_, start, storage_);
}

Tensor Tensor::gather(std::span<const int64_t> places) const {
  Tensor result(with_rows(shape_, std::ssize(places)), type_);
  char* next = static_cast<char*>(result.data());
  for (const int64_t place : places) {
    next =
        std::copy_n(bytes_of(*this) + offset_of_rows(*this, place, 1), result.bytes() / places.size(), next);
  }
  return result;
}

std::optional<int64_t> find_not_finite(const Tensor& tensor) {
  const auto scan = tensor.type() == RealType::F32 ? all_finite<float> : all_finite<double>;
  if (tensor.type() == RealType::Pixel || scan(tensor.data(), tensor.size())) return std::nullopt;
  int64_t element = 0;
  while (std::isfinite(tensor.get(element))) ++element;
  return element;
}

}  // namespace settle::data
