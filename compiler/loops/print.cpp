#include "compiler/loops/print.h"

#include <fmt/format.h>

#include <array>
#include <bit>
#include <iterator>

#include "compiler/loops/ops.h"

namespace settle::loops {
namespace {

std::string print(Type type) {
  return type.lanes == 1 ? std::string(name_of(type.kind))
                         : fmt::format("{}x{}", name_of(type.kind), type.lanes);
}

class FunctionPrinter {
 public:
  // Without a module, a callee is known only by its number.
  FunctionPrinter(const Function& function, const Module* module) : function_(function), module_(module) {
    for (Value value = 0; value < function.value_count; ++value) names_.push_back(fmt::format("%{}", value));
  }

  std::string run() {
    if (!function_.comment.empty()) text_ += fmt::format("# {}\n", function_.comment);
    std::vector<std::string> parameters;
    for (const Parameter& parameter : function_.parameters) {
      const auto value = static_cast<Value>(parameters.size());
      names_.at(value) += parameter.name.empty() ? "" : "." + parameter.name;
      parameters.push_back(fmt::format("{}: {}", names_[value], print(parameter.type)));
    }
    text_ += fmt::format("function {}({})", function_.name, fmt::join(parameters, ", "));
    print_block(function_.body, 0);
    return text_;
  }

 private:
  void print_block(const std::vector<Instruction>& block, int indent) {
    text_ += " {\n";
    for (const Instruction& instruction : block) print_instruction(instruction, indent + 2);
    text_ += fmt::format("{:{}}}}\n", "", indent);
  }

  // A constant is written where it is used.
  void name_constant(const Instruction& constant) {
    std::string& name = names_.at(constant.result);
    name = constant.type.kind == Kind::Real   ? fmt::format("{:#}", constant.real)
           : constant.type.kind == Kind::Bool ? fmt::format("{}", constant.integer != 0)
                                              : fmt::format("{}", constant.integer);
  }

  void print_instruction(const Instruction& instruction, int indent) {
    if (instruction.op == Op::Constant) return name_constant(instruction);
    text_.append(indent, ' ');
    const bool is_named = instruction.op == Op::For || instruction.op == Op::Variable;
    if (is_named && !instruction.note.empty()) names_.at(instruction.result) += "." + instruction.note;
    text_ += describe(instruction);
    if (instruction.op == Op::For || instruction.op == Op::If) return print_block(instruction.body, indent);
    text_ += is_named || instruction.note.empty() ? "\n" : fmt::format("  # {}\n", instruction.note);
  }

  std::string describe(const Instruction& instruction) const {
    std::vector<std::string> operands;
    operands.reserve(instruction.operands.size());
    for (const Value operand : instruction.operands) operands.push_back(name(operand));
    if (instruction.op == Op::For) {
      return fmt::format("for {} in {} step {}", name(instruction.result), fmt::join(operands, " .. "),
                         instruction.integer);
    }
    std::string text;
    if (instruction.result >= 0)
      text = fmt::format("{}: {} = ", name(instruction.result), print(instruction.type));
    text += name_of(instruction.op);
    if (instruction.op == Op::Call && module_ != nullptr) {
      text += fmt::format("[{}]", module_->functions.at(instruction.integer).name);
    } else if (takes_integer(instruction.op)) {
      text += fmt::format("[{}]", instruction.integer);
    }
    return operands.empty() ? text : fmt::format("{} {}", text, fmt::join(operands, ", "));
  }

  // The verifier prints functions that are broken.
  std::string name(Value value) const {
    return value >= 0 && value < function_.value_count ? names_[value] : "%undefined";
  }

  const Function& function_;
  const Module* module_;
  std::vector<std::string> names_;
  std::string text_;
};

std::string print(const ExternalArray& array) {
  constexpr std::array kRoles = {"parameter", "input", "table", "setting", "state", "output"};
  return fmt::format("{} {}[{}]{}{}", kRoles.at(array.role), array.name, fmt::join(array.shape, ", "),
                     array.per_sample ? ", for each sample" : "", array.written ? ", written" : "");
}

std::string print(const Task& task, const Module& module) {
  const char* part = task.part == SETTLE_PREPARE ? "prepare" : task.part == SETTLE_RELAX ? "relax" : "reduce";
  return fmt::format("stage {} ({}): {} on {}", task.stage, part, module.functions.at(task.function).name,
                     task.items == 0 ? "tiles of samples" : fmt::format("{} items", task.items));
}

// Seven bits a byte, since most numbers are small.
void add_to_key(std::string& key, uint64_t number) {
  constexpr uint64_t kMore = 0x80;
  for (; number >= kMore; number /= kMore) key += static_cast<char>(number % kMore + kMore);
  key += static_cast<char>(number);
}

void add_to_key(std::string& key, Type type) {
  add_to_key(key, static_cast<uint64_t>(type.kind));
  add_to_key(key, type.lanes);
}

void add_to_key(std::string& key, const std::vector<Instruction>& block) {
  add_to_key(key, block.size());
  for (const Instruction& instruction : block) {
    add_to_key(key, static_cast<uint64_t>(instruction.op));
    add_to_key(key, instruction.type);
    add_to_key(key, instruction.result + 1);
    add_to_key(key, instruction.operands.size());
    for (const Value operand : instruction.operands) add_to_key(key, operand);
    add_to_key(key, instruction.integer);
    add_to_key(key, std::bit_cast<uint64_t>(instruction.real));
    add_to_key(key, instruction.body);
  }
}

int64_t count_instructions(const std::vector<Instruction>& block) {
  int64_t count = std::ssize(block);
  for (const Instruction& instruction : block) count += count_instructions(instruction.body);
  return count;
}

}  // namespace

std::string print(const Function& function) { return FunctionPrinter(function, nullptr).run(); }

std::string print(const Module& module) {
  int64_t instructions = 0;
  for (const Function& function : module.functions) instructions += instruction_count(function);
  std::string text = fmt::format("# {} functions, {} instructions, f{}\n", module.functions.size(),
                                 instructions, module.real_bytes * 8);
  text +=
      fmt::format("# tiles of up to {} samples, in multiples of {}\n", module.tile_rows, module.row_multiple);
  text += fmt::format("# workspace: {} bytes, {} for each sample and {} for each thread\n",
                      module.shared_bytes, module.row_bytes, module.scratch_bytes);
  for (size_t place = 0; place < module.arrays.size(); ++place) {
    text += fmt::format("array {}: {}\n", place, print(module.arrays[place]));
  }
  for (size_t place = 0; place < module.constants.size(); ++place) {
    text += fmt::format("constant {}: {}\n", place, fmt::join(module.constants[place], ", "));
  }
  for (const Task& task : module.tasks) text += print(task, module) + "\n";
  for (const Function& function : module.functions) text += "\n" + FunctionPrinter(function, &module).run();
  return text;
}

std::string structure_key(const Function& function) {
  std::string key;
  add_to_key(key, function.parameters.size());
  for (const Parameter& parameter : function.parameters) add_to_key(key, parameter.type);
  add_to_key(key, function.body);
  return key;
}

std::string structure_key(const Module& module) {
  std::string key =
      fmt::format("{} {} {} {} {} {}\n", module.real_bytes, module.row_multiple, module.tile_rows,
                  module.shared_bytes, module.row_bytes, module.scratch_bytes);
  for (const ExternalArray& array : module.arrays)
    key += fmt::format("a{} {}\n", array.name.size(), print(array));
  for (const auto& constant : module.constants) key += fmt::format("c{}\n", fmt::join(constant, " "));
  for (const Task& task : module.tasks) {
    key += fmt::format("t{} {} {} {}\n", task.function, task.items, static_cast<int>(task.part), task.stage);
  }
  for (const Function& function : module.functions) key += "f" + structure_key(function);
  return key;
}

int64_t instruction_count(const Function& function) { return count_instructions(function.body); }

}  // namespace settle::loops
