#include "compiler/loops/builder.h"

#include <algorithm>
#include <bit>
#include <stdexcept>
#include <utility>

#include "compiler/loops/ops.h"

namespace settle::loops {
namespace {

std::optional<int64_t> evaluate(Op op, int64_t a, int64_t b) {
  switch (op) {
    case Op::Add: return a + b;
    case Op::Subtract: return a - b;
    case Op::Multiply: return a * b;
    // Out of range, these two may still stand in a branch that is never taken.
    case Op::Divide: return b > 0 ? a / b : 0;
    case Op::Remainder: return b > 0 ? a % b : 0;
    case Op::Min:
    case Op::And: return std::min(a, b);
    case Op::Max:
    case Op::Or: return std::max(a, b);
    case Op::Less: return a < b;
    case Op::LessEqual: return a <= b;
    case Op::Equal: return a == b;
    case Op::NotEqual: return a != b;
    default: return std::nullopt;
  }
}

// Whether a Break in `block` would leave the loop around it.
bool leaves(const std::vector<Instruction>& block) {
  return std::any_of(block.begin(), block.end(), [](const Instruction& instruction) {
    return instruction.op == Op::Break || (instruction.op == Op::If && leaves(instruction.body));
  });
}

// Uses follow definitions, so one backward sweep finds all that is needed.
void remove_unused(std::vector<Instruction>& block, std::vector<bool>& used) {
  std::vector<Instruction> kept;
  while (!block.empty()) {
    Instruction instruction = std::move(block.back());
    block.pop_back();
    remove_unused(instruction.body, used);
    const bool is_empty = (instruction.op == Op::For || instruction.op == Op::If) && instruction.body.empty();
    if (has_effect(instruction.op) ? is_empty : !used[instruction.result]) continue;
    for (const Value operand : instruction.operands) used[operand] = true;
    kept.push_back(std::move(instruction));
  }
  block.assign(std::make_move_iterator(kept.rbegin()), std::make_move_iterator(kept.rend()));
}

void for_each_instruction(std::vector<Instruction>& block, const std::function<void(Instruction&)>& visit) {
  for (Instruction& instruction : block) {
    visit(instruction);
    for_each_instruction(instruction.body, visit);
  }
}

template <class Item>
void move_to_end(std::vector<Item>& from, std::vector<Item>& to) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

}  // namespace

Builder::Builder(std::string name) : name_(std::move(name)), open_blocks_(1) {}

Value Builder::new_value(Type type, std::string name) {
  const auto value = static_cast<Value>(values_.size());
  values_.push_back({type, {.base = value}, std::move(name)});
  return value;
}

Value Builder::append(Block& block, Instruction instruction) {
  if (instruction.type.kind != Kind::None) instruction.result = new_value(instruction.type);
  block.instructions.push_back(std::move(instruction));
  return block.instructions.back().result;
}

Value Builder::share(Block& block, Instruction instruction) {
  Key key{instruction.op,       instruction.type.kind, instruction.type.lanes,
          instruction.operands, instruction.integer,   std::bit_cast<uint64_t>(instruction.real)};
  const auto [entry, is_new] = visible_.try_emplace(key);
  if (is_new) {
    entry->second = append(block, std::move(instruction));
    block.shared.push_back(std::move(key));
  }
  return entry->second;
}

Value Builder::parameter(Type type, std::string name) {
  parameters_.push_back({type, std::move(name)});
  return parameter_values_.emplace_back(new_value(type));
}

Type Builder::type(Value value) const {
  if (value < 0 || std::cmp_greater_equal(value, values_.size())) {
    throw std::logic_error("loop IR: " + name_ + " has no value " + std::to_string(value));
  }
  return values_[value].type;
}

std::optional<int64_t> Builder::known(Value value) const {
  if (value < 0 || values_.at(value).sum.base >= 0) return std::nullopt;
  return values_[value].sum.constant;
}

Value Builder::constant(Type type, int64_t integer, double real) {
  const Value value = share(prologue_, {.op = Op::Constant, .type = type, .integer = integer, .real = real});
  if (type.kind != Kind::Real) values_[value].sum = {.constant = integer};
  return value;
}

Value Builder::integer(int64_t value, int lanes) { return constant({Kind::Integer, lanes}, value); }
Value Builder::boolean(bool value, int lanes) { return constant({Kind::Bool, lanes}, value ? 1 : 0); }
Value Builder::real(double value, int lanes) { return constant({Kind::Real, lanes}, 0, value); }

Value Builder::lane_numbers(int lanes) {
  return lanes == 1 ? integer(0) : share(prologue_, {.op = Op::Lanes, .type = {Kind::Integer, lanes}});
}

Value Builder::splat(Value value, int lanes) {
  if (type(value).lanes == lanes) return value;
  const Type wide{type(value).kind, lanes};
  if (const auto number = known(value)) return constant(wide, *number);
  return share(open_blocks_.back(), {.op = Op::Splat, .type = wide, .operands = {value}});
}

void Builder::broadcast(Op op, std::vector<Value>& operands) {
  if (op == Op::Advance) return;
  int lanes = 1;
  for (const Value operand : operands) lanes = std::max(lanes, type(operand).lanes);
  for (size_t place = op == Op::Select ? 1 : 0; place < operands.size(); ++place) {
    if (type(operands[place]).lanes == 1) operands[place] = splat(operands[place], lanes);
  }
}

Value Builder::emit(Op op, std::vector<Value> operands, int64_t integer) {
  broadcast(op, operands);
  std::vector<Type> types;
  types.reserve(operands.size());
  for (const Value operand : operands) types.push_back(type(operand));
  const Type result = result_type(op, types);
  if (const auto folded = fold(op, result, operands)) return *folded;
  return share(open_blocks_.back(),
               {.op = op, .type = result, .operands = std::move(operands), .integer = integer});
}

// Reals are left alone: x + 0 and x * 0 would lose the sign of a zero, or a NaN.
std::optional<Value> Builder::fold(Op op, Type result, const std::vector<Value>& operands) {
  if (operands.empty()) return std::nullopt;
  const Value a = operands[0];
  const std::optional<int64_t> number = known(a);
  switch (op) {
    case Op::Select:
      if (number || operands[1] == operands[2]) return operands[number == 0 ? 2 : 1];
      return std::nullopt;
    case Op::Not: return number ? std::optional(boolean(*number == 0, result.lanes)) : std::nullopt;
    case Op::ToReal:
      return number ? std::optional(real(static_cast<double>(*number), result.lanes)) : std::nullopt;
    case Op::SumLanes:
    case Op::MaxLanes: return type(a).lanes == 1 ? std::optional(a) : std::nullopt;
    case Op::Advance: return known(operands[1]) == 0 ? std::optional(a) : std::nullopt;
    default:
      if (operands.size() != 2 || type(a).kind == Kind::Real) return std::nullopt;
      return fold_integers(op, result, a, operands[1]);
  }
}

// Constant terms move outwards, so that nearby addresses share a base.
std::optional<Value> Builder::fold_integers(Op op, Type result, Value a, Value b) {
  if (known(a) && known(b)) {
    if (const auto number = evaluate(op, *known(a), *known(b))) return constant(result, *number);
  }
  if (known(a) && (op == Op::Add || op == Op::Multiply || op == Op::And || op == Op::Or)) std::swap(a, b);
  const Sum left = values_[a].sum;
  const Sum right = values_[b].sum;
  const std::optional<int64_t> number = known(b);
  switch (op) {
    case Op::Add:
    case Op::Subtract: {
      const int64_t amount = *evaluate(op, left.constant, right.constant);
      if (op == Op::Subtract && left.base == right.base) return constant(result, amount);
      if (number) return offset_by(left.base, amount);
      if (left.base < 0 || (left.constant == 0 && right.constant == 0)) break;
      return offset_by(emit(op, {left.base, right.base}), amount);
    }
    case Op::Multiply:
      if (number == 0) return b;
      if (number == 1) return a;
      if (number && left.constant != 0) return offset_by(multiply(left.base, b), left.constant * *number);
      break;
    case Op::Divide: return number == 1 ? std::optional(a) : std::nullopt;
    case Op::Remainder: return number == 1 ? std::optional(constant(result, 0)) : std::nullopt;
    case Op::And:
    case Op::Or:
      if (number) return (*number != 0) == (op == Op::And) ? a : b;
      break;
    case Op::Min:
    case Op::Max:
      if (left.base == right.base) return (left.constant < right.constant) == (op == Op::Min) ? a : b;
      break;
    default: break;
  }
  return std::nullopt;
}

Value Builder::offset_by(Value base, int64_t amount) {
  if (amount == 0) return base;
  const Type result = type(base);
  const Value addend = constant(result, amount);
  const Value sum = share(open_blocks_.back(), {.op = Op::Add, .type = result, .operands = {base, addend}});
  values_[sum].sum = {base, amount};
  return sum;
}

void Builder::add_count(std::vector<Value>& operands, Value count, int lanes) const {
  if (count >= 0 && known(count).value_or(0) < lanes) operands.push_back(count);
}

Value Builder::load(Value pointer, Value offset, int lanes, Value count) {
  if (known(count).value_or(1) <= 0) return real(0, lanes);
  Instruction load{.op = Op::Load, .type = {Kind::Real, lanes}, .operands = {pointer, offset}};
  add_count(load.operands, count, lanes);
  return append(open_blocks_.back(), std::move(load));
}

void Builder::store(Value value, Value pointer, Value offset, Value count) {
  if (known(count).value_or(1) <= 0) return;
  Instruction store{.op = Op::Store, .operands = {value, pointer, offset}};
  add_count(store.operands, count, type(value).lanes);
  append(open_blocks_.back(), std::move(store));
}

Value Builder::gather(Value pointer, Value offsets) {
  const int lanes = type(offsets).lanes;
  if (lanes == 1) return load(pointer, offsets, 1);
  return append(open_blocks_.back(),
                {.op = Op::Gather, .type = {Kind::Real, lanes}, .operands = {pointer, offsets}});
}

void Builder::prefetch(Value pointer, Value offset) {
  append(open_blocks_.back(), {.op = Op::Prefetch, .operands = {pointer, offset}});
}

Value Builder::allocate(int64_t reals) {
  return append(prologue_, {.op = Op::Allocate, .type = {Kind::Pointer}, .integer = reals});
}

Value Builder::variable(Value initial, std::string name) {
  const Value variable =
      append(open_blocks_.back(), {.op = Op::Variable, .type = type(initial), .operands = {initial}});
  note(variable, std::move(name));
  return variable;
}

Value Builder::get(Value variable) {
  return append(open_blocks_.back(), {.op = Op::Get, .type = type(variable), .operands = {variable}});
}

void Builder::set(Value variable, Value value) {
  const Value wide = splat(value, type(variable).lanes);
  append(open_blocks_.back(), {.op = Op::Set, .operands = {variable, wide}});
}

std::vector<Instruction> Builder::close_block() {
  Block block = std::move(open_blocks_.back());
  open_blocks_.pop_back();
  for (const Key& key : block.shared) visible_.erase(key);
  // A Break under a condition that turned out to be known may have dead code after it.
  const auto exit = std::find_if(block.instructions.begin(), block.instructions.end(),
                                 [](const Instruction& instruction) { return instruction.op == Op::Break; });
  if (exit != block.instructions.end()) block.instructions.erase(exit + 1, block.instructions.end());
  return std::move(block.instructions);
}

void Builder::loop(Value begin, Value end, int64_t step, std::string name,
                   const std::function<void(Value)>& body) {
  const Sum first = values_.at(begin).sum;
  const Sum last = values_.at(end).sum;
  const bool is_counted = first.base == last.base;
  if (is_counted && last.constant <= first.constant) return;
  const bool runs_once = is_counted && last.constant - first.constant <= step;
  const Value index = new_value({Kind::Integer}, std::move(name));
  open_blocks_.emplace_back();
  body(runs_once ? begin : index);
  if (runs_once && !leaves(open_blocks_.back().instructions)) {
    Block block = std::move(open_blocks_.back());
    open_blocks_.pop_back();
    move_to_end(block.instructions, open_blocks_.back().instructions);
    move_to_end(block.shared, open_blocks_.back().shared);
    return;
  }
  Instruction loop{.op = Op::For, .type = {Kind::Integer}, .result = index, .operands = {begin, end}};
  loop.integer = step;
  loop.body = close_block();
  open_blocks_.back().instructions.push_back(std::move(loop));
}

void Builder::when(Value condition, const std::function<void()>& body) {
  if (const auto holds = known(condition)) {
    if (*holds != 0) body();
    return;
  }
  open_blocks_.emplace_back();
  body();
  Instruction branch{.op = Op::If, .operands = {condition}, .body = close_block()};
  append(open_blocks_.back(), std::move(branch));
}

void Builder::leave() { append(open_blocks_.back(), {.op = Op::Break}); }

void Builder::call(int function, std::vector<Value> operands, std::string note) {
  append(open_blocks_.back(),
         {.op = Op::Call, .operands = std::move(operands), .integer = function, .note = std::move(note)});
}

void Builder::note(Value value, std::string text) { values_.at(value).note = std::move(text); }

Function Builder::finish(std::string comment) {
  Function function{name_, std::move(comment), std::move(parameters_), std::move(prologue_.instructions)};
  move_to_end(open_blocks_.front().instructions, function.body);
  std::vector<bool> used(values_.size());
  remove_unused(function.body, used);

  std::vector<Value> numbers(values_.size(), -1);
  for (const Value parameter : parameter_values_) numbers[parameter] = function.value_count++;
  for_each_instruction(function.body, [&](Instruction& instruction) {
    for (Value& operand : instruction.operands) operand = numbers[operand];
    if (instruction.result < 0) return;
    instruction.note = values_[instruction.result].note;
    numbers[instruction.result] = function.value_count;
    instruction.result = function.value_count++;
  });
  return function;
}

}  // namespace settle::loops
