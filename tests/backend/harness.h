// Small modules for tests, and ways to run them.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "compiler/backend/backend.h"
#include "compiler/loops/builder.h"

namespace settle::testing {

using loops::Builder;
using loops::Op;
using loops::Value;
using Numbers = std::vector<double>;
using Values = std::vector<Value>;

// One way of turning a module into code, with the reals and the lanes to try it on.
struct Setting {
  std::string name;
  int real_bytes = 4;
  int lanes = 1;
  std::function<backend::LoadedKernel(const loops::Module&)> load;

  bool uses_libm = false;

  double rounded(double number) const { return real_bytes == 4 ? static_cast<float>(number) : number; }
};

// The host, and each older x86 CPU whose code it can run.
std::vector<backend::Target> runnable_targets();
// Each such target, in f32 and f64, at each of these widths; and C source, which is scalar.
std::vector<Setting> settings(const std::vector<int>& widths);

// `body` gets the address of each array. The module has one task, of one item, whose function comes last.
loops::Module module_of(int real_bytes, const std::vector<int64_t>& sizes,
                        const std::function<void(Builder&, const Values&)>& body);

// Returns the arrays as the kernel leaves them.
std::vector<Numbers> run(const settle_kernel& kernel, const std::vector<Numbers>& arrays);

// Applies `formula` to each element of the inputs, whose sizes are one multiple of the lanes.
using Formula = std::function<Value(Builder&, const Values&)>;
loops::Module elementwise_module(const Setting& setting, size_t inputs, int64_t size, const Formula& formula);
Numbers apply(const Setting& setting, const std::vector<Numbers>& inputs, const Formula& formula);

// Equal, or both NaN.
bool same(double a, double b);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::filesystem::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  std::filesystem::path path_;
};

// Runs a program without a shell, and returns whether it succeeded.
bool succeeds(const std::vector<std::string>& command);
// The same for a C compiler, on strict C99 that may include the runtime's header.
bool compiles(const std::string& compiler, const std::vector<std::string>& arguments);

std::string read_file(const std::string& path);
void write_file(const std::string& path, const std::string& bytes);

}  // namespace settle::testing
