// Numbers as binary files store them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "runtime/data/tensor.h"

namespace settle::data {

enum class Element { Bool, U8, I8, U16, I16, U32, I32, U64, I64, F16, BF16, F32, F64 };

struct Encoding {
  Element element = Element::U8;
  bool big_endian = false;
};

// The narrower real type that holds such elements exactly (64-bit integers only up to 2^53).
RealType exact_type(Element element);

// Throws DataError for a shape that is past the limits.
size_t stored_bytes(Element element, const Shape& shape);

// `bytes` has stored_bytes(...) bytes, with any alignment.
Tensor decode_elements(std::string_view bytes, Encoding encoding, const Shape& shape, RealType type);

// Fills a buffer and returns the bytes given, which are fewer than its size only at the end of a stream.
using ByteSource = std::function<size_t(char* buffer, size_t size)>;

// Memory grows with the bytes that arrive, so a header that lies about `size` costs nothing.
// Throws DataError, which names `what`, if the stream ends first.
std::string read_exactly(const ByteSource& source, size_t size, std::string_view what);

// Reads a whole array, which must end the stream. Reaching the end also makes a decompressor test its
// checksum.
std::string read_last_array(const ByteSource& source, Element element, const Shape& shape);

// An unsigned number of up to 8 bytes.
uint64_t decode_unsigned(std::string_view bytes, bool big_endian);

}  // namespace settle::data
