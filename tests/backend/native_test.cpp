// Kernels compiled ahead of time, linked into a C program.
#include "compiler/backend/native.h"

#include <doctest/doctest.h>

#include <cmath>

#include "compiler/emit_c/source.h"
#include "compiler/emit_c/text.h"
#include "tests/backend/harness.h"

namespace settle::testing {
namespace {

constexpr int kSize = 64;
constexpr const char* kAwkwardText = "ends */ opens /* ?\?/\n\\";

// y = f(rate * x), where f takes in most of the maths.
loops::Module mixed_module(int lanes) {
  loops::Module module = module_of(4, {kSize, 1, kSize}, [&](Builder& code, const Values& arrays) {
    code.loop(code.integer(0), code.integer(kSize), lanes, "for", [&](Value i) {
      const Value left = code.subtract(code.integer(kSize - 1), i);
      const Value x =
          code.multiply(code.load(arrays[0], i, lanes, left), code.load(arrays[1], code.integer(0), 1));
      const Value positive = code.emit(Op::Softplus, {x});
      const Value element = code.add(code.lane_numbers(lanes), i);
      Value y = code.emit(Op::Uniform, {code.real(1), code.real(2), element, code.integer(3)}, 4);
      for (const Op op : {Op::Exp, Op::Log, Op::Tanh, Op::Sigmoid})
        y = code.add(y, code.emit(op, {positive}));
      y = code.add(y, code.emit(Op::Pow, {code.emit(Op::InverseRoot, {positive}, 3), x}));
      code.note(y, "NAN");
      code.store(y, arrays[2], i);
    });
  });
  module.arrays = {{"λ", {8, 8}, SETTLE_PARAMETER},
                   {"rate/main", {}, SETTLE_SETTING},
                   {"rate_main", {kSize}, SETTLE_OUTPUT, false, true}};
  module.functions[0].comment = module.functions[0].name = kAwkwardText;
  return module;
}

emit_c::Library library_of(const std::string& name, double rate) {
  const loops::Module module = mixed_module(4);
  return {name,
          kAwkwardText,
          {{"relax", kAwkwardText, module, {{"rate/main", rate}}}, {"train", "", module, {}}}};
}

constexpr const char* kProgram = R"(
#include <stdio.h>
#include "one.h"
#include "two.h"

static void run(const settle_kernel* kernel, void (*use_defaults)(void**), FILE* file) {
  static char workspace[1024];
  one_relax_real x[one_relax_lambda_axis0 * one_relax_lambda_axis1], y[one_relax_rate_main_2_size];
  void* arrays[one_relax_array_count];
  for (int i = 0; i < one_relax_lambda_size; ++i) x[i] = (float)(i - 30);
  use_defaults(arrays);
  arrays[one_relax_lambda] = x;
  arrays[one_relax_rate_main_2] = y;
  if (settle_run(kernel, arrays, 1, workspace, 1, SETTLE_ALL_PARTS) == 0) fwrite(y, sizeof y, 1, file);
}

int main(int count, char** arguments) {
  FILE* file = fopen(arguments[count - 1], "wb");
  run(&one_relax, one_relax_use_defaults, file);
  run(&v2_nets_relax, v2_nets_relax_use_defaults, file);
  return fclose(file) != 0 || one_train.array_count != one_train_array_count;
}
)";

Numbers results_at(const settle_kernel& kernel, double rate) {
  Numbers x(kSize);
  for (int i = 0; i < kSize; ++i) x[i] = i - 30;
  return run(kernel, {x, {rate}, Numbers(kSize)})[2];
}

// What the program should write.
std::string bytes_from_jit() {
  const backend::LoadedKernel kernel = backend::compile(mixed_module(4), backend::make_target(), {}).kernel;
  std::string bytes;
  for (const double rate : {0.1, 0.25}) {
    const Numbers results = results_at(*kernel, rate);
    const std::vector<float> reals(results.begin(), results.end());
    bytes.append(reinterpret_cast<const char*>(reals.data()), reals.size() * sizeof(float));
  }
  return bytes;
}

// Returns the C compiler's arguments, other than the runtime.
std::vector<std::string> write_program(const TemporaryFolder& folder, const backend::Target& target,
                                       const std::string& ending) {
  CHECK(write_native(library_of("one", 0.1), target, folder / "one" + ending) == folder / "one.h");
  write_native(library_of("2 nets", 0.25), target, folder / "two" + ending);
  write_file(folder / "main.c", kProgram);
  return {folder / "main.c",
          folder / "one" + ending,
          folder / "two" + ending,
          "-Wl,-rpath," + folder.path().string(),
          "-fopenmp",
          "-o",
          folder / "main"};
}

TEST_CASE("two networks link into one program, in each form, and give the JIT's bytes") {
  for (const char* ending : {".o", ".a", ".so"}) {
    const TemporaryFolder folder;
    std::vector<std::string> arguments = write_program(folder, backend::make_target(), ending);
    arguments.emplace_back(SETTLE_RUNTIME_LIBRARY);
    REQUIRE(compiles(SETTLE_C_COMPILER, arguments));
    REQUIRE(succeeds({folder / "main", folder / "results"}));
    CHECK(read_file(folder / "results") == bytes_from_jit());
  }
}

#if defined(__x86_64__)
// The maths is the same arithmetic on any machine that fuses multiply-adds.
TEST_CASE("an aarch64 object gives the same bytes, under qemu" *
          doctest::skip(!std::filesystem::exists("/usr/bin/qemu-aarch64") ||
                        !std::filesystem::exists("/usr/bin/aarch64-linux-gnu-gcc") ||
                        !__builtin_cpu_supports("fma"))) {
  for (const char* ending : {".o", ".so"}) {
    const TemporaryFolder folder;
    std::vector<std::string> arguments =
        write_program(folder, backend::make_target("aarch64-linux-gnu"), ending);
    arguments.emplace_back(SETTLE_SOURCE_DIR "/runtime/core/run.c");
    REQUIRE(compiles("aarch64-linux-gnu-gcc", arguments));
    REQUIRE(succeeds({"qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", folder / "main", folder / "results"}));
    CHECK(read_file(folder / "results") == bytes_from_jit());
  }
}
#endif

TEST_CASE("C source with awkward names compiles, and agrees with the JIT") {
  const Numbers expected =
      results_at(*backend::compile(mixed_module(4), backend::make_target(), {}).kernel, 0.1);
  for (const Setting& setting : settings({})) {
    const Numbers actual = results_at(*setting.load(mixed_module(1)), 0.1);
    for (int i = 0; i < kSize; ++i) CHECK(actual[i] == doctest::Approx(expected[i]).epsilon(1e-5));
  }
  CHECK_THROWS_WITH(emit_c::source(mixed_module(4), "net"), doctest::Contains("without vectors"));
}

TEST_CASE("any text becomes an identifier") {
  const std::vector<std::pair<std::string, std::string>> cases = {
      {"W1", "W1"},         {"unit/main/x", "unit_main_x"},
      {"Δθ", "Deltatheta"}, {"int", "int_v"},
      {"_X", "X"},          {"NULL", "NULL_v"},
      {"3d", "v3d"},        {"", "v"},
      {"é", "xc3xa9"}};
  for (const auto& [text, name] : cases) CHECK(emit_c::identifier(text) == name);
}

TEST_CASE("bad outputs are refused, and a header of the user's own is kept") {
  const TemporaryFolder folder;
  const auto write = [&](const std::string& name) {
    write_native(library_of("net", 1), backend::make_target(), folder / name);
  };
  CHECK_THROWS_WITH(write("net.dll"), doctest::Contains("must end in .o, .a or .so"));
  CHECK_THROWS_WITH(write("absent/net.o"), doctest::Contains("absent/net.o: No such file"));
  write("net.o");
  CHECK_NOTHROW(write("net.a"));
  write_file(folder / "mine.h", "int mine;");
  CHECK_THROWS_WITH(write("mine.o"), doctest::Contains("mine.h was not written by Settle"));
  CHECK(read_file(folder / "mine.h") == "int mine;");
}

}  // namespace
}  // namespace settle::testing
