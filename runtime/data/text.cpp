#include "runtime/data/text.h"

#include <charconv>

namespace settle::data {

std::string lower_case(std::string_view text) {
  std::string result(text);
  for (char& c : result) {
    if (c >= 'A' && c <= 'Z') c += 'a' - 'A';
  }
  return result;
}

std::string_view trim(std::string_view text) {
  for (size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : {" ", "\t", "\u00a0"}) {
      if (text.starts_with(space)) text.remove_prefix(space.size());
      if (text.ends_with(space)) text.remove_suffix(space.size());
    }
  }
  return text;
}

std::optional<std::vector<int64_t>> parse_whole_numbers(std::string_view text, std::string_view separators) {
  std::vector<int64_t> numbers;
  for (size_t at = text.find_first_not_of(separators); at != std::string_view::npos;) {
    int64_t number = 0;
    const auto [end, error] = std::from_chars(text.data() + at, text.data() + text.size(), number);
    if (error != std::errc() || number < 0) return std::nullopt;
    numbers.push_back(number);
    at = text.find_first_not_of(separators, end - text.data());
  }
  return numbers;
}

}  // namespace settle::data
