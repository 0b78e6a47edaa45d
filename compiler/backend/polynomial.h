// Short polynomials that stand in for power series.
#pragma once

#include <functional>
#include <vector>

namespace settle::backend {

// The coefficients, from the constant up, of a polynomial within `tolerance` of a series on [-radius,
// radius]. Chebyshev economisation comes close to the best such polynomial, and needs only arithmetic, so
// every machine finds the same one. The series' terms must be negligible after the first 40.
std::vector<double> economise(const std::function<double(int)>& coefficient, double radius, double tolerance);

}  // namespace settle::backend
