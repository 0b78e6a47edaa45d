// Small helpers for names and headers. They treat text as ASCII, whatever the locale.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace settle::data {

std::string lower_case(std::string_view text);

// Without the spaces, tabs and no-break spaces at either end.
std::string_view trim(std::string_view text);

// The numbers in "2, 3", if it has nothing else but `separators`.
std::optional<std::vector<int64_t>> parse_whole_numbers(std::string_view text, std::string_view separators);

}  // namespace settle::data
