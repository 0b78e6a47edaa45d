// Users' text in C source, where it must stay text.
#pragma once

#include <set>
#include <string>
#include <string_view>

namespace settle::emit_c {

// A name that is legal in C and C++, and is no keyword or standard macro. Greek letters are spelt out.
std::string identifier(std::string_view text);

// One comment, wrapped, with each line indented.
std::string comment(std::string_view text, int indent = 0);

std::string string_literal(std::string_view text);

// Reads back as the same number, in a real of that size. An infinity or a NaN needs <math.h>.
std::string real_literal(double number, int real_bytes);

// Gives out identifiers, each once.
class Names {
 public:
  std::string claim(std::string_view text);

 private:
  std::set<std::string> taken_;
};

}  // namespace settle::emit_c
