// From the text of one file to statements. After a fault it goes on at the next statement.
#pragma once

#include <functional>

#include "dsl/faults.h"
#include "dsl/parse/syntax.h"

namespace settle::dsl {

// `use NAME`, or `use "PATH"`.
struct Use {
  syntax::Word name;
  bool is_path = false;
};

// Adds the file's statements to `tree`. Calls `on_use` at each `use`, which may add to `sources` and `tree`.
void parse_file(const Sources& sources, int file, syntax::Tree& tree, Faults& faults,
                const std::function<void(const Use&)>& on_use);

// For a source that is one expression. Nothing if it has a fault.
std::optional<syntax::Node> parse_value(const Sources& sources, int file, Faults& faults);

}  // namespace settle::dsl
