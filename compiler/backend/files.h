// Writing files safely.
#pragma once

#include <string>
#include <string_view>
#include <system_error>

namespace settle::backend {

enum class Readers { Owner, Anyone };

// A reader sees the old file or the whole new one. The draft's name is `path` with a random ending.
std::error_code write_atomically(const std::string& path, std::string_view bytes, Readers readers);

}  // namespace settle::backend
