// The loop IR's builder, printer and verifier.
#include <doctest/doctest.h>

#include "compiler/emit_c/source.h"
#include "compiler/loops/print.h"
#include "compiler/loops/verify.h"
#include "tests/backend/harness.h"

namespace settle::testing {
namespace {

using loops::Kind;

loops::Function sum_rows(const std::string& index_name, int64_t columns) {
  Builder code("sum_rows");
  const Value matrix = code.parameter({Kind::Pointer}, "matrix");
  const Value sum = code.variable(code.real(0, 4), "sum");
  const Value rows = code.parameter({Kind::Integer}, "rows");
  code.loop(code.integer(0), rows, 1, index_name, [&](Value row) {
    code.load(matrix, row, 4);  // unused
    code.loop(code.integer(0), code.integer(4), 4, "once", [&](Value column) {
      const Value offset = code.add(code.multiply(code.add(row, int64_t{1}), columns), column);
      const Value entries = code.load(matrix, offset, 4, code.integer(4));
      code.set(sum, code.add(code.get(sum), entries));
    });
  });
  code.store(code.get(sum), matrix, code.integer(0), code.integer(3));
  return code.finish("Adds up rows.");
}

TEST_CASE("the builder folds addresses, inlines a single trip and drops what is unused") {
  CHECK(print(sum_rows("row", 8)) == R"(# Adds up rows.
function sum_rows(%0.matrix: pointer, %1.rows: integer) {
  %6.sum: realx4 = variable 0.0
  for %7.row in 0 .. %1.rows step 1 {
    %8: integer = multiply %7.row, 8
    %9: integer = add %8, 8
    %10: realx4 = load %0.matrix, %9
    %11: realx4 = get %6.sum
    %12: realx4 = add %11, %10
    set %6.sum, %12
  }
  %13: realx4 = get %6.sum
  store %13, %0.matrix, 0, 3
}
)");
}

TEST_CASE("the builder shares a value only while it is visible, and never folds a real") {
  Builder code("f");
  const Value n = code.parameter({Kind::Integer}, "n");
  const Value x = code.parameter({Kind::Real}, "x");
  const Value square = code.multiply(n, n);
  Value inner = -1;
  code.when(code.emit(Op::Less, {n, square}), [&] {
    CHECK(code.multiply(n, n) == square);
    inner = code.emit(Op::Exp, {x});
  });
  CHECK(code.emit(Op::Exp, {x}) != inner);
  CHECK(code.known(code.subtract(code.add(n, int64_t{5}), code.add(n, int64_t{2}))) == 3);
  CHECK(code.multiply(x, code.real(0)) != code.real(0));
  CHECK_THROWS_WITH_AS(code.add(n, x), "loop IR: add cannot take integerx1 realx1", std::logic_error);
}

TEST_CASE("a single trip that leaves stays a loop") {
  const loops::Module module = module_of(8, {2}, [](Builder& code, const Values& arrays) {
    code.loop(code.integer(0), code.integer(2), 1, "i", [&](Value i) {
      code.loop(i, code.add(i, int64_t{1}), 1, "once", [&](Value j) {
        code.store(code.real(1), arrays[0], j);
        code.when(code.boolean(true), [&] { code.leave(); });
        code.store(code.real(2), arrays[0], j);
      });
    });
  });
  for (const Setting& setting : settings({1}))
    CHECK(run(*setting.load(module), {{0, 0}})[0] == Numbers{1, 1});
}

TEST_CASE("structure keys ignore names and nothing else") {
  CHECK(structure_key(sum_rows("row", 8)) == structure_key(sum_rows("i", 8)));
  CHECK(structure_key(sum_rows("row", 8)) != structure_key(sum_rows("row", 12)));
}

TEST_CASE("the verifier names each fault") {
  using Body = std::function<void(Builder&, Value)>;
  const std::vector<std::pair<const char*, Body>> faults = {
      {"must end a block of a loop", [](Builder& code, Value) { code.leave(); }},
      {"the callee must come earlier", [](Builder& code, Value) { code.call(0, {}, ""); }},
      {"wrong operand types",
       [](Builder& code, Value out) { code.store(code.integer(1), out, code.integer(0)); }},
      {"no such constant",
       [](Builder& code, Value) { code.prefetch(code.emit(Op::ConstantAddress, {}, 0), code.integer(0)); }},
      {"power of two", [](Builder& code, Value out) { code.store(code.real(1, 3), out, code.integer(0)); }},
      {"a variable is for get and set",
       [](Builder& code, Value out) { code.store(code.variable(code.real(1), "v"), out, code.integer(0)); }},
      {"not visible",
       [](Builder& code, Value out) {
         Value escaped = -1;
         code.loop(code.integer(0), code.integer(2), 1, "i",
                   [&](Value i) { code.prefetch(out, escaped = i); });
         code.prefetch(out, escaped);
       }},
  };
  for (const auto& fault : faults) {
    const loops::Module module =
        module_of(4, {4}, [&](Builder& code, const Values& arrays) { fault.second(code, arrays[0]); });
    CHECK_THROWS_WITH_AS(verify(module), doctest::Contains(fault.first), std::logic_error);
  }
}

TEST_CASE("a value read before a write keeps what it read") {
  const loops::Module module = module_of(8, {4}, [](Builder& code, const Values& arrays) {
    const Value cells = arrays[0];
    const Value doubled = code.multiply(code.load(cells, code.integer(0), 1), code.real(2));
    code.store(code.load(cells, code.integer(1), 1), cells, code.integer(0));
    code.store(doubled, cells, code.integer(1));
    const Value end = code.variable(code.integer(4), "end");
    code.loop(code.integer(2), code.get(end), 1, "i", [&](Value i) {
      code.set(end, code.integer(0));
      code.store(code.subtract(code.real(9), code.subtract(doubled, code.real(-1))), cells, i);
    });
  });
  for (const Setting& setting : settings({1})) {
    INFO(setting.name);
    CHECK(run(*setting.load(module), {{3, 5, 0, 0}})[0] == Numbers{5, 6, 2, 2});
  }
}

TEST_CASE("C source reads as a person would write it") {
  const loops::Module module = elementwise_module({}, 2, 8, [](Builder& code, const Values& in) {
    return code.multiply(code.emit(Op::Tanh, {in[0]}), code.subtract(in[1], code.real(0.1)));
  });
  CHECK(emit_c::source(module, "net").find(R"(
  for (int64_t i = 0; i < 8; ++i) {
    array2[i] = tanhf(array0[i]) * (array1[i] - 0.1f);
  }
)") != std::string::npos);
}

}  // namespace
}  // namespace settle::testing
