// Builds one function of the loop IR, folding integer arithmetic and sharing equal values on the way.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "compiler/loops/ir.h"

namespace settle::loops {

// Parameters, constants and allocations may be made at any point, and are visible in the whole function.
class Builder {
 public:
  explicit Builder(std::string name);

  Value parameter(Type type, std::string name);
  Type type(Value value) const;
  // The value of an Integer or Bool constant.
  std::optional<int64_t> known(Value value) const;

  Value integer(int64_t value, int lanes = 1);
  Value boolean(bool value, int lanes = 1);
  Value real(double value, int lanes = 1);
  Value lane_numbers(int lanes);
  // Returns `value` itself if it has these lanes.
  Value splat(Value value, int lanes);

  // Any operation that neither touches memory nor directs control. Scalar operands are splat to the widest
  // lanes, except for addresses and the condition of a Select.
  Value emit(Op op, std::vector<Value> operands, int64_t integer = 0);
  Value add(Value a, Value b) { return emit(Op::Add, {a, b}); }
  Value subtract(Value a, Value b) { return emit(Op::Subtract, {a, b}); }
  Value multiply(Value a, Value b) { return emit(Op::Multiply, {a, b}); }
  Value min(Value a, Value b) { return emit(Op::Min, {a, b}); }
  // A Value is an int, so a number must be an int64_t to reach these two.
  Value add(Value a, int64_t b) { return add(a, integer(b)); }
  Value multiply(Value a, int64_t b) { return multiply(a, integer(b)); }

  Value load(Value pointer, Value offset, int lanes, Value count = -1);
  void store(Value value, Value pointer, Value offset, Value count = -1);
  Value gather(Value pointer, Value offsets);
  void prefetch(Value pointer, Value offset);
  Value allocate(int64_t reals);

  Value variable(Value initial, std::string name);
  Value get(Value variable);
  void set(Value variable, Value value);

  // `body` is called at most once. A loop that is known to run once leaves only its body, unless that leaves.
  void loop(Value begin, Value end, int64_t step, std::string name, const std::function<void(Value)>& body);
  void when(Value condition, const std::function<void()>& body);
  void leave();
  void call(int function, std::vector<Value> operands, std::string note);

  void note(Value value, std::string text);

  // Removes what is unused, and numbers the values in order.
  Function finish(std::string comment);

 private:
  // The operation, kind, lanes, operands, integer and the bits of the real.
  using Key = std::tuple<Op, Kind, int, std::vector<Value>, int64_t, uint64_t>;

  struct Block {
    std::vector<Instruction> instructions;
    std::vector<Key> shared;  // what to forget when the block ends
  };

  // A value as `base + constant`. A base of -1 stands for 0.
  struct Sum {
    Value base = -1;
    int64_t constant = 0;
  };

  struct Facts {
    Type type;
    Sum sum;
    std::string note;
  };

  Value new_value(Type type, std::string name = "");
  Value append(Block& block, Instruction instruction);
  Value share(Block& block, Instruction instruction);
  Value constant(Type type, int64_t integer, double real = 0);
  void broadcast(Op op, std::vector<Value>& operands);
  std::optional<Value> fold(Op op, Type result, const std::vector<Value>& operands);
  std::optional<Value> fold_integers(Op op, Type result, Value a, Value b);
  Value offset_by(Value base, int64_t amount);
  void add_count(std::vector<Value>& operands, Value count, int lanes) const;
  std::vector<Instruction> close_block();

  std::string name_;
  std::vector<Parameter> parameters_;
  std::vector<Value> parameter_values_;
  std::vector<Facts> values_;
  Block prologue_;
  std::vector<Block> open_blocks_;
  std::map<Key, Value> visible_;
};

}  // namespace settle::loops
