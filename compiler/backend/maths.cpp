#include "compiler/backend/maths.h"

#include <llvm/IR/IntrinsicsX86.h>

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "compiler/backend/polynomial.h"

namespace settle::backend {
namespace {

using std::numbers::ln2;
using std::numbers::sqrt2;
constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

struct Format {
  int fraction_bits;
  int bias;
  // log 2 in two parts. The first is short, so that its product with any exponent is exact.
  double ln2_high;
  double ln2_low;

  // From here to twice this, the reals are the whole numbers.
  double whole() const { return std::ldexp(1, fraction_bits); }
  double rounding_error() const { return 0.5 / whole(); }
};

Format format_of(Term x) {
  if (x.lane_bits() == 32) return {23, 127, 0x1.62e4p-1, 0x1.7f7d1cf79abcap-20};
  return {52, 1023, 0x1.62e42feep-1, 0x1.a39ef35793c76p-33};
}

// A number to more than the working precision.
struct Extended {
  Term high;
  Term low;
};

// Needs |a| >= |b|, or a = 0.
Extended exact_sum(Term a, Term b) {
  const Term sum = a + b;
  return {sum, b - (sum - a)};
}

Extended exact_product(Term a, Term b) {
  const Term product = a * b;
  if (a.emitter().features.fused_multiply_add) return {product, multiply_add(a, b, -product)};
  const int low_bits = format_of(a).fraction_bits / 2 + 1;
  const auto split = [&](Term x) {
    const Term high = (x.bits() >> low_bits << low_bits).from_bits();
    return Extended{high, x - high};
  };
  const auto [a_high, a_low] = split(a);
  const auto [b_high, b_low] = split(b);
  Term error = a_high * b_high - product;
  error = error + a_high * b_low;
  error = error + a_low * b_high;
  return {product, error + a_low * b_low};
}

// Takes every `stride`th coefficient, and multiplies each by `scale`.
Term horner(Term x, const std::vector<double>& coefficients, size_t stride = 1, double scale = 1) {
  size_t power = (coefficients.size() - 1) / stride * stride;
  Term sum = x.like(coefficients[power] * scale);
  while (power > 0) {
    power -= stride;
    sum = multiply_add(sum, x, x.like(coefficients[power] * scale));
  }
  return sum;
}

// The answers of AVX-512's fixupimm, by their codes.
enum class Limit : uint32_t { Nan = 3, MinusInfinity = 4, Infinity = 5, Zero = 8 };

// Completes a function whose `value` is right for x between 0 and infinity. Below 0 it is NaN.
Term with_limits(Term value, Term x, Limit at_zero, Limit at_infinity) {
  const int vector_bits = x.lanes() * x.lane_bits();
  Emitter& emitter = x.emitter();
  if (emitter.features.avx512 && vector_bits >= 128 && vector_bits <= 512) {
    namespace id = llvm::Intrinsic;
    constexpr std::array kF32 = {id::x86_avx512_mask_fixupimm_ps_128, id::x86_avx512_mask_fixupimm_ps_256,
                                 id::x86_avx512_mask_fixupimm_ps_512};
    constexpr std::array kF64 = {id::x86_avx512_mask_fixupimm_pd_128, id::x86_avx512_mask_fixupimm_pd_256,
                                 id::x86_avx512_mask_fixupimm_pd_512};
    // Four bits for each class of x: two of NaN, 0, 1, -infinity, infinity, negative, positive. 0 keeps
    // `value`.
    const uint32_t table = static_cast<uint32_t>(Limit::Nan) * 0x01010011U |
                           static_cast<uint32_t>(at_zero) << 8U | static_cast<uint32_t>(at_infinity) << 20U;
    llvm::SmallVector<llvm::Value*> arguments = {value, x, x.bits().like(table), emitter.getInt32(0),
                                                 emitter.getIntN(std::max(x.lanes(), 8), -1)};
    constexpr int kCurrentRounding = 4;
    if (vector_bits == 512) arguments.push_back(emitter.getInt32(kCurrentRounding));
    return x.with(
        emitter.CreateIntrinsic((x.lane_bits() == 32 ? kF32 : kF64)[vector_bits / 256], {}, arguments));
  }
  const auto number = [&](Limit limit) {
    return x.like(limit == Limit::Zero ? 0 : limit == Limit::Infinity ? kInfinity : -kInfinity);
  };
  const Term not_positive = select(x.equals(0), number(at_zero), x.like(kNan));
  const Term positive = select(x.equals(kInfinity), number(at_infinity), value);
  return select(x > 0, positive, not_positive);
}

// e^x = 2 * half_scale * e^rest, with |rest| <= log(2) / 2. Halved, the scale fits at the top of the range,
// and is 0 at the bottom.
struct ExpParts {
  Term half_scale;
  Term rest;
};

ExpParts split_for_exp(Term x) {
  const Format format = format_of(x);
  // Adding this rounds to a whole number, and leaves the scale's exponent field in the low bits.
  const double shift = 1.5 * format.whole() + format.bias - 1;
  const Term shifted = multiply_add(x, x.like(std::numbers::log2e), x.like(shift));
  const Term power = shifted - shift;
  const Term rough = multiply_add(power, x.like(-format.ln2_high), x);
  const Term rest = multiply_add(power, x.like(-format.ln2_low), rough);
  return {(shifted.bits() << format.fraction_bits).from_bits(), rest};
}

// 2 (e^r - 1) / r
Term twice_exp_slope(Term r) {
  const auto coefficient = [](int power) {
    double factorial = 1;
    for (int k = 2; k <= power + 1; ++k) factorial *= k;
    return 1 / factorial;
  };
  return horner(r, economise(coefficient, ln2 / 2, format_of(r).rounding_error() / 2), 1, 2);
}

// Past these bounds e^x is 0 or infinite.
Term clamp_for_exp(Term x) {
  const int bias = format_of(x).bias;
  return at_most(at_least(x, x.like((0.75 - bias) * ln2)), x.like((bias + 1.25) * ln2));
}

Term twice_exp(Term rest) { return multiply_add(twice_exp_slope(rest), rest, rest.like(2)); }

// x = 2^exponent * (1 + fraction), with 1 + fraction between the square roots of 1/2 and 2.
struct LogParts {
  Term exponent;
  Term fraction;
};

LogParts split_for_log(Term x) {
  const Format format = format_of(x);
  const Term lowest = x.like(sqrt2 / 2).bits();
  const Term shifted = x.bits() + (x.like(1).bits() - lowest);
  const Term field = (shifted >> format.fraction_bits) | x.like(format.whole()).bits();
  const Term mantissa = (shifted & ((uint64_t{1} << format.fraction_bits) - 1)) + lowest;
  const Term exponent = field.from_bits() - (format.whole() + format.bias);
  return {exponent, mantissa.from_bits() - 1};
}

// With s = f / (2 + f), log(1 + f) = 2 atanh(s) = s * (2 + this).
Term atanh_excess(Term s, double tolerance) {
  constexpr double kRadius = (sqrt2 - 1) / (sqrt2 + 1);
  const auto coefficient = [](int power) { return power % 2 == 0 ? 2.0 / (power + 3) : 0.0; };
  const Term square = s * s;
  return square * horner(square, economise(coefficient, kRadius, tolerance / (kRadius * kRadius)), 2);
}

Term log_of_parts(LogParts parts) {
  const auto [exponent, f] = parts;
  const Format format = format_of(f);
  const Term s = f / (f + 2);
  // 2s = f - s * f, which keeps the rounding of s out of the leading term.
  const Term near_one = multiply_add(s, atanh_excess(s, format.rounding_error()) - f, f);
  const Term low = multiply_add(exponent, f.like(format.ln2_low), near_one);
  return multiply_add(exponent, f.like(format.ln2_high), low);
}

// An exponent magnifies the error of a logarithm, so powers need about six more bits of it.
Extended extended_log(Term x) {
  const Format format = format_of(x);
  const auto [exponent, f] = split_for_log(x);
  const Extended divisor = exact_sum(x.like(2), f);
  const Term s = f / divisor.high;
  const Extended back = exact_product(s, divisor.high);
  const Term remainder = f - back.high - back.low;
  const Term s_low = (remainder - s * divisor.low) / divisor.high;
  const Extended lead = exact_sum(exponent * format.ln2_high, s * 2);
  Term tail = multiply_add(s_low, multiply_add(s, s * 2, x.like(2)), lead.low);
  tail = multiply_add(exponent, x.like(format.ln2_low), tail);
  tail = multiply_add(s, atanh_excess(s, format.rounding_error() / 64), tail);
  const Extended sum = exact_sum(lead.high, tail);
  return {with_limits(sum.high, x, Limit::MinusInfinity, Limit::Infinity), sum.low};
}

// base ^ exponent, for a base that is not negative.
Term power_of_magnitude(Term base, Extended exponent) {
  const Extended logarithm = extended_log(base);
  const Extended product = exact_product(logarithm.high, exponent.high);
  Term low = multiply_add(logarithm.low, exponent.high, product.low);
  low = multiply_add(logarithm.high, exponent.low, low);
  const Term clamped = clamp_for_exp(product.high);
  // Where the clamp acts, the low part may be huge or NaN.
  low = select(clamped.equals(product.high), low, base.like(0));
  const auto [half_scale, rest] = split_for_exp(clamped);
  return twice_exp(rest + low) * half_scale;
}

// For x >= 0. It holds at infinity.
Term is_whole(Term x) {
  const double whole = format_of(x).whole();
  const Term is_large = x.like(whole) <= x;
  return is_large | (x + whole - whole).equals(x);
}

Term whole_power(Term x, int64_t exponent) {
  if (exponent == 1) return x;
  const Term root = whole_power(x, exponent / 2);
  return exponent % 2 == 0 ? root * root : root * root * x;
}

// Read as an integer, a real is its own base-2 logarithm, scaled and shifted, and too low by up to this.
constexpr double kBitsLogError = 0.0861;

Term guess_inverse_root(Term x, double degree) {
  const Format format = format_of(x);
  const int dropped = x.lane_bits() - 32;  // 32 bits are enough, and every machine converts them quickly
  const Term top = (dropped > 0 ? x.bits() >> dropped : x.bits()).resized(32).to_real(32);
  const double offset =
      std::ldexp((format.bias - kBitsLogError / 2) * (1 + 1 / degree), format.fraction_bits - dropped);
  const Term guess =
      multiply_add(top, top.like(-1 / degree), top.like(offset)).to_integer(32).resized(x.lane_bits());
  return (dropped > 0 ? guess << dropped : guess).from_bits();
}

// With e = 1 - x y^n, the root is y (1 - e)^(-1/n). Takes |e| <= radius to a relative error of `tolerance`.
Term refine_inverse_root(Term x, Term y, int64_t degree, double radius, double tolerance) {
  const auto coefficient = [&](int power) {
    double product = 1;
    for (int k = 0; k <= power; ++k) product *= (1 / static_cast<double>(degree) + k) / (k + 1);
    return product;
  };
  // In this order, no partial product leaves the range.
  const Term partial = x * whole_power(y, degree / 2);
  const Term rest = whole_power(y, degree - degree / 2);
  const Term e = multiply_add(-partial, rest, x.like(1));
  const Term slope = horner(e, economise(coefficient, radius, tolerance / radius));
  return multiply_add(y * e, slope, y);
}

Term small_inverse_root(Term x, int64_t degree) {
  const auto n = static_cast<double>(degree);
  const double log_radius = ln2 * kBitsLogError / 2 * (n + 1);
  const double radius = log_radius * (1 + 0.6 * log_radius);  // above e^log_radius - 1
  const double rounding = format_of(x).rounding_error();
  const Term guess = guess_inverse_root(x, n);
  if (x.lane_bits() == 32) return refine_inverse_root(x, guess, degree, radius, rounding);
  constexpr double kRoughError = 0x1p-20;
  const Term rough = refine_inverse_root(x, guess, degree, radius, kRoughError);
  return refine_inverse_root(x, rough, degree, 1.01 * n * kRoughError, rounding / 2);
}

}  // namespace

Term exp(Term x) {
  const auto [half_scale, rest] = split_for_exp(clamp_for_exp(x));
  return twice_exp(rest) * half_scale;
}

Term log(Term x) {
  return with_limits(log_of_parts(split_for_log(x)), x, Limit::MinusInfinity, Limit::Infinity);
}

// From e^2x - 1, found without cancellation near 0.
Term tanh(Term x) {
  constexpr double kSaturated = 20;
  const auto [half_scale, rest] = split_for_exp(at_most(abs(x), x.like(kSaturated)) * 2);
  const Term base = multiply_add(half_scale, x.like(2), x.like(-1));
  const Term excess = multiply_add(twice_exp_slope(rest) * rest, half_scale, base);
  return copy_sign(excess / (excess + 2), x);
}

Term sigmoid(Term x) {
  const auto [half_scale, rest] = split_for_exp(clamp_for_exp(-x));
  return x.like(1) / multiply_add(twice_exp(rest), half_scale, x.like(1));
}

// max(x, 0) + log(1 + e^-|x|), where 1 + e^-|x| is never formed, as that would lose the small term.
Term softplus(Term x) {
  const Term small = exp(-abs(x));
  const Term is_halved = small > sqrt2 - 1;
  const Term fraction = select(is_halved, multiply_add(small, x.like(0.5), x.like(-0.5)), small);
  const Term excess = log_of_parts({select(is_halved, x.like(1), x.like(0)), fraction});
  return at_least(x, x.like(0)) + excess;
}

// The special cases are those of C's pow.
Term pow(Term base, Term exponent) {
  const Term magnitude = abs(base);
  const Term size = abs(exponent);
  Term power = power_of_magnitude(magnitude, {exponent, base.like(0)});
  const Term is_unit = magnitude.equals(1);
  power = select(is_unit | size.equals(0), base.like(1), power);
  const Term whole = is_whole(size);
  const Term is_odd = whole & !is_whole(size * 0.5);
  power = select(is_odd, copy_sign(power, base), power);
  const Term is_negative = base < 0;
  const Term needs_whole = is_negative & (magnitude < kInfinity);
  return select(needs_whole & !whole, base.like(kNan), power);
}

Term inverse_root(Term x, int64_t degree) {
  constexpr int64_t kLargestSmallDegree = 8;
  if (degree > kLargestSmallDegree) {
    const Term n = x.like(degree);
    const Term high = x.like(-1) / n;
    const Extended back = exact_product(high, n);
    return power_of_magnitude(x, {high, (x.like(-1) - back.high - back.low) / n});
  }
  return with_limits(degree == 1 ? x.like(1) / x : small_inverse_root(x, degree), x, Limit::Infinity,
                     Limit::Zero);
}

}  // namespace settle::backend
