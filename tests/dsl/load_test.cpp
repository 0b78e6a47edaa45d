#include "dsl/load.h"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <cstdlib>
#include <fstream>
#include <functional>
#include <random>

#include "dsl/library.h"
#include "dsl/limits.h"
#include "tests/dsl/print.h"

namespace settle::dsl {
namespace {

namespace fs = std::filesystem;
using doctest::Contains;

// The diagnostics, or "accepted".
doctest::String verdict(const std::function<void()>& load) {
  try {
    load();
    return "accepted";
  } catch (const CompileError& error) {
    return error.what();
  }
}

doctest::String verdict(const std::string& text, const Defines& defines = {}) {
  return verdict([&] { load_text(text, "t.ign", defines); });
}

// `pattern` for each n in 1..count, with {0} as n and {1} as n - 1.
std::string repeat(const std::string& pattern, int64_t count) {
  std::string text;
  for (int64_t n = 1; n <= count; ++n) text += fmt::format(fmt::runtime(pattern), n, n - 1);
  return text;
}

class Folder {
 public:
  Folder() { REQUIRE(mkdtemp(path_.data())); }
  ~Folder() { fs::remove_all(path_); }

  fs::path write(const std::string& name, const std::string& text) const {
    fs::path file = fs::path(path_) / name;
    fs::create_directories(file.parent_path());
    std::ofstream(file) << text;
    return file;
  }

 private:
  std::string path_ = (fs::temp_directory_path() / "settle-dsl-XXXXXX").string();
};

TEST_CASE("-D replaces a const, exactly, and what follows from it") {
  const auto program = load_text("const n = 2\nconst k = 1\nconst m = 3 * n * k\nunit z[m]", "t.ign",
                                 {{"n", "5"}, {"k", "2/3"}});
  CHECK(program->constants[1].number.exact == Rational(2, 3));
  CHECK(program->units[0].shape == Shape{10});

  const std::string source = "const hidden = 2\nunit z[hidden]";
  CHECK(verdict(source, {{"hiden", "3"}}) ==
        "error: unknown -D const 'hiden'\n  hint: did you mean 'hidden'?\n");
  CHECK(verdict(source, {{"z", "3"}}) == Contains("unknown -D const 'z'"));
  CHECK(verdict(source, {{"hidden", "3 4"}}) ==
        Contains("-D hidden:1:3: error: expected the end of the value"));
  CHECK(verdict(source, {{"hidden", ""}}) == Contains("expected a value"));
  CHECK(verdict(source, {{"hidden", "0"}}) == Contains("an extent must be a whole number"));
}

TEST_CASE("a file as people save it gives the clean file's program") {
  const std::string clean = print(*load_text("unit α[2]\nenergy sum(i: -α[i] * 1e-3 * (α[i] <= 1))\n"));
  for (const char* text : {"\xEF\xBB\xBFunit α[2]\r\nenergy sum(i: -α[i] * 1e-3 * (α[i] <= 1))\r\n",
                           "unit\tα[2] # é\renergy\u00A0sum(i: −α[i] × 1e−3 · (α[i] ≤ 1))"}) {
    CHECK(print(*load_text(text)) == clean);
  }
}

TEST_CASE("a place counts lines and characters, whatever ends the lines") {
  CHECK(verdict("\xEF\xBB\xBFunit α[m]") == Contains("t.ign:1:8: "));
  CHECK(verdict("unit a\r\n\r\n\tunit b[m]\r\n") ==
        "t.ign:3:9: error: unknown name 'm'\n   unit b[m]\n          ^\n");
  CHECK(verdict("unit a\rerror b") == Contains("t.ign:2:7: "));
  CHECK(verdict("error " + repeat("1 + ", 100) + "b" + repeat(" + 1", 100)).size() < 400);
}

TEST_CASE("text that is not UTF-8 is refused, and never reaches the terminal") {
  CHECK(verdict("# caf\xE9\n") == Contains("t.ign:1:6: error: byte 0xE9 is not UTF-8 text\n  # caf?\n"));
  CHECK(verdict("unit \xC0\xAF") == Contains("byte 0xC0"));
  CHECK(verdict("unit \xED\xA0\x80") == Contains("byte 0xED"));
  CHECK(verdict(std::string("u\0n\0", 4)) == Contains("byte 0x00"));
  CHECK(verdict("\xFF\xFEu") == Contains("UTF-16"));
  CHECK(verdict("unit \x1B[2J") == Contains("U+001B\n  unit ?[2J\n"));
  CHECK(verdict("unit a\u200B") == Contains("U+200B"));
}

TEST_CASE("use reads a file once, from the folder of the file that names it") {
  const Folder folder;
  folder.write("parts/shared.ign", "fn twice(x) = 2 * x\n");
  folder.write("parts/layer.ign", "use \"shared.ign\"\nunit z[n]\n");
  const auto program = load_file(folder.write(
      "main.ign",
      "const n = 3\nuse “parts/layer.ign”\nuse \"parts/../parts/shared.ign\"\nenergy twice(z[0])\n"));
  CHECK(print(*program) == "const n = 3\nunit z[3]\nphase main\n  energy (2 * z[0])\n");
  CHECK(program->sources.size() == 3);
}

TEST_CASE("faults of files name the file") {
  const Folder folder;
  const auto verdict_on = [](const fs::path& path) { return verdict([&] { load_file(path); }); };
  const fs::path a = folder.write("a.ign", "use \"b.ign\"\n");
  folder.write("b.ign", "use \"a.ign\"\n");
  CHECK(verdict_on(a) == Contains("a.ign' uses itself"));
  folder.write("b.ign", "\nunit z[m]\n");
  CHECK(verdict_on(a) == Contains("b.ign:2:8: error: unknown name 'm'"));
  CHECK(verdict_on(a.parent_path() / "none.ign") == Contains("none.ign': No such file"));
  CHECK(verdict_on(a.parent_path()) == Contains("Is a directory"));
  CHECK(verdict_on(folder.write("big.ign", std::string(2 * kMaxSourceBytes, '#'))) ==
        Contains("limit of 1048576 bytes"));
  for (size_t n = 0; n <= kMaxFiles; ++n)
    folder.write(fmt::format("{}.ign", n), fmt::format("use \"{}.ign\"", n + 1));
  CHECK(verdict_on(a.parent_path() / "0.ign") == Contains("at most 64 files"));
}

TEST_CASE("every library loads") {
  REQUIRE(!standard_library().empty());
  for (const LibraryFile& file : standard_library())
    CHECK(verdict(fmt::format("use {}", file.name)) == "accepted");
}

TEST_CASE("each limit takes a program within it, and refuses one beyond it") {
  struct Limit {
    std::function<std::string(int64_t)> program;
    int64_t within;
    int64_t beyond;
    const char* message;
  };
  const std::string x = "unit x\n";
  const Limit limits[] = {
      {[](int64_t n) { return std::string(n, '#'); }, kMaxSourceBytes, kMaxSourceBytes + 1,
       "limit of 1048576 bytes"},
      {[](int64_t n) { return "unit " + std::string(n, 'a'); }, 128, 129, "at most 128 bytes"},
      {[](int64_t n) { return repeat("unit u{0}\n", n); }, 4096, 4097, "at most 4096 statements"},
      {[](int64_t n) { return repeat("phase p{0} {{}}\n", n); }, 64, 65, "at most 64 phases"},
      {[](int64_t n) { return "fn f(a" + repeat(", a{0}", n - 1) + ") = a"; }, 64, 65,
       "at most 64 arguments"},
      {[](int64_t n) { return "error " + std::string(n, '(') + "1" + std::string(n, ')'); }, 399, 50'000,
       "400 operations deep"},
      {[&](int64_t n) { return x + "error " + std::string(n, '-') + "x"; }, 399, 50'000,
       "400 operations deep"},
      {[&](int64_t n) { return x + "error x" + repeat(" + x", n); }, 399, 50'000, "400 operations deep"},
      {[&](int64_t n) { return x + "error x" + repeat("^x", n); }, 399, 50'000, "400 operations deep"},
      {[](int64_t n) { return "unit a0\n" + repeat("let a{0} = a{1}\n", n); }, 400, 401,
       "400 operations deep"},
      {[](int64_t n) { return "fn f0() = 1\n" + repeat("fn f{0}() = f{1}()\n", n); }, 399, 400,
       "400 operations deep"},
      {[](int64_t n) { return "fn f0() = 1\n" + repeat("fn f{0}() = f{1}() + f{1}()\n", n); }, 10, 60,
       "100000 operations"},
      {[&](int64_t n) { return x + "fn f(a) = a * a\nerror " + repeat("f(", n) + "x" + std::string(n, ')'); },
       10, 60, "100000 operations"},
      {[](int64_t n) { return repeat("unit u{0}\nstart all = 1\n", n); }, 100, 1000, "100000 operations"},
      {[](int64_t n) { return "unit z[1" + repeat(", 1", n - 1) + "]"; }, 8, 9, "has 9 axes"},
      {[](int64_t n) { return fmt::format("unit z[{}]", n); }, kMaxExtent, kMaxExtent + 1, "in 1..16777216"},
      {[](int64_t n) { return fmt::format("unit z[2^16, {}]", n); }, 32767, 32768, "the limit is 2147483647"},
      {[](int64_t n) { return "error sum(i < 1" + repeat(", i{0} < 1", n - 1) + ": 1)"; }, 24, 25,
       "more than 24 indices"},
      {[](int64_t n) {
         return "fn f(a) = sum(i < 1: a)\nerror " + repeat("f(", n) + "1" + std::string(n, ')');
       },
       24, 25, "more than 24 indices"},
      {[](int64_t n) { return fmt::format("error sum(i < 2^24, j < 2^24, k < {}: 1)", n); }, 1, 2,
       "the limit is 2^48"},
  };
  for (const Limit& limit : limits) {
    INFO(limit.program(2));
    CHECK(verdict(limit.program(limit.within)) == "accepted");
    CHECK(verdict(limit.program(limit.beyond)) == Contains(limit.message));
  }
  CHECK(verdict(repeat("error a{0}\n", 100)) == Contains("there may be more errors"));
}

TEST_CASE("a proof that would take too long is refused") {
  // Twelve pigeons in eleven holes: the branch is never taken, but only a vast search shows it.
  std::string distinct = "i1 >= 0";
  for (int n = 2; n <= 12; ++n) distinct += repeat(fmt::format(" and i{{0}} != i{}", n), n - 1);
  CHECK(verdict(fmt::format("unit z[1]\nerror sum(k < 1{}: where({}, z[k + 1], 0))",
                            repeat(", i{0} < 11", 12), distinct)) == Contains("too many conditions"));
}

// Part of a program over the indices i and j, with its meaning.
struct Formula {
  std::string text;
  std::function<int(int, int)> at;
};

class Generator {
 public:
  int pick(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

  Formula affine() {
    const int a = pick(-2, 2);
    const int b = pick(-2, 2);
    const int c = pick(-3, 3);
    return {fmt::format("{} * i + j * {} - {}", a, b, c), [=](int i, int j) { return a * i + j * b - c; }};
  }

  Formula condition(int depth) {
    static const std::vector<std::pair<const char*, std::function<bool(int, int)>>> kOperators = {
        {"<", std::less()},           {"<=", std::less_equal()}, {">", std::greater()},
        {">=", std::greater_equal()}, {"==", std::equal_to()},   {"!=", std::not_equal_to()},
        {"and", std::logical_and()},  {"or", std::logical_or()}};
    const auto& op = kOperators[depth > 0 ? pick(6, 7) : pick(0, 7)];
    const Formula a = depth > 0 ? condition(depth - 1) : affine();
    const Formula b = depth > 0 ? condition(pick(0, depth - 1)) : affine();
    const bool negated = pick(0, 3) == 0;
    return {fmt::format("({}({} {} {}))", negated ? "not " : "", a.text, op.first, b.text),
            [=, &op](int i, int j) { return op.second(a.at(i, j), b.at(i, j)) != negated; }};
  }

 private:
  std::mt19937 random_{1};
};

TEST_CASE("a guarded subscript is accepted only if it is always in range, and nearly always then") {
  constexpr int kExtent = 5;
  Generator generator;
  int safe = 0;
  int proved = 0;
  for (int trial = 0; trial < 1000; ++trial) {
    const Formula condition = generator.condition(generator.pick(0, 2));
    const Formula subscript = generator.affine();
    const bool in_then = trial % 2 == 0;
    const int size = generator.pick(1, 9);
    bool in_range = true;
    for (int i = 0; i < kExtent; ++i) {
      for (int j = 0; j < kExtent; ++j) {
        const int place = subscript.at(i, j);
        if ((condition.at(i, j) != 0) == in_then && (place < 0 || place >= size)) in_range = false;
      }
    }
    const std::string text =
        fmt::format(fmt::runtime(in_then ? "unit z[{0}]\nerror sum(i < {1}, j < {1}: where({2}, z[{3}], 0))"
                                         : "unit z[{0}]\nerror sum(i < {1}, j < {1}: where({2}, 0, z[{3}]))"),
                    size, kExtent, condition.text, subscript.text);
    const bool accepted = verdict(text) == "accepted";
    INFO(text);
    CHECK((in_range || !accepted));
    safe += in_range;
    proved += accepted;
  }
  CHECK(safe > 200);
  CHECK(proved >= 0.97 * safe);
}

}  // namespace
}  // namespace settle::dsl
