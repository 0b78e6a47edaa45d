#include "compiler/emit_c/source.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "compiler/emit_c/function.h"
#include "compiler/loops/print.h"
#include "compiler/loops/verify.h"

namespace settle::emit_c {
namespace {

using loops::Op;

// Compilers warn of a static function or table that nothing uses.
struct Reached {
  std::vector<bool> functions;
  std::vector<bool> constants;

  void add(const std::vector<loops::Instruction>& block) {
    for (const loops::Instruction& instruction : block) {
      if (instruction.op == Op::Call) functions[instruction.integer] = true;
      if (instruction.op == Op::ConstantAddress) constants[instruction.integer] = true;
      add(instruction.body);
    }
  }
};

Reached find_reached(const loops::Module& module) {
  Reached reached{std::vector<bool>(module.functions.size()), std::vector<bool>(module.constants.size())};
  for (const loops::Task& task : module.tasks) reached.functions[task.function] = true;
  for (size_t place = module.functions.size(); place-- > 0;) {
    if (reached.functions[place]) reached.add(module.functions[place].body);
  }
  return reached;
}

// It is not const, as the functions have one type for all pointers.
std::string define_constant(const std::string& name, const std::vector<double>& numbers, int real_bytes) {
  constexpr size_t kPerLine = 6;
  std::string text = fmt::format("static real {}[] = {{", name);
  for (size_t place = 0; place < numbers.size(); ++place) {
    text += (place % kPerLine == 0 ? "\n    " : " ") + real_literal(numbers[place], real_bytes) + ",";
  }
  return text + (numbers.empty() ? "0};\n" : "\n};\n");
}

std::string describe(const loops::ExternalArray& array) {
  constexpr std::array kRoles = {"PARAMETER", "INPUT", "TABLE", "SETTING", "STATE", "OUTPUT"};
  const std::string shape =
      array.shape.empty() ? "NULL" : fmt::format("(const int64_t[]){{{}}}", fmt::join(array.shape, ", "));
  return fmt::format("{}, {}, {}, SETTLE_{}, {:d}, {:d}", string_literal(array.name), shape,
                     array.shape.size(), kRoles.at(array.role), array.per_sample, array.written);
}

std::string describe(const loops::Task& task, const FileScope& file) {
  const char* part = task.part == SETTLE_PREPARE ? "PREPARE" : task.part == SETTLE_RELAX ? "RELAX" : "REDUCE";
  return fmt::format("{}, {}, SETTLE_{}, {}", file.functions[task.function], task.items, part, task.stage);
}

std::string table(std::string_view type, std::string_view columns, const std::vector<std::string>& rows) {
  if (rows.empty()) return "NULL";
  return fmt::format("(const {}[]){{ /* {} */\n        {{{}}},\n    }}", type, columns,
                     fmt::join(rows, "},\n        {"));
}

std::string define_descriptor(const std::string& symbol, const FileScope& file) {
  const loops::Module& module = file.module;
  std::vector<std::string> arrays(module.arrays.size());
  std::transform(module.arrays.begin(), module.arrays.end(), arrays.begin(),
                 [](const auto& array) { return describe(array); });
  std::vector<std::string> tasks(module.tasks.size());
  std::transform(module.tasks.begin(), module.tasks.end(), tasks.begin(),
                 [&](const auto& task) { return describe(task, file); });
  return fmt::format(R"(const settle_kernel {} = {{
    .abi_version = {},
    .real_bytes = sizeof(real),
    .array_count = {},
    .task_count = {},
    .arrays = {},
    .tasks = {},
    .row_multiple = {},
    .tile_rows = {},
    .shared_bytes = {},
    .row_bytes = {},
    .scratch_bytes = {},
}};
)",
                     symbol, SETTLE_ABI_VERSION, arrays.size(), tasks.size(),
                     table("settle_array", "name, shape, rank, role, per sample, written", arrays),
                     table("settle_task", "function, items, part, stage", tasks), module.row_multiple,
                     module.tile_rows, module.shared_bytes, module.row_bytes, module.scratch_bytes);
}

}  // namespace

std::string source(const loops::Module& module, const std::string& name, const std::string& preface) {
  loops::verify(module);
  FileScope file{module};
  Helpers::reserve_names(file.names);
  const std::string symbol = file.names.claim(name);
  const Reached reached = find_reached(module);

  std::string definitions;
  for (size_t place = 0; place < module.constants.size(); ++place) {
    file.constants.push_back(file.names.claim(fmt::format("constant_{}", place)));
    if (reached.constants[place])
      definitions +=
          "\n" + define_constant(file.constants[place], module.constants[place], module.real_bytes);
  }
  int64_t instructions = 0;
  for (int place = 0; place < std::ssize(module.functions); ++place) {
    // The prefix keeps it from the names in libm.
    file.functions.push_back(file.names.claim(symbol + "_" + module.functions[place].name));
    if (!reached.functions[place]) continue;
    const bool is_task = std::any_of(module.tasks.begin(), module.tasks.end(),
                                     [&](const loops::Task& task) { return task.function == place; });
    definitions += "\n" + define_function(place, is_task, file);
    instructions += loops::instruction_count(module.functions[place]);
  }

  const std::string helpers = file.helpers.definitions(module.real_bytes);
  return fmt::format(
      R"({}{}#include <math.h>
#include <stdbool.h>

#include "settle_runtime.h"

typedef {} real;
{}{}
{})",
      preface.empty() ? "" : comment(preface),
      comment(fmt::format("Generated by Settle, from {} loop instructions. Pass &{} to settle_run. Do not "
                          "compile with -ffast-math, which removes the tests for NaN.",
                          instructions, symbol)),
      module.real_bytes == 4 ? "float" : "double", helpers.empty() ? "" : "\n" + helpers, definitions,
      define_descriptor(symbol, file));
}

}  // namespace settle::emit_c
