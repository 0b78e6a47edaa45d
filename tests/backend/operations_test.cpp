// Each operation of the loop IR, at each width and on each CPU, against its definition.
#include <doctest/doctest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "compiler/loops/ops.h"
#include "tests/backend/harness.h"

namespace settle::testing {
namespace {

std::vector<Setting> every_setting() { return settings({1, 4, 8, 16}); }

// Every pair of `numbers`, and a third operand.
std::vector<Numbers> all_pairs(const Numbers& numbers) {
  std::vector<Numbers> operands(3);
  for (const double a : numbers) {
    for (const double b : numbers) {
      operands[0].push_back(a);
      operands[1].push_back(b);
      operands[2].push_back(static_cast<double>(operands[2].size() % 7));
    }
  }
  return operands;
}

void check_same(const Setting& setting, std::string_view what, const Numbers& actual,
                const std::function<double(size_t)>& expected) {
  size_t place = 0;
  while (place + 1 < actual.size() && same(actual[place], setting.rounded(expected(place)))) ++place;
  CHECK_MESSAGE(same(actual[place], setting.rounded(expected(place))), std::string(what), " on ",
                setting.name, " at ", place, ": ", actual[place], ", not ", expected(place));
}

double larger(double a, double b) { return std::isnan(a) || a > b ? a : b; }

struct OperationCase {
  Op op;
  int operands;
  double (*reference)(double, double, double);
};

std::vector<OperationCase> cases_for_any_number() {
  return {
      {Op::Add, 2, [](double a, double b, double) { return a + b; }},
      {Op::Subtract, 2, [](double a, double b, double) { return a - b; }},
      {Op::Multiply, 2, [](double a, double b, double) { return a * b; }},
      {Op::Max, 2, [](double a, double b, double) { return larger(a, b); }},
      {Op::Min, 2, [](double a, double b, double) { return -larger(-a, -b); }},
      {Op::Less, 2, [](double a, double b, double) -> double { return a < b; }},
      {Op::LessEqual, 2, [](double a, double b, double) -> double { return a <= b; }},
      {Op::Equal, 2, [](double a, double b, double) -> double { return a == b; }},
      {Op::NotEqual, 2, [](double a, double b, double) -> double { return a != b; }},
  };
}

// `convert` makes an operand from a loaded real.
void check_cases(const std::vector<OperationCase>& cases, const Numbers& numbers,
                 Value (*convert)(Builder&, Value)) {
  const std::vector<Numbers> in = all_pairs(numbers);
  for (const Setting& setting : every_setting()) {
    for (const OperationCase& test : cases) {
      const Numbers actual = apply(setting, in, [&](Builder& code, Values operands) {
        operands.resize(test.operands);
        for (Value& operand : operands) operand = convert(code, operand);
        return code.emit(test.op, operands);
      });
      check_same(setting, name_of(test.op), actual,
                 [&](size_t i) { return test.reference(in[0][i], in[1][i], in[2][i]); });
    }
  }
}

Value as_integer(Builder& code, Value real) { return code.emit(Op::ToInteger, {real}); }
Value is_positive(Builder& code, Value real) { return code.emit(Op::Less, {code.real(0), real}); }

TEST_CASE("operations on reals") {
  std::vector<OperationCase> cases = cases_for_any_number();
  cases.insert(cases.end(), {
                                {Op::Divide, 2, [](double a, double b, double) { return a / b; }},
                                {Op::Negate, 1, [](double a, double, double) { return -a; }},
                                {Op::Abs, 1, [](double a, double, double) { return std::abs(a); }},
                                {Op::Sqrt, 1, [](double a, double, double) { return std::sqrt(a); }},
                                {Op::Relu, 1, [](double a, double, double) { return a < 0 ? 0 : a; }},
                                {Op::MultiplyAdd, 3, [](double a, double b, double c) { return a * b + c; }},
                            });
  const auto unchanged = [](Builder&, Value real) { return real; };
  check_cases(cases, {0, 1, -2.5, 7, 0.375, INFINITY, -INFINITY, NAN}, unchanged);
  check_cases({{Op::MaxMagnitude, 2, [](double a, double b, double) { return larger(a, b); }}},
              {0, 1.5, INFINITY, NAN}, unchanged);
}

TEST_CASE("operations on integers") {
  check_cases(cases_for_any_number(), {0, 3, -7, 1000}, as_integer);
  check_cases({{Op::Divide, 2, [](double a, double b, double) { return std::floor(a / b); }},
               {Op::Remainder, 2, [](double a, double b, double) { return std::fmod(a, b); }}},
              {1, 3, 7, 1000}, as_integer);
}

TEST_CASE("operations on Booleans") {
  check_cases({{Op::And, 2, [](double a, double b, double) -> double { return a > 0 && b > 0; }},
               {Op::Or, 2, [](double a, double b, double) -> double { return a > 0 || b > 0; }},
               {Op::Not, 1, [](double a, double, double) -> double { return a <= 0; }},
               {Op::Select, 3, [](double a, double b, double c) -> double { return (a > 0 ? b : c) > 0; }}},
              {0, 1, 0, 1}, is_positive);
}

TEST_CASE("a bound or a branch that is a constant keeps a NaN only where it should") {
  const std::vector<Numbers> in = all_pairs({-3, 0.5, 4, NAN});
  for (const Setting& setting : every_setting()) {
    const Numbers clamped = apply(setting, in, [](Builder& code, const Values& x) {
      return code.min(code.real(1), code.emit(Op::Max, {x[0], code.real(-1)}));
    });
    check_same(setting, "clamp", clamped, [&](size_t i) { return std::clamp(in[0][i], -1.0, 1.0); });
    const Numbers chosen = apply(setting, in, [](Builder& code, const Values& x) {
      return code.emit(Op::Select, {is_positive(code, x[0]), x[1], code.real(0)});
    });
    check_same(setting, "where", chosen, [&](size_t i) { return in[0][i] > 0 ? in[1][i] : 0; });
  }
}

TEST_CASE("operations across lanes") {
  std::vector<Numbers> in(2, Numbers(32));
  for (size_t i = 0; i < 32; ++i) in[0][i] = in[1][31 - i] = static_cast<double>(i * 11 % 32) - 40;
  in[0][21] = NAN;
  for (const Setting& setting : every_setting()) {
    const size_t lanes = setting.lanes;
    const auto fold = [&](size_t i, double start, const std::function<double(double, double)>& combine) {
      const auto first = in[0].begin() + i / lanes * lanes;
      return std::accumulate(first, first + lanes, start, combine);
    };
    const auto result_of = [&](Op op, int operands) {
      return apply(setting, in, [&](Builder& code, const Values& x) {
        return code.emit(op, {x.begin(), x.begin() + operands});
      });
    };
    check_same(setting, "sum", result_of(Op::SumLanes, 1), [&](size_t i) { return fold(i, 0, std::plus()); });
    check_same(setting, "max", result_of(Op::MaxLanes, 1),
               [&](size_t i) { return fold(i, -INFINITY, larger); });
    const Numbers second_set = apply(setting, in, [&](Builder& code, const Values& x) {
      // Two bits above the lanes make sure that there is a second.
      const Value bits = code.emit(Op::LaneBits, {code.emit(Op::Less, {x[0], code.real(-25)})});
      const Value rest = code.emit(Op::DropLowestBit, {code.add(bits, int64_t{3} << lanes)});
      return code.emit(Op::LowestBit, {rest});
    });
    check_same(setting, "bits", second_set, [&](size_t i) {
      size_t lane = 0;
      for (int found = 0; (found += lane >= lanes || in[0][i / lanes * lanes + lane] < -25) < 2;) ++lane;
      return static_cast<double>(lane);
    });
    const Numbers numbers =
        apply(setting, in, [&](Builder& code, const Values&) { return code.lane_numbers(setting.lanes); });
    check_same(setting, "lanes", numbers, [&](size_t i) { return i % lanes; });
    if (lanes == 1) continue;
    const auto zipped = [&](size_t i, size_t half) {
      return in[i % 2][i / lanes * lanes + half + i % lanes / 2];
    };
    check_same(setting, "zip low", result_of(Op::ZipLow, 2), [&](size_t i) { return zipped(i, 0); });
    check_same(setting, "zip high", result_of(Op::ZipHigh, 2),
               [&](size_t i) { return zipped(i, lanes / 2); });
  }
}

TEST_CASE("pairs round to bf16, with ties to even, and multiply") {
  const double loud_nan = std::bit_cast<float>(0x7FFFFFFFU);
  const std::vector<Numbers> in = all_pairs({0, -3, 257, 259, 258.5, 257.5, 0.25, loud_nan});
  const std::vector<Numbers> rounded = all_pairs({0, -3, 256, 260, 258, 258, 0.25, NAN});
  for (const Setting& setting : every_setting()) {
    if (setting.real_bytes != 4) continue;
    const Numbers actual = apply(setting, in, [](Builder& code, const Values& x) {
      const Value weights = code.emit(Op::PackPair, {code.real(2), code.real(-5)});
      return code.emit(Op::DotPairAdd, {code.emit(Op::PackPair, {x[0], x[1]}), weights, x[2]});
    });
    check_same(setting, "dot", actual,
               [&](size_t i) { return 2 * rounded[0][i] - 5 * rounded[1][i] + in[2][i]; });
    const Numbers high = apply(setting, in, [](Builder& code, const Values& x) {
      return code.emit(Op::PackPair, {code.real(0), x[1]});
    });
    check_same(setting, "high half", high, [&](size_t i) { return rounded[1][i]; });
  }
}

TEST_CASE("random numbers are those of the runtime") {
  const std::vector<Numbers> in = all_pairs({0, 1, 2, 77, 1000, 65536, 9999999, 16777215});
  const auto whole = [&](int operand, size_t i) { return static_cast<uint32_t>(in[operand][i]); };
  for (const Setting& setting : every_setting()) {
    for (const int stream : {3, 0xABCD}) {
      const Numbers drawn = apply(setting, in, [&](Builder& code, const Values& x) {
        return code.emit(Op::Uniform, {x[0], x[1], as_integer(code, x[2]), code.integer(41)}, stream);
      });
      check_same(setting, "uniform", drawn,
                 [&](size_t i) { return settle_uniform(whole(0, i), whole(1, i), stream, whole(2, i), 41); });
      if (setting.lanes > 1) continue;
      const Numbers places = apply(setting, in, [&](Builder& code, const Values& x) {
        return code.emit(Op::Shuffle,
                         {x[0], x[1], code.integer(5), as_integer(code, x[2]), code.integer(1001)}, stream);
      });
      check_same(setting, "shuffle", places, [&](size_t i) {
        return settle_shuffle(whole(0, i), whole(1, i), stream, 5, whole(2, i), 1001);
      });
    }
  }
}

TEST_CASE("a count limits the lanes that are loaded and stored") {
  Numbers source(16);
  std::iota(source.begin(), source.end(), 1);
  for (const Setting& setting : every_setting()) {
    for (const bool is_known : {false, true}) {
      const auto kernel = setting.load(
          module_of(setting.real_bytes, {1, 16, 16, 16}, [&](Builder& code, const Values& arrays) {
            const Value zero = code.integer(0);
            const Value count = is_known ? code.integer(3) : as_integer(code, code.load(arrays[0], zero, 1));
            code.store(code.load(arrays[1], zero, setting.lanes, count), arrays[2], zero);
            code.store(code.load(arrays[1], zero, setting.lanes), arrays[3], zero, count);
          }));
      for (const double count : is_known ? Numbers{3} : Numbers{-0x1p32, -1, 0, 1, 3, 15, 16, 0x1p32}) {
        const auto result = run(*kernel, {{count}, source, Numbers(16, -1), Numbers(16, -1)});
        const auto is_lane = [&](size_t i) { return std::cmp_less(i, setting.lanes); };
        check_same(setting, "load", result[2], [&](size_t i) {
          return !is_lane(i) ? -1 : source[i] <= count ? source[i] : 0;
        });
        check_same(setting, "store", result[3],
                   [&](size_t i) { return is_lane(i) && source[i] <= count ? source[i] : -1; });
      }
    }
  }
}

TEST_CASE("gathers read a constant table through the stack") {
  const Numbers table = {10, 11, 12, 13};
  const Numbers places = all_pairs({2, -1, 0, 1})[1];
  for (const Setting& setting : every_setting()) {
    loops::Module module = elementwise_module(setting, 1, 16, [](Builder& code, const Values& x) {
      const Value copy = code.allocate(4);
      const Value constants = code.emit(Op::ConstantAddress, {}, 0);
      code.prefetch(constants, code.integer(1 << 30));
      code.loop(code.integer(0), code.integer(4), 1, "k",
                [&](Value k) { code.store(code.load(constants, k, 1), copy, k); });
      return code.gather(code.emit(Op::Advance, {copy, code.integer(1)}), as_integer(code, x[0]));
    });
    module.constants = {table};
    check_same(setting, "gather", run(*setting.load(module), {places, Numbers(16)})[1],
               [&](size_t i) { return 11 + places[i]; });
  }
}

// Adds 2, 4, 6... below `end` to an array, until the sum passes 20.
loops::Function bounded_sum(int lanes) {
  Builder code("bounded sum");
  const Value out = code.parameter({loops::Kind::Pointer}, "out");
  const Value end = code.parameter({loops::Kind::Integer}, "end");
  const Value sum = code.variable(code.real(0, lanes), "sum");
  code.loop(code.integer(2), end, 2, "k", [&](Value k) {
    code.set(sum, code.add(code.get(sum), code.emit(Op::ToReal, {k})));
    const Value largest = code.emit(Op::MaxLanes, {code.get(sum)});
    code.when(code.emit(Op::Less, {code.real(20), largest}), [&] { code.leave(); });
  });
  code.store(code.get(sum), out, code.integer(0));
  return code.finish("");
}

TEST_CASE("loops, branches, variables and calls") {
  for (const Setting& setting : every_setting()) {
    loops::Module module = module_of(setting.real_bytes, {1, 16}, [](Builder& code, const Values& arrays) {
      code.call(0, {arrays[1], as_integer(code, code.load(arrays[0], code.integer(0), 1))}, "");
    });
    module.functions.insert(module.functions.begin(), bounded_sum(setting.lanes));
    module.tasks[0].function = 1;
    const auto kernel = setting.load(module);
    for (const auto& [end, sum] : {std::pair(-5.0, 0), {2, 0}, {3, 2}, {7, 12}, {1000, 30}}) {
      CHECK_MESSAGE(run(*kernel, {{end}, Numbers(16, -1)})[1][setting.lanes - 1] == sum, setting.name);
    }
  }
}

}  // namespace
}  // namespace settle::testing
