// Exact fractions, for degrees and constant exponents.
#pragma once

#include <boost/rational.hpp>
#include <cstdint>

namespace settle::dsl {

// It does not detect overflow, so the checker bounds the fractions that a program can make.
using Rational = boost::rational<int64_t>;

inline double to_double(Rational r) { return boost::rational_cast<double>(r); }
inline bool is_whole(Rational r) { return r.denominator() == 1; }

}  // namespace settle::dsl
