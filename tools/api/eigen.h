// Eigen's views of Settle's arrays, and the reverse. Nothing is copied.
#pragma once

#include <Eigen/Core>
#include <concepts>

#include "tools/api/results.h"

namespace settle {

template <class Real>
concept RealElement = std::same_as<Real, float> || std::same_as<Real, double>;

template <RealElement Real>
inline constexpr RealType kRealType = std::same_as<Real, float> ? RealType::F32 : RealType::F64;

template <RealElement Real>
using Matrix = Eigen::Matrix<Real, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

// The last axis makes the columns, and all others the rows. Valid while any handle to the tensor lives.
template <RealElement Real>
Eigen::Map<Matrix<Real>> as_matrix(const Tensor& tensor) {
  if (tensor.type() != kRealType<Real>) throw UsageError("the array's elements are not of the view's type");
  const int64_t columns = tensor.shape().empty() ? 1 : tensor.shape().back();
  return {static_cast<Real*>(tensor.storage().get()), columns == 0 ? 0 : tensor.size() / columns, columns};
}

// All the elements, in row-major order.
template <RealElement Real>
Eigen::Map<Eigen::VectorX<Real>> as_vector(const Tensor& tensor) {
  return {as_matrix<Real>(tensor).data(), tensor.size()};
}

// Valid while the matrix lives and keeps its size.
template <RealElement Real>
Tensor as_tensor(Matrix<Real>& matrix) {
  return Tensor::wrap({matrix.rows(), matrix.cols()}, kRealType<Real>, matrix.data());
}

template <RealElement Real>
Tensor as_tensor(Eigen::VectorX<Real>& vector) {
  return Tensor::wrap({vector.size()}, kRealType<Real>, vector.data());
}

}  // namespace settle
