// Targets, the quality of the code, loading and the cache.
#include <doctest/doctest.h>

#include <cstdlib>
#include <future>
#include <sstream>

#include "tests/backend/harness.h"

namespace settle::testing {
namespace {

namespace fs = std::filesystem;
using backend::Cache;
using backend::compile;
using backend::make_target;

loops::Module adding(double amount) {
  return elementwise_module(
      {}, 1, 1, [&](Builder& code, const Values& in) { return code.add(in[0], code.real(amount)); });
}

double amount_added(const backend::Compiled& compiled) { return run(*compiled.kernel, {{0}, {0}})[1][0]; }

std::vector<fs::path> files_in(const fs::path& folder) { return {fs::directory_iterator(folder), {}}; }

int occurrences(const std::string& text, const std::string& part) {
  int count = 0;
  for (size_t place = text.find(part); place != std::string::npos; place = text.find(part, place + 1))
    ++count;
  return count;
}

TEST_CASE("targets give their vector widths, and bad ones are refused by name") {
  CHECK(make_target("x86_64-linux-gnu").machine.vector_bytes == 16);
  CHECK(make_target("x86_64-linux-gnu", "haswell").machine.vector_bytes == 32);
  CHECK(make_target("x86_64-linux-gnu", "skylake-avx512").machine.vector_bytes == 64);
  CHECK(!make_target("x86_64-linux-gnu", "skylake-avx512").machine.has_pair_products);
  CHECK(make_target("x86_64-linux-gnu", "znver4").machine.has_pair_products);
  CHECK(make_target("aarch64-linux-gnu").machine.vector_registers == 32);
  for (const char* triple : {"riscv64-linux-gnu", "x86_64-apple-darwin", "nonsense"}) {
    CHECK_THROWS_WITH_AS(make_target(triple), doctest::Contains(std::string(triple, 6).c_str()),
                         std::invalid_argument);
  }
  for (const char* cpu : {"haswel", "i386", "cortex-a76"}) {
    CHECK_THROWS_WITH_AS(make_target("x86_64-linux-gnu", cpu), doctest::Contains(cpu), std::invalid_argument);
  }
#if defined(__x86_64__)
  CHECK_THROWS_WITH(compile(adding(1), make_target("aarch64-linux-gnu"), {}),
                    doctest::Contains("cannot run"));
  if (!__builtin_cpu_supports("xop")) {
    CHECK_THROWS_WITH(compile(adding(1), make_target("", "bdver2"), {}), doctest::Contains("it lacks"));
  }
#endif
}

TEST_CASE("a tile of 24 accumulators stays in 512-bit registers, even on a CPU tuned for 256") {
  const loops::Module module = module_of(4, {600, 6400, 384}, [](Builder& code, const Values& arrays) {
    Values sums(24);
    for (Value& sum : sums) sum = code.variable(code.real(0, 16), "sum");
    code.loop(code.integer(0), code.integer(100), 1, "k", [&](Value k) {
      for (int64_t n = 0; n < 24; ++n) {
        const Value x = code.load(arrays[0], code.add(k, n / 4 * 100), 1);
        const Value w = code.load(arrays[1], code.add(code.multiply(k, int64_t{64}), n % 4 * 16), 16);
        code.set(sums[n], code.emit(Op::MultiplyAdd, {x, w, code.get(sums[n])}));
      }
    });
    for (int64_t n = 0; n < 24; ++n)
      code.store(code.emit(Op::Relu, {code.get(sums[n])}), arrays[2], code.integer(n * 16));
  });
  for (const char* cpu : {"skylake-avx512", "znver4"}) {
    const std::string assembly =
        backend::emit_assembly({{"tile", &module}}, make_target("x86_64-linux-gnu", cpu));
    CHECK(occurrences(assembly, "vfmadd") == 24);
    CHECK(occurrences(assembly, "vmaxps") == 24);
    CHECK(occurrences(assembly, "%ymm") == 0);
    CHECK(occurrences(assembly, "Spill") == 0);
  }
}

TEST_CASE("a module large enough to be split among cores links up") {
  constexpr int kCallees = 6;
  constexpr int kSteps = 400;
  loops::Module module = module_of(8, {1}, [](Builder& code, const Values& arrays) {
    for (int callee = 0; callee < kCallees; ++callee) code.call(callee, arrays, "");
  });
  module.constants = {{2}};
  module.tasks[0].function = kCallees;
  Builder code("same name");
  const Value cell = code.parameter({loops::Kind::Pointer}, "cell");
  const Value step = code.load(code.emit(Op::ConstantAddress, {}, 0), code.integer(0), 1);
  Value total = code.load(cell, code.integer(0), 1);
  for (int n = 0; n < kSteps; ++n) total = code.add(total, step);
  code.store(total, cell, code.integer(0));
  module.functions.insert(module.functions.begin(), kCallees, code.finish(""));

  const TemporaryFolder folder;
  for (const bool from_cache : {false, true}) {
    const backend::Compiled compiled = compile(module, make_target(), {folder.path()});
    CHECK(compiled.from_cache == from_cache);
    CHECK(run(*compiled.kernel, {{0}})[0][0] == 2 * kCallees * kSteps);
  }
}

TEST_CASE("a kernel's descriptor repeats its module") {
  loops::Module module = adding(1);
  module.arrays[1] = {"unit/main/λ\"\\?", {3, 5}, SETTLE_OUTPUT, true, true};
  module.arrays[0] = {"rate", {}, SETTLE_SETTING, false, false};
  module.tasks.push_back({0, 7, SETTLE_REDUCE, 3});
  std::tie(module.row_multiple, module.tile_rows, module.shared_bytes, module.row_bytes,
           module.scratch_bytes) = std::tuple(2, 6, 10, 20, 30);
  for (const Setting& setting : settings({1})) {
    const backend::LoadedKernel kernel = setting.load(module);
    const settle_array& unit = kernel->arrays[1];
    const settle_task& task = kernel->tasks[1];
    CHECK(settle_find_array(kernel.get(), module.arrays[1].name.c_str()) == 1);
    CHECK(std::vector<int64_t>{kernel->array_count, kernel->arrays[0].rank, kernel->arrays[0].written,
                               unit.rank, unit.shape[1], unit.role, unit.per_sample,
                               unit.written} == std::vector<int64_t>{2, 0, 0, 2, 5, SETTLE_OUTPUT, 1, 1});
    CHECK(std::vector<int64_t>{kernel->task_count, task.items, task.part, task.stage, kernel->row_multiple,
                               kernel->tile_rows, kernel->shared_bytes, kernel->row_bytes,
                               kernel->scratch_bytes} ==
          std::vector<int64_t>{2, 7, SETTLE_REDUCE, 3, 2, 6, 10, 20, 30});
  }
}

TEST_CASE("memory stays flat over 1,000 compiles") {
  const backend::Target host = make_target();
  const auto resident_pages_after = [&](int compiles) {
    for (int n = 0; n < compiles; ++n) REQUIRE(amount_added(compile(adding(n), host, {})) == n);
    int64_t total = 0;
    int64_t resident = 0;
    std::istringstream(read_file("/proc/self/statm")) >> total >> resident;
    return resident;
  };
  const int64_t before = resident_pages_after(100);
  [[maybe_unused]] const int64_t growth = resident_pages_after(1000) - before;
  // That sanitizer holds freed memory back, and looks for leaks itself.
#if !__has_feature(address_sanitizer)
  CHECK(growth < 250);
#endif
}

TEST_CASE("threads can compile at once, into one cache") {
  const TemporaryFolder folder;
  std::vector<std::future<backend::Compiled>> jobs(8);
  for (size_t n = 0; n < jobs.size(); ++n) {
    jobs[n] = std::async(std::launch::async,
                         [&, n] { return compile(adding(n % 2), make_target(), {folder.path()}); });
  }
  for (size_t n = 0; n < jobs.size(); ++n) CHECK(amount_added(jobs[n].get()) == n % 2);
  CHECK(files_in(folder.path()).size() == 2);
}

TEST_CASE("the cache tells modules and targets apart, and is private") {
  const TemporaryFolder folder;
  const Cache cache{folder / "new/100%"};
  for (const bool from_cache : {false, true}) {
    for (const backend::Target& target : runnable_targets()) {
      for (const double amount : {1, 2}) {
        const backend::Compiled compiled = compile(adding(amount), target, cache);
        CHECK(compiled.from_cache == from_cache);
        CHECK(amount_added(compiled) == amount);
      }
    }
  }
  const fs::path entry = files_in(cache.folder)[0];
  CHECK(fs::status(cache.folder).permissions() == fs::perms::owner_all);
  CHECK(fs::status(entry).permissions() == (fs::perms::owner_read | fs::perms::owner_write));
  fs::permissions(cache.folder, fs::perms::all);
  CHECK(!compile(adding(1), make_target(), cache).from_cache);
}

TEST_CASE("a damaged entry is rebuilt, never run") {
  const TemporaryFolder folder;
  const TemporaryFolder other;
  compile(adding(1), make_target(), {folder.path()});
  compile(adding(2), make_target(), {other.path()});
  const fs::path entry = files_in(folder.path())[0];
  const std::string good = read_file(entry);
  std::vector<std::string> damaged = {"", good.substr(0, 10), good.substr(0, good.size() - 1), good + "x",
                                      read_file(files_in(other.path())[0])};
  for (size_t place = 0; place < good.size(); place += 61) damaged.emplace_back(good)[place] ^= 1;
  for (const std::string& bytes : damaged) {
    write_file(entry, bytes);
    const backend::Compiled compiled = compile(adding(1), make_target(), {folder.path()});
    CHECK(!compiled.from_cache);
    CHECK(amount_added(compiled) == 1);
    CHECK(read_file(entry) == good);
  }
}

TEST_CASE("a full cache drops what was used longest ago, and only its own files") {
  const TemporaryFolder folder;
  const Cache cache{folder.path(), 2500};
  const std::vector<std::string> objects = {std::string(1000, 'x')};
  write_file(folder / "notes.txt", std::string(5000, 'x'));
  cache.store("a", objects);
  cache.store("b", objects);
  for (const fs::path& file : files_in(folder.path()))
    fs::last_write_time(file, fs::last_write_time(file) - std::chrono::hours(1));
  CHECK(cache.load("a") == objects);
  cache.store("c", objects);
  CHECK(cache.load("a"));
  CHECK(!cache.load("b"));
  CHECK(cache.load("c"));
  CHECK(fs::exists(folder / "notes.txt"));
}

TEST_CASE("a cache that cannot be written is no error") {
  const TemporaryFolder folder;
  write_file(folder / "file", "");
  CHECK(amount_added(compile(adding(3), make_target(), {folder / "file/cache"})) == 3);
}

TEST_CASE("the environment places the cache, or switches it off") {
  unsetenv("SETTLE_CACHE");
  unsetenv("SETTLE_CACHE_DIR");
  setenv("XDG_CACHE_HOME", "/xdg", 1);
  CHECK(Cache::from_environment().folder == "/xdg/settle");
  setenv("SETTLE_CACHE_DIR", "/chosen", 1);
  CHECK(Cache::from_environment().folder == "/chosen");
  setenv("SETTLE_CACHE", "off", 1);
  CHECK(Cache::from_environment().folder.empty());
}

}  // namespace
}  // namespace settle::testing
