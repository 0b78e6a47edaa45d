#include "runtime/data/messages.h"

#include <fmt/format.h>

namespace settle::data {

std::string excerpt(std::string_view text) {
  constexpr size_t kLongest = 60;
  return fmt::format("{:?}{}", std::string(text.substr(0, kLongest)), text.size() > kLongest ? "..." : "");
}

}  // namespace settle::data
