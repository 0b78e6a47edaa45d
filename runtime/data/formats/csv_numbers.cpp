#include "runtime/data/formats/csv_numbers.h"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "runtime/data/messages.h"
#include "runtime/data/text.h"

namespace settle::data {
namespace {

constexpr std::string_view kMarks = ".,";
constexpr std::string_view kMinusSign = "\u2212";

// 1,234 and 12.500 could; 0.125, 1.5 and 1234,567 could not.
bool could_group_thousands(std::string_view number, size_t mark) {
  return mark >= 1 && mark <= 3 && number[0] != '0' && number.size() == mark + 4 &&
         number.find_first_of("eE") == std::string_view::npos;
}

// Takes any sign off the front of `number`, and returns it as 1 or -1.
double take_sign(std::string_view& number) {
  for (const std::string_view sign : {std::string_view("-"), std::string_view("+"), kMinusSign}) {
    if (!number.starts_with(sign)) continue;
    number.remove_prefix(sign.size());
    return sign == "+" ? 1 : -1;
  }
  return 1;
}

}  // namespace

double CsvNumbers::parse(std::string_view cell, int64_t row) {
  if (cell.empty()) fail("the value is missing");
  std::string_view number = cell;
  const double sign = take_sign(number);
  std::string plain = lower_case(number);
  if (number == cell && (plain == "true" || plain == "false")) return plain == "true" ? 1 : 0;

  std::replace(plain.begin(), plain.end(), ',', '.');
  double value = 0;
  const auto [end, error] = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  if (error == std::errc::result_out_of_range) fail("{} is out of the range of f64", excerpt(cell));
  if (error != std::errc() || end != plain.data() + plain.size() || plain.starts_with('-')) {
    fail("{} is not a number{}", excerpt(cell),
         std::count(plain.begin(), plain.end(), '.') > 1 ? "; write numbers without thousands separators"
                                                         : "");
  }
  if (!std::isfinite(value)) fail("{} is not a finite number", excerpt(cell));
  note_mark(number, row);
  return sign * value;
}

void CsvNumbers::note_mark(std::string_view number, int64_t row) {
  const size_t place = number.find_first_of(kMarks);
  if (place == std::string_view::npos) return;
  if (!first_) first_ = {number[place], std::string(number), row};
  if (number[place] != first_->mark) {
    fail("{} has a \"{}\", but {} in row {} has a \"{}\"; use one decimal mark, and no thousands separators",
         excerpt(number), number[place], excerpt(first_->cell), first_->row, first_->mark);
  }
  mark_is_decimal_ = mark_is_decimal_ || !could_group_thousands(number, place);
}

void CsvNumbers::require_unambiguous(char delimiter) const {
  // Places that group thousands with a point separate cells with semicolons.
  if (!first_ || mark_is_decimal_ || (first_->mark == '.' && delimiter != ';')) return;
  fail(
      "row {}: the \"{}\" in {} could mark decimals or thousands, and no other number shows which; write {}0 "
      "if "
      "it marks decimals, or else remove the thousands separators",
      first_->row, first_->mark, excerpt(first_->cell), first_->cell);
}

}  // namespace settle::data
