#include "runtime/train/spectral.h"

#include <Eigen/Eigenvalues>

#include "runtime/train/random.h"

namespace settle::train {
namespace {

using Eigen::Index;
using Eigen::MatrixXd;
using Eigen::VectorXd;

constexpr double kAccuracy = 1e-7;
constexpr Index kMaxIterations = 300;
constexpr Index kIterationsPerTest = 8;

double largest_eigenvalue(const VectorXd& diagonal, const VectorXd& off_diagonal) {
  Eigen::SelfAdjointEigenSolver<MatrixXd> solver;
  solver.computeFromTridiagonal(diagonal, off_diagonal, Eigen::EigenvaluesOnly);
  return solver.eigenvalues().maxCoeff();
}

// Lanczos on AᵀA. Power iteration would crawl, since training crowds the top singular values together.
double largest_singular_value(const MatrixXd& a) {
  const Index limit = std::min(a.cols(), kMaxIterations);
  MatrixXd basis(a.cols(), limit);
  VectorXd diagonal(limit);
  VectorXd off_diagonal(limit);
  VectorXd next(a.cols());
  for (Index i = 0; i < a.cols(); ++i) next[i] = random_uniform({}, 0, i) - 0.5;
  double estimate = 0;
  for (Index k = 0;; ++k) {
    basis.col(k) = next.normalized();
    const VectorXd image = a * basis.col(k);
    next.noalias() = a.transpose() * image;
    diagonal[k] = image.squaredNorm();
    // Twice, since once leaves rounding errors that grow.
    for (int pass = 0; pass < 2; ++pass) {
      const VectorXd overlap = basis.leftCols(k + 1).transpose() * next;
      next.noalias() -= basis.leftCols(k + 1) * overlap;
    }
    off_diagonal[k] = next.norm();
    const bool exhausted = k + 1 == limit || !(off_diagonal[k] > 1e-12 * diagonal.head(k + 1).maxCoeff());
    if (!exhausted && (k + 1) % kIterationsPerTest != 0) continue;
    const double previous = estimate;
    estimate = largest_eigenvalue(diagonal.head(k + 1), off_diagonal.head(k));
    if (exhausted || estimate - previous <= kAccuracy * estimate) return std::sqrt(estimate);
  }
}

}  // namespace

void bound_spectral_norm(data::Tensor& matrices, double bound) {
  const data::Shape& shape = matrices.shape();
  // The transpose, which has the same norm.
  MatrixXd matrix(shape.back(), shape[shape.size() - 2]);
  for (int64_t first = 0; first < matrices.size(); first += matrix.size()) {
    for (Index i = 0; i < matrix.size(); ++i) matrix(i) = matrices.get(first + i);
    const double largest = matrix.cwiseAbs().maxCoeff();
    if (largest == 0) continue;
    // Scaled, so that squares cannot overflow.
    const double norm = largest * largest_singular_value(matrix / largest);
    if (norm <= bound * (1 + kAccuracy)) continue;
    for (Index i = 0; i < matrix.size(); ++i) matrices.set(first + i, matrix(i) * (bound / norm));
  }
}

}  // namespace settle::train
