#include "dsl/number.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <string>

namespace settle::dsl {
namespace {

constexpr int64_t kPartLimit = int64_t{1} << 31;
constexpr int64_t kMaxExactPower = 31;
constexpr int kMaxDigits = 18;  // that an int64_t always holds

std::optional<Rational> small(Rational fraction) {
  if (std::abs(fraction.numerator()) >= kPartLimit || fraction.denominator() >= kPartLimit) return {};
  return fraction;
}

std::optional<Rational> exact_power(Rational base, Rational exponent) {
  const int64_t times = std::abs(exponent.numerator());
  if (!is_whole(exponent) || times > kMaxExactPower) return {};
  std::optional<Rational> result = Rational(1);
  for (int64_t done = 0; result && done < times; ++done) {
    result = small(exponent.numerator() < 0 ? *result / base : *result * base);
  }
  return result;
}

// The operations that are the same for doubles and for fractions. No divisor is 0.
template <class T>
std::optional<T> arithmetic(Op op, T a, T b) {
  const T zero(0);
  const auto truth = [](bool holds) { return T(holds ? 1 : 0); };
  switch (op) {
    case Op::Negate: return zero - a;
    case Op::Not: return truth(a == zero);
    case Op::Abs: return std::max(a, zero - a);
    case Op::Relu: return std::max(a, zero);
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    case Op::Divide: return a / b;
    case Op::Min: return std::min(a, b);
    case Op::Max: return std::max(a, b);
    case Op::Less: return truth(a < b);
    case Op::LessEqual: return truth(!(b < a));
    case Op::Greater: return truth(b < a);
    case Op::GreaterEqual: return truth(!(a < b));
    case Op::Equal: return truth(a == b);
    case Op::NotEqual: return truth(!(a == b));
    case Op::And: return truth(!(a == zero) && !(b == zero));
    case Op::Or: return truth(!(a == zero) || !(b == zero));
    default: return {};
  }
}

double approximate(Op op, double a, double b) {
  switch (op) {
    case Op::Sqrt: return std::sqrt(a);
    case Op::Exp: return std::exp(a);
    case Op::Log: return std::log(a);
    case Op::Tanh: return std::tanh(a);
    case Op::Sigmoid: return 1 / (1 + std::exp(-a));
    case Op::Softplus: return std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a)));
    case Op::Power: return std::pow(a, b);
    default: return arithmetic(op, a, b).value();
  }
}

std::optional<Rational> exact_decimal(std::string_view text) {
  const size_t mark = std::min(text.find_first_of("eE"), text.size());
  std::string digits(text.substr(0, mark));
  int64_t exponent = 0;
  if (mark < text.size()) {
    const char* first = text.data() + mark + (text[mark + 1] == '+' ? 2 : 1);
    int written = 0;
    if (std::from_chars(first, text.data() + text.size(), written).ec != std::errc()) return {};
    exponent = written;
  }
  if (const size_t point = digits.find('.'); point != std::string::npos) {
    digits.erase(point, 1);
    exponent -= static_cast<int64_t>(digits.size() - point);
  }
  digits.erase(0, digits.find_first_not_of('0'));
  for (; digits.ends_with('0'); ++exponent) digits.pop_back();
  if (digits.empty()) return Rational(0);
  if (std::ssize(digits) + std::max<int64_t>(exponent, 0) > kMaxDigits || -exponent > kMaxDigits) return {};
  int64_t scale = 1;
  for (int64_t done = 0; done < std::abs(exponent); ++done) scale *= 10;
  const int64_t whole = std::stoll(digits);
  return small(exponent < 0 ? Rational(whole, scale) : Rational(whole * scale));
}

}  // namespace

Number make_number(Rational fraction) { return {to_double(fraction), small(fraction)}; }

std::optional<Number> parse_number(std::string_view text) {
  double value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc()) return {};
  return Number{value, exact_decimal(text)};
}

std::optional<Number> fold(Op op, const Number& a, const Number& b) {
  const double value = approximate(op, a.value, b.value);
  if (!std::isfinite(value)) return {};
  if (a.exact && b.exact) {
    const std::optional<Rational> exact =
        op == Op::Power ? exact_power(*a.exact, *b.exact) : arithmetic(op, *a.exact, *b.exact);
    if (exact) return make_number(*exact);
  }
  return Number{value, {}};
}

Number floor(const Number& number) {
  const Number rounded{std::floor(number.value), {}};
  const std::optional<int64_t> whole = whole_value(rounded, kPartLimit);
  return whole ? make_number(*whole) : rounded;
}

std::optional<int64_t> whole_value(const Number& number, int64_t limit) {
  if (number.value != std::floor(number.value) || std::abs(number.value) > static_cast<double>(limit))
    return {};
  return static_cast<int64_t>(number.value);
}

}  // namespace settle::dsl
