#include "dsl/parse/lexer.h"

#include <fmt/format.h>

#include <utility>

#include "dsl/limits.h"
#include "dsl/utf8.h"

namespace settle::dsl {
namespace {

struct Spelling {
  std::string_view written;
  std::string_view meaning;
};

// Longer ones come before their prefixes. The last are what a paper or a word processor makes of them.
constexpr Spelling kSymbols[] = {
    {"(", "("},   {")", ")"},   {"[", "["},  {"]", "]"},  {",", ","},     {"+", "+"},   {"-", "-"},
    {"*", "*"},   {"/", "/"},   {"^", "^"},  {":", ":"},  {"<->", "<->"}, {"<=", "<="}, {">=", ">="},
    {"==", "=="}, {"!=", "!="}, {"<", "<"},  {">", ">"},  {"=", "="},     {"~", "~"},   {"{", "{"},
    {"}", "}"},   {"−", "-"},   {"–", "-"},  {"‐", "-"},  {"‑", "-"},     {"×", "*"},   {"·", "*"},
    {"⋅", "*"},   {"∗", "*"},   {"≤", "<="}, {"≥", ">="}, {"≠", "!="},    {"↔", "<->"}, {"∼", "~"}};

constexpr std::string_view kQuoteHint = "a name has no primes, and a file's name goes in double quotes";

// What other languages and printed mathematics write, with the hint for each.
constexpr Spelling kForeign[] = {{"**", "write a power as x^2"},
                                 {"²", "write a power as x^2"},
                                 {"³", "write a power as x^3"},
                                 {"//", "a comment starts with #, and floor(a / b) divides constants"},
                                 {"&&", "write 'and'"},
                                 {"||", "write 'or'"},
                                 {"|", "write abs(x), or 'or'"},
                                 {";", "a statement ends with its line"},
                                 {"@", "write a matrix product as sum(j: W[i, j] * x[j])"},
                                 {"∑", "write a sum as sum(i: x[i])"},
                                 {"√", "write sqrt(x)"},
                                 {"—", "this is a long dash: write - to subtract"},
                                 {"\\", "a line runs on by itself inside brackets or after an operator"},
                                 {"'", kQuoteHint},
                                 {"‘", kQuoteHint},
                                 {"’", kQuoteHint},
                                 {"′", kQuoteHint}};

bool is_digit(char32_t c) { return c >= '0' && c <= '9'; }
bool is_line_end(char32_t c) { return c == '\n' || c == '\r'; }
bool is_quote(char32_t c) { return c == '"' || c == U'“' || c == U'”'; }

bool is_letter(char32_t c) {
  const bool latin =
      (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= U'À' && c <= U'ɏ' && c != U'×' && c != U'÷');
  const bool greek = (c >= U'Α' && c <= U'ϵ') || c == U'µ';
  return latin || greek || c == '_';
}

// With the spaces of typesetting, and the byte-order mark.
bool is_space(char32_t c) {
  return c == ' ' || c == '\t' || c == '\f' || c == 0xA0 || (c >= 0x2000 && c <= 0x200A) || c == 0x202F ||
         c == 0xFEFF;
}

class Lexer {
 public:
  Lexer(std::string_view text, int file, Faults& faults) : text_(text), file_(file), faults_(faults) {}

  std::vector<Token> run() {
    check_encoding();
    std::vector<Token> tokens;
    for (bool starts_line = true; at_ < text_.size();) {
      const char32_t c = peek();
      if (c == '#') {
        skip_while([](char32_t next) { return !is_line_end(next); });
      } else if (is_space(c) || is_line_end(c)) {
        starts_line = starts_line || is_line_end(c);
        advance();
      } else {
        begin_ = at_;
        tokens.push_back(token(c));
        tokens.back().starts_line = std::exchange(starts_line, false);
      }
    }
    begin_ = at_;
    tokens.push_back({Token::Kind::End, "", span(), true});
    return tokens;
  }

 private:
  void check_encoding() {
    constexpr const char* kHint = "save the file as UTF-8";
    if (text_.starts_with("\xFF\xFE") || text_.starts_with("\xFE\xFF")) {
      faults_.stop({file_, 0, 1}, "this file is in UTF-16", kHint);
    }
    for (uint32_t at = 0; at < text_.size();) {
      const Character c = first_character(text_.substr(at));
      if (!c.valid || c.code == 0) {
        const auto byte = static_cast<unsigned char>(text_[at]);
        faults_.stop({file_, at, at + 1}, fmt::format("byte 0x{:02X} is not UTF-8 text", byte), kHint);
      }
      at += c.bytes;
    }
  }

  Token token(char32_t c) {
    if (is_letter(c)) return name();
    if (is_digit(c) || (c == '.' && digit_at(at_ + 1))) return number();
    if (is_quote(c)) return string();
    for (const Spelling& foreign : kForeign) {
      if (take(foreign.written))
        return invalid(fmt::format("unexpected {}", foreign.written), foreign.meaning);
    }
    for (const Spelling& symbol : kSymbols) {
      if (take(symbol.written)) return {Token::Kind::Symbol, std::string(symbol.meaning), span()};
    }
    advance();
    if (c > ' ' && c <= '~') return invalid(fmt::format("unexpected {}", taken()), {});
    return invalid(fmt::format("unexpected character U+{:04X}", static_cast<uint32_t>(c)),
                   "it may have been pasted in, and may be invisible: type this part again");
  }

  Token name() {
    skip_while([](char32_t c) { return is_letter(c) || is_digit(c); });
    if (taken().size() > kMaxNameBytes) {
      return invalid(fmt::format("a name may have at most {} bytes", kMaxNameBytes), {});
    }
    return {Token::Kind::Name, std::string(taken()), span()};
  }

  Token number() {
    skip_while(is_digit);
    if (take(".")) skip_while(is_digit);
    std::string text(taken());
    text += exponent();
    if (!is_letter(peek()) && peek() != '.') return {Token::Kind::Number, text, span()};
    skip_while([](char32_t c) { return is_letter(c) || is_digit(c) || c == '.'; });
    return invalid("this is not a number", "numbers look like 3, 0.5 and 1e-3, and a product like 2 * x");
  }

  // In ASCII, or empty if none follows.
  std::string exponent() {
    const size_t mark = at_;
    if (take("e") || take("E")) {
      const bool negative = take("-") || take("−") || take("–");
      if (!negative) take("+");
      const size_t digits = at_;
      skip_while(is_digit);
      if (at_ > digits) return fmt::format("e{}{}", negative ? "-" : "", text_.substr(digits, at_ - digits));
    }
    at_ = mark;
    return {};
  }

  Token string() {
    advance();
    const size_t first = at_;
    skip_while([](char32_t c) { return !is_quote(c) && !is_line_end(c); });
    const std::string_view content = text_.substr(first, at_ - first);
    if (!is_quote(peek())) return invalid("this quote is never closed", {});
    advance();
    return {Token::Kind::String, std::string(content), span()};
  }

  Token invalid(std::string message, std::string_view hint) {
    faults_.add(span(), std::move(message), std::string(hint));
    return {Token::Kind::Invalid, "", span()};
  }

  template <class Test>
  void skip_while(Test test) {
    while (at_ < text_.size() && test(peek())) advance();
  }

  bool take(std::string_view expected) {
    if (at_ == text_.size() || text_[at_] != expected[0] || !text_.substr(at_).starts_with(expected))
      return false;
    at_ += expected.size();
    return true;
  }

  char32_t peek() const { return at_ < text_.size() ? first_character(text_.substr(at_)).code : 0; }
  void advance() { at_ += first_character(text_.substr(at_)).bytes; }
  bool digit_at(size_t at) const { return at < text_.size() && is_digit(text_[at]); }
  std::string_view taken() const { return text_.substr(begin_, at_ - begin_); }
  Span span() const { return {file_, static_cast<uint32_t>(begin_), static_cast<uint32_t>(at_)}; }

  std::string_view text_;
  int file_;
  Faults& faults_;
  size_t begin_ = 0;  // of the token being read
  size_t at_ = 0;
};

}  // namespace

std::vector<Token> tokenize(const Sources& sources, int file, Faults& faults) {
  return Lexer(sources[file].text, file, faults).run();
}

}  // namespace settle::dsl
