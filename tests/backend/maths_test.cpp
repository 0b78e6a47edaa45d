// Each elementary function against libm in long double. Run with --success to see the errors.
#include <doctest/doctest.h>

#include <cmath>
#include <limits>
#include <random>

#include "tests/backend/harness.h"

namespace settle::testing {
namespace {

using Exact = long double;

struct MathsCase {
  std::string name;
  Op op;
  int64_t integer;
  double allowed_ulps;
  std::function<Exact(Exact, Exact)> reference;
};

std::vector<MathsCase> maths_cases() {
  std::vector<MathsCase> cases = {
      {"exp", Op::Exp, 0, 1.5, [](Exact x, Exact) { return std::exp(x); }},
      {"log", Op::Log, 0, 1.5, [](Exact x, Exact) { return std::log(x); }},
      {"tanh", Op::Tanh, 0, 4, [](Exact x, Exact) { return std::tanh(x); }},
      {"sigmoid", Op::Sigmoid, 0, 3, [](Exact x, Exact) { return 1 / (1 + std::exp(-x)); }},
      {"softplus", Op::Softplus, 0, 3,
       [](Exact x, Exact) { return (x < 0 ? 0 : x) + std::log1p(std::exp(-std::abs(x))); }},
      {"pow", Op::Pow, 0, 3, [](Exact x, Exact y) { return std::pow(x, y); }},
  };
  for (const int degree : {1, 2, 3, 4, 5, 8, 9, 100}) {
    cases.push_back({"inverse root " + std::to_string(degree), Op::InverseRoot, degree, 2.5,
                     [degree](Exact x, Exact) { return x < 0 ? NAN : std::pow(x, Exact{-1} / degree); }});
  }
  return cases;
}

template <class Real>
std::vector<Numbers> maths_arguments() {
  using Limits = std::numeric_limits<Real>;
  constexpr size_t kCount = 8192;
  const Numbers special = {
      0, 1, -1, 2, -2, 3, -3, 0.5, -0.5, 1e30, -1e30, INFINITY, -INFINITY, NAN, Limits::max(), Limits::min()};
  Numbers xs;
  Numbers ys;
  for (const double x : special) {
    xs.insert(xs.end(), special.size(), x);
    ys.insert(ys.end(), special.begin(), special.end());
  }
  std::mt19937_64 random(1);
  const auto between = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  const double log_max = std::log(Limits::max());
  while (xs.size() < kCount) {
    const double any_size = std::exp(between(std::log(Limits::min()) + 1, log_max - 0.01));
    for (const double x : {between(-2, 2), between(-20, 20), between(-log_max - 2, log_max + 2), any_size}) {
      xs.push_back(x);
      ys.push_back(xs.size() % 3 == 0 ? std::round(between(-9, 9)) : between(-16, 16));
    }
  }
  for (Numbers* numbers : {&xs, &ys}) {
    for (double& number : *numbers) number = static_cast<Real>(number);
  }
  return {xs, ys};
}

template <class Real>
double ulps_between(double actual, Exact exact) {
  using Limits = std::numeric_limits<Real>;
  if (same(actual, static_cast<Real>(exact))) return 0;
  if (std::abs(exact) < 2 * Limits::min() && actual == 0) return 0;
  if (!std::isfinite(actual) || !std::isfinite(exact) || exact == 0) return INFINITY;
  return static_cast<double>(std::abs(actual - exact) /
                             std::ldexp(Exact{Limits::epsilon()}, std::ilogb(exact)));
}

template <class Real>
void check_accuracy(const MathsCase& test) {
  std::vector<Numbers> arguments = maths_arguments<Real>();
  std::vector<Exact> exact(arguments[0].size());
  for (size_t i = 0; i < exact.size(); ++i) exact[i] = test.reference(arguments[0][i], arguments[1][i]);
  for (const Setting& setting : settings({1, 4, 8, 16})) {
    if (setting.real_bytes != sizeof(Real)) continue;
    const Numbers actual = apply(setting, arguments, [&](Builder& code, const Values& in) {
      return code.emit(test.op, test.op == Op::Pow ? in : Values{in[0]}, test.integer);
    });
    double worst = 0;
    size_t place = 0;
    for (size_t i = 0; i < exact.size(); ++i) {
      const double error = ulps_between<Real>(actual[i], exact[i]);
      if (error > worst) std::tie(worst, place) = std::pair(error, i);
    }
    // In C, the exponent -1/n is rounded before pow sees it.
    const bool is_coarse = setting.uses_libm && test.op == Op::InverseRoot && sizeof(Real) == 8;
    CHECK_MESSAGE(worst <= (is_coarse ? 200 : test.allowed_ulps), test.name, " on ", setting.name, ": ",
                  worst, " ulp at ", arguments[0][place], ", ", arguments[1][place], ", which gave ",
                  actual[place]);
  }
}

TEST_CASE("elementary functions are accurate over their range, at 0, at the infinities and at NaN") {
  for (const MathsCase& test : maths_cases()) {
    check_accuracy<float>(test);
    check_accuracy<double>(test);
  }
}

TEST_CASE("elementary functions are exact where a reader expects it") {
  struct Point {
    Op op;
    double x;
    double y;
  };
  for (const Setting& setting : settings({1})) {
    for (const Point point :
         {Point{Op::Exp, 0, 1}, Point{Op::Log, 1, 0}, Point{Op::Tanh, 0, 0}, Point{Op::Tanh, -50, -1},
          Point{Op::Sigmoid, 0, 0.5}, Point{Op::Sigmoid, 50, 1}, Point{Op::Softplus, 50, 50}}) {
      const auto formula = [&](Builder& code, const Values& in) { return code.emit(point.op, in); };
      CHECK_MESSAGE(apply(setting, {{point.x}}, formula)[0] == point.y, setting.name);
    }
  }
}

}  // namespace
}  // namespace settle::testing
