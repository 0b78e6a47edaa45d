#include "runtime/data/formats/elements.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "runtime/data/limits.h"
#include "runtime/data/messages.h"

namespace settle::data {
namespace {

static_assert(std::endian::native == std::endian::little);

struct Boolean {
  uint8_t byte;
  explicit operator double() const { return byte != 0 ? 1 : 0; }
};

struct BrainFloat {
  uint16_t bits;
  explicit operator double() const { return std::bit_cast<float>(uint32_t{bits} << 16); }
};

// IEEE binary16: a sign, 5 bits of exponent and 10 of fraction.
struct Half {
  uint16_t bits;
  explicit operator double() const {
    const int exponent = (bits >> 10) & 0x1f;
    const int fraction = bits & 0x3ff;
    const double sign = (bits & 0x8000) != 0 ? -1 : 1;
    if (exponent == 0) return sign * std::ldexp(fraction, -24);
    if (exponent < 0x1f) return sign * std::ldexp(0x400 + fraction, exponent - 25);
    return fraction == 0 ? sign * HUGE_VAL : std::numeric_limits<double>::quiet_NaN();
  }
};

// Calls `visitor` with a value of the type that stores `element`.
template <typename Visitor>
auto visit_stored_type(Element element, const Visitor& visitor) {
  switch (element) {
    case Element::Bool: return visitor(Boolean{});
    case Element::U8: return visitor(uint8_t{});
    case Element::I8: return visitor(int8_t{});
    case Element::U16: return visitor(uint16_t{});
    case Element::I16: return visitor(int16_t{});
    case Element::U32: return visitor(uint32_t{});
    case Element::I32: return visitor(int32_t{});
    case Element::U64: return visitor(uint64_t{});
    case Element::I64: return visitor(int64_t{});
    case Element::F16: return visitor(Half{});
    case Element::BF16: return visitor(BrainFloat{});
    case Element::F32: return visitor(float{});
    case Element::F64: break;
  }
  return visitor(double{});
}

size_t width_of(Element element) {
  return visit_stored_type(element, [](auto stored) { return sizeof stored; });
}

template <typename Stored, typename Real>
void decode_into(std::span<Real> values, std::span<const char> bytes, bool big_endian) {
  for (Real& value : values) {
    std::array<char, sizeof(Stored)> raw;
    std::memcpy(raw.data(), bytes.data(), raw.size());
    bytes = bytes.subspan(raw.size());
    if (big_endian) std::reverse(raw.begin(), raw.end());
    value = static_cast<Real>(static_cast<double>(std::bit_cast<Stored>(raw)));
  }
}

template <typename Visitor>
auto visit_elements(const Tensor& tensor, const Visitor& visitor) {
  void* elements = tensor.storage().get();
  return tensor.type() == RealType::F32 ? visitor(std::span(static_cast<float*>(elements), tensor.size()))
                                        : visitor(std::span(static_cast<double*>(elements), tensor.size()));
}

}  // namespace

RealType exact_type(Element element) {
  return element == Element::F32 || width_of(element) <= 2 ? RealType::F32 : RealType::F64;
}

size_t stored_bytes(Element element, const Shape& shape) {
  if (shape.size() > kMaxRank) fail("the array has {} axes, and the limit is {}", shape.size(), kMaxRank);
  return element_count(shape) * width_of(element);
}

Tensor decode_elements(std::string_view bytes, Encoding encoding, const Shape& shape, RealType type) {
  Tensor result(shape, type);
  visit_stored_type(encoding.element, [&](auto stored) {
    visit_elements(result,
                   [&](auto values) { decode_into<decltype(stored)>(values, bytes, encoding.big_endian); });
  });
  return result;
}

std::string read_exactly(const ByteSource& source, size_t size, std::string_view what) {
  constexpr size_t kFirstChunk = size_t{1} << 16;
  constexpr size_t kGrowth = 8;  // large, as each step copies what has been read
  std::string bytes;
  while (bytes.size() < size) {
    const size_t before = bytes.size();
    bytes.resize(std::min(size, std::max(kFirstChunk, kGrowth * before)));
    const size_t total = before + source(bytes.data() + before, bytes.size() - before);
    if (total < bytes.size()) fail("the file is cut short: {} needs {} bytes, and has {}", what, size, total);
  }
  return bytes;
}

std::string read_last_array(const ByteSource& source, Element element, const Shape& shape) {
  const size_t size = stored_bytes(element, shape);
  const std::string what = "an array of shape " + format_shape(shape);
  within("the header gives " + what,
         [&] { require_memory(static_cast<double>(size + element_count(shape) * sizeof(float))); });
  std::string bytes = read_exactly(source, size, what);
  char extra = 0;
  if (source(&extra, 1) != 0) fail("the header gives {}, but more bytes follow it", what);
  return bytes;
}

uint64_t decode_unsigned(std::string_view bytes, bool big_endian) {
  uint64_t value = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    value = value << 8 | static_cast<uint8_t>(bytes[big_endian ? i : bytes.size() - 1 - i]);
  }
  return value;
}

}  // namespace settle::data
