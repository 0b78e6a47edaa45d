// Pieces of error messages.
#pragma once

#include <fmt/core.h>

#include <new>
#include <string>
#include <string_view>
#include <utility>

#include "runtime/data/error.h"

namespace settle::data {

template <typename... Args>
[[noreturn]] void fail(fmt::format_string<Args...> format, Args&&... args) {
  throw DataError(fmt::format(format, std::forward<Args>(args)...));
}

// Text from a file, made fit to show: quoted, escaped and cut short.
std::string excerpt(std::string_view text);

// Runs `work`, and puts `place` before the message of any failure.
template <typename Work>
auto within(std::string_view place, const Work& work) {
  try {
    return work();
  } catch (const DataError& error) {
    fail("{}: {}", place, error.what());
  } catch (const std::bad_alloc&) {
    fail("{}: out of memory", place);
  }
}

}  // namespace settle::data
