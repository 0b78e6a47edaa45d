// The small C functions that stand for operations which C lacks.
#pragma once

#include <set>
#include <string>
#include <string_view>

#include "compiler/emit_c/text.h"

namespace settle::emit_c {

// Defines only those that are called, since compilers warn of the others.
class Helpers {
 public:
  // Keeps their names from other uses.
  static void reserve_names(Names& names);

  // Returns the name, to be called.
  std::string use(std::string_view name);
  std::string definitions(int real_bytes) const;

 private:
  std::set<std::string_view> used_;
};

}  // namespace settle::emit_c
