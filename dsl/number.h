// Arithmetic at compile time, which stays exact for as long as the fractions stay small.
#pragma once

#include <optional>
#include <string_view>

#include "dsl/program.h"

namespace settle::dsl {

// Exact if both parts are under 2^31, so that the sum or product of two such fractions cannot overflow.
Number make_number(Rational fraction);

// Of digits with an optional point and exponent. Nothing if a double cannot hold it.
std::optional<Number> parse_number(std::string_view text);

// An operation of one operand ignores `b`. Nothing if the result is not finite.
std::optional<Number> fold(Op op, const Number& a, const Number& b);

Number floor(const Number& number);

// Nothing unless the number is whole and at most `limit` in size.
std::optional<int64_t> whole_value(const Number& number, int64_t limit);

}  // namespace settle::dsl
