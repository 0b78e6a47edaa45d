#include "compiler/emit_c/helpers.h"

#include <algorithm>
#include <array>
#include <stdexcept>

namespace settle::emit_c {
namespace {

struct Helper {
  std::string_view name;
  std::string_view definition;  // `$` stands for the suffix of libm's functions on reals
};

constexpr std::array kHelpers = std::to_array<Helper>({
    {"min_index", "static inline int64_t min_index(int64_t a, int64_t b) { return a < b ? a : b; }\n"},
    {"max_index", "static inline int64_t max_index(int64_t a, int64_t b) { return a > b ? a : b; }\n"},
    {"lowest_bit",
     "static inline int64_t lowest_bit(int64_t a) { return a % 2 ? 0 : 1 + lowest_bit(a / 2); }\n"},
    {"drop_lowest_bit", "static inline int64_t drop_lowest_bit(int64_t a) { return a & (a - 1); }\n"},
    {"minimum", "static inline real minimum(real a, real b) { return a < b || isnan(a) ? a : b; }\n"},
    {"maximum", "static inline real maximum(real a, real b) { return a > b || isnan(a) ? a : b; }\n"},
    {"relu", "static inline real relu(real x) { return x < 0 ? 0 : x; }\n"},
    {"sigmoid", "static inline real sigmoid(real x) { return 1 / (1 + exp$(-x)); }\n"},
    {"softplus",
     "static inline real softplus(real x) { return (x < 0 ? 0 : x) + log1p$(exp$(-fabs$(x))); }\n"},
    {"inverse_root", R"(static inline real inverse_root(real x, int64_t degree) {
  return x < 0 ? NAN : (real)pow(fabs(x), -1.0 / (double)degree);
}
)"},
    {"pack_pair", R"(/* Rounds two numbers to bf16, with ties to even, and keeps both in the bits of one. */
static inline real pack_pair(real low, real high) {
  union { real number; uint32_t bits; } x[2] = {{low}, {high}};
  for (int k = 0; k < 2; ++k) {
    x[k].bits = isnan(x[k].number) ? 0x7FC0 : (x[k].bits + 0x7FFF + (x[k].bits >> 16 & 1)) >> 16;
  }
  x[0].bits |= x[1].bits << 16;
  return x[0].number;
}
)"},
    {"dot_pair_add", R"(static inline real dot_pair_add(real a, real b, real sum) {
  union { real number; uint32_t bits; } x[4] = {{a}, {b}, {a}, {b}};
  for (int k = 0; k < 4; ++k) x[k].bits = k < 2 ? x[k].bits & 0xFFFF0000 : x[k].bits << 16;
  return sum + x[0].number * x[1].number + x[2].number * x[3].number;
}
)"},
});

}  // namespace

void Helpers::reserve_names(Names& names) {
  for (const Helper& helper : kHelpers) names.claim(helper.name);
}

std::string Helpers::use(std::string_view name) {
  const auto* helper =
      std::find_if(kHelpers.begin(), kHelpers.end(), [&](const Helper& each) { return each.name == name; });
  if (helper == kHelpers.end()) throw std::logic_error("C output: no helper " + std::string(name));
  used_.insert(helper->name);
  return std::string(name);
}

std::string Helpers::definitions(int real_bytes) const {
  std::string text;
  for (const Helper& helper : kHelpers) {
    if (!used_.contains(helper.name)) continue;
    for (const char c : helper.definition) {
      if (c != '$' || real_bytes == 4) text += c == '$' ? 'f' : c;
    }
  }
  return text;
}

}  // namespace settle::emit_c
