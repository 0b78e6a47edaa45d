#include "tests/backend/harness.h"

#include <dlfcn.h>
#include <doctest/doctest.h>
#include <fmt/core.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iterator>

#include "compiler/emit_c/source.h"

namespace settle::testing {
namespace {

template <class Real>
std::vector<Numbers> run_as(const settle_kernel& kernel, const std::vector<Numbers>& arrays) {
  std::vector<std::vector<Real>> buffers;
  std::vector<void*> addresses;
  buffers.reserve(arrays.size());
  addresses.reserve(arrays.size());
  for (const Numbers& array : arrays)
    addresses.push_back(buffers.emplace_back(array.begin(), array.end()).data());
  std::vector<char> workspace(settle_workspace_bytes(&kernel, 1, 1));
  REQUIRE(settle_run(&kernel, addresses.data(), 1, workspace.data(), 1, SETTLE_ALL_PARTS) == 0);
  std::vector<Numbers> results;
  results.reserve(arrays.size());
  for (const std::vector<Real>& buffer : buffers) results.emplace_back(buffer.begin(), buffer.end());
  return results;
}

backend::LoadedKernel load_through_c(const loops::Module& module) {
  const TemporaryFolder folder;
  const std::string source = emit_c::source(module, "kernel");
  write_file(folder / "kernel.c", source);
  REQUIRE_MESSAGE(compiles(SETTLE_C_COMPILER, {"-shared", "-fPIC", folder / "kernel.c", "-o",
                                               folder / "kernel.so", SETTLE_RUNTIME_LIBRARY, "-lm"}),
                  source);
  void* handle = dlopen((folder / "kernel.so").c_str(), RTLD_NOW);
  REQUIRE(handle != nullptr);
  return {std::shared_ptr<void>(handle, dlclose), static_cast<const settle_kernel*>(dlsym(handle, "kernel"))};
}

}  // namespace

std::vector<backend::Target> runnable_targets() {
  std::vector<backend::Target> targets = {backend::make_target()};
#if defined(__x86_64__)
  if (targets[0].machine.vector_bytes > 32) targets.push_back(backend::make_target("", "haswell"));
  targets.push_back(backend::make_target("", "x86-64"));
#endif
  return targets;
}

std::vector<Setting> settings(const std::vector<int>& widths) {
  std::vector<Setting> all = {{"C f32", 4, 1, load_through_c, true}, {"C f64", 8, 1, load_through_c, true}};
  for (const backend::Target& target : runnable_targets()) {
    const auto load = [target](const loops::Module& module) {
      return backend::compile(module, target, {}).kernel;
    };
    for (const int real_bytes : {4, 8}) {
      for (const int lanes : widths) {
        all.push_back({fmt::format("{} f{}x{}", target.cpu, real_bytes * 8, lanes), real_bytes, lanes, load});
      }
    }
  }
  return all;
}

loops::Module module_of(int real_bytes, const std::vector<int64_t>& sizes,
                        const std::function<void(Builder&, const Values&)>& body) {
  using loops::Kind;
  loops::Module module{.real_bytes = real_bytes};
  Builder code("task");
  const Value table = code.parameter({Kind::ArrayTable}, "arrays");
  for (const char* name : {"shared", "scratch"}) code.parameter({Kind::Pointer}, name);
  for (const char* name : {"batch", "first", "count"}) code.parameter({Kind::Integer}, name);
  Values addresses;
  for (const int64_t size : sizes) {
    addresses.push_back(code.emit(Op::ArrayAddress, {table}, std::ssize(module.arrays)));
    module.arrays.push_back(
        {fmt::format("array{}", module.arrays.size()), {size}, SETTLE_STATE, false, true});
  }
  body(code, addresses);
  module.functions.push_back(code.finish("a test"));
  module.tasks.push_back({.items = 1});
  return module;
}

std::vector<Numbers> run(const settle_kernel& kernel, const std::vector<Numbers>& arrays) {
  return kernel.real_bytes == 4 ? run_as<float>(kernel, arrays) : run_as<double>(kernel, arrays);
}

loops::Module elementwise_module(const Setting& setting, size_t inputs, int64_t size,
                                 const Formula& formula) {
  return module_of(setting.real_bytes, std::vector(inputs + 1, size),
                   [&](Builder& code, const Values& arrays) {
                     code.loop(code.integer(0), code.integer(size), setting.lanes, "i", [&](Value i) {
                       Values operands;
                       for (size_t input = 0; input < inputs; ++input)
                         operands.push_back(code.load(arrays[input], i, setting.lanes));
                       Value result = formula(code, operands);
                       if (code.type(result).kind != loops::Kind::Real)
                         result = code.emit(Op::ToReal, {result});
                       code.store(code.splat(result, setting.lanes), arrays.back(), i);
                     });
                   });
}

Numbers apply(const Setting& setting, const std::vector<Numbers>& inputs, const Formula& formula) {
  REQUIRE(inputs[0].size() % setting.lanes == 0);
  std::vector<Numbers> arrays = inputs;
  arrays.emplace_back(inputs[0].size());
  return run(*setting.load(elementwise_module(setting, inputs.size(), std::ssize(inputs[0]), formula)),
             arrays)
      .back();
}

bool same(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

TemporaryFolder::TemporaryFolder() {
  std::string name = std::filesystem::temp_directory_path() / "settle-test-XXXXXX";
  REQUIRE(mkdtemp(name.data()) != nullptr);
  path_ = name;
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

bool succeeds(const std::vector<std::string>& command) {
  std::vector<char*> words;
  words.reserve(command.size() + 1);
  for (const std::string& word : command) words.push_back(const_cast<char*>(word.c_str()));
  words.push_back(nullptr);
  pid_t child = 0;
  int status = -1;
  if (posix_spawnp(&child, words[0], nullptr, nullptr, words.data(), environ) == 0)
    waitpid(child, &status, 0);
  return status == 0;
}

bool compiles(const std::string& compiler, const std::vector<std::string>& arguments) {
  std::vector<std::string> command = {compiler,  "-std=c99", "-pedantic", "-Wall",
                                      "-Wextra", "-Werror",  "-O1"};
  command.emplace_back("-I" SETTLE_SOURCE_DIR "/runtime/core");
  command.insert(command.end(), arguments.begin(), arguments.end());
  return succeeds(command);
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const std::string& path, const std::string& bytes) {
  std::ofstream(path, std::ios::binary) << bytes;
}

}  // namespace settle::testing
