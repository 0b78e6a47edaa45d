// The standard library: the files of dsl/std, which the build embeds.
#pragma once

#include <span>
#include <string_view>

namespace settle::dsl {

struct LibraryFile {
  std::string_view name;  // as in `use NAME`
  std::string_view text;
};

std::span<const LibraryFile> standard_library();

}  // namespace settle::dsl
