// From text to tokens.
#pragma once

#include <string>
#include <vector>

#include "dsl/faults.h"

namespace settle::dsl {

struct Token {
  // There are no keywords: a word is one only where the parser expects it. An Invalid token is already
  // reported.
  enum class Kind { Name, Number, String, Symbol, Invalid, End };
  Kind kind = Kind::End;
  std::string text;  // a symbol in its ASCII form, a string without its quotes
  Span span;
  bool starts_line = false;
};

// The last token is End, which starts a line.
std::vector<Token> tokenize(const Sources& sources, int file, Faults& faults);

}  // namespace settle::dsl
