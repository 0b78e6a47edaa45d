// From text to a checked program.
#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <string>

#include "dsl/program.h"

namespace settle::dsl {

// What -D NAME=VALUE gives: for a `const`, the text of an expression of numbers, such as "64" or "2/3".
using Defines = std::map<std::string, std::string>;

// Both throw CompileError, with all the faults that they find.
std::shared_ptr<const Program> load_file(const std::filesystem::path& path, const Defines& defines = {});

// `name` stands for the text in messages, and `use "FILE"` looks beside it.
std::shared_ptr<const Program> load_text(std::string text, const std::string& name = "<text>",
                                         const Defines& defines = {});

}  // namespace settle::dsl
