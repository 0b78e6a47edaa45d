#include "compiler/emit_c/text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

namespace settle::emit_c {
namespace {

// The keywords of both languages, macros in small letters, and what the generated code itself calls.
constexpr std::string_view kReserved =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t "
    "class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue "
    "decltype"
    " default delete do double dynamic_cast else enum explicit export extern false float for friend goto if"
    " inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected"
    " public register reinterpret_cast requires restrict return short signed sizeof static static_assert"
    " static_cast struct switch template this thread_local throw true try typedef typeid typename typeof"
    " typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq"
    " i386 linux math_errhandling unix int64_t uint32_t real"
    " exp expf fabs fabsf log logf pow powf sqrt sqrtf tanh tanhf settle_shuffle settle_uniform ";

bool is_small(char c) { return c >= 'a' && c <= 'z'; }
bool is_letter(char c) { return is_small(c) || (c >= 'A' && c <= 'Z'); }
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }

// Each Greek letter takes two bytes of UTF-8.
std::string_view greek_name(std::string_view text) {
  constexpr std::string_view kLetters =
      "αalpha βbeta γgamma δdelta εepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu νnu ξxi οomicron πpi "
      "ρrho "
      "σsigma τtau υupsilon φphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΦPhi ΨPsi "
      "ΩOmega ";
  const size_t place = kLetters.find(text.substr(0, 2));
  if (text.size() < 2 || place == std::string_view::npos || is_ascii(text[0]) || is_ascii(text[1])) return {};
  return kLetters.substr(place + 2, kLetters.find(' ', place) - place - 2);
}

// The standard headers' macros are capitals, at least three of them, or start with M_.
bool could_be_macro(std::string_view name) {
  return name.starts_with("M_") || (std::count_if(name.begin(), name.end(), is_letter) > 2 &&
                                    std::none_of(name.begin(), name.end(), is_small));
}

// Breaks up whatever would end a comment, open one, make a trigraph or join two lines.
std::string inert(std::string_view text) {
  std::string result;
  for (const char c : text) {
    const char last = result.empty() ? ' ' : result.back();
    if ((last == '*' && c == '/') || (last == '/' && c == '*') || (last == '?' && c == '?')) result += ' ';
    result += c == '\\' ? '|' : is_ascii(c) && c < ' ' ? ' ' : c;
  }
  return result;
}

}  // namespace

std::string identifier(std::string_view text) {
  std::string name;
  bool after_gap = false;
  while (!text.empty()) {
    const char c = text[0];
    const std::string_view greek = greek_name(text);
    text.remove_prefix(greek.empty() ? 1 : 2);
    if (is_ascii(c) && !is_letter(c) && !is_digit(c)) {
      after_gap = !name.empty();
      continue;
    }
    if (after_gap) name += '_';
    after_gap = false;
    name += is_ascii(c)     ? std::string(1, c)
            : greek.empty() ? fmt::format("x{:02x}", static_cast<unsigned char>(c))
                            : std::string(greek);
  }
  if (name.empty() || is_digit(name[0])) name.insert(0, "v");
  const bool is_reserved = kReserved.find(" " + name + " ") != std::string_view::npos;
  return is_reserved || could_be_macro(name) ? name + "_v" : name;
}

std::string comment(std::string_view text, int indent) {
  constexpr size_t kColumns = 100;
  const std::string margin(indent, ' ');
  std::string lines;
  std::string line = margin + "/*";
  std::istringstream words(inert(text));
  for (std::string word; words >> word; line += " " + word) {
    if (line.size() + word.size() < kColumns || line.size() == margin.size() + 2) continue;
    lines += line + "\n";
    line = margin + " *";
  }
  return lines + line + " */\n";
}

std::string string_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    const bool is_plain = c >= ' ' && c <= '~' && c != '"' && c != '\\' && c != '?';
    literal += is_plain ? std::string(1, c) : fmt::format("\\{:03o}", static_cast<unsigned char>(c));
  }
  return literal + "\"";
}

std::string real_literal(double number, int real_bytes) {
  if (real_bytes == 4) number = static_cast<float>(number);
  if (std::isnan(number)) return "NAN";
  if (std::isinf(number)) return number > 0 ? "INFINITY" : "-INFINITY";
  std::string digits = real_bytes == 4 ? fmt::to_string(static_cast<float>(number)) : fmt::to_string(number);
  if (digits.find_first_of(".e") == std::string::npos) digits += ".0";
  return real_bytes == 4 ? digits + "f" : digits;
}

std::string Names::claim(std::string_view text) {
  const std::string base = identifier(text);
  std::string name = base;
  for (int copy = 2; !taken_.insert(name).second; ++copy) name = fmt::format("{}_{}", base, copy);
  return name;
}

}  // namespace settle::emit_c
