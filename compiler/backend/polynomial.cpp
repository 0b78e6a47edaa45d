#include "compiler/backend/polynomial.h"

#include <cmath>

namespace settle::backend {

std::vector<double> economise(const std::function<double(int)>& coefficient, double radius,
                              double tolerance) {
  constexpr int kTerms = 40;
  std::vector<double> polynomial(kTerms);
  std::vector<double> chebyshev_bound(kTerms, 2);  // of the monic Chebyshev polynomial of each degree
  for (int power = 0; power < kTerms; ++power) {
    polynomial[power] = coefficient(power);
    if (power > 0) chebyshev_bound[power] = chebyshev_bound[power - 1] * radius / 2;
  }
  // Subtracting a multiple of a Chebyshev polynomial removes the top term at the least cost.
  for (int degree = kTerms - 1; degree > 0; --degree) {
    double term = polynomial[degree];
    tolerance -= std::abs(term) * chebyshev_bound[degree];
    if (tolerance < 0) break;
    for (int k = 1, power = degree; power >= 2; ++k, power -= 2) {
      term *= -radius * radius * power * (power - 1) / (4.0 * k * (degree - k));
      polynomial[power - 2] -= term;
    }
    polynomial.pop_back();
  }
  return polynomial;
}

}  // namespace settle::backend
