// Reading UTF-8 a character at a time.
#pragma once

#include <boost/nowide/utf/utf.hpp>
#include <string_view>

namespace settle::dsl {

struct Character {
  char32_t code = 0;
  size_t bytes = 1;
  bool valid = true;  // if not, it stands for one stray byte
};

// `text` must not be empty.
inline Character first_character(std::string_view text) {
  namespace utf = boost::nowide::utf;
  const char* next = text.data();
  const utf::code_point code = utf::utf_traits<char>::decode(next, text.data() + text.size());
  if (code == utf::illegal || code == utf::incomplete) return {.valid = false};
  return {code, static_cast<size_t>(next - text.data())};
}

}  // namespace settle::dsl
