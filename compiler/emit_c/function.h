// One scalar function of the loop IR as C.
#pragma once

#include <string>
#include <vector>

#include "compiler/emit_c/helpers.h"
#include "compiler/loops/ir.h"

namespace settle::emit_c {

// What the functions of one file share.
struct FileScope {
  const loops::Module& module;
  Names names;
  std::vector<std::string> functions;
  std::vector<std::string> constants;
  Helpers helpers;
};

// A task gets the signature of settle_task_function.
std::string define_function(int place, bool is_task, FileScope& file);

}  // namespace settle::emit_c
