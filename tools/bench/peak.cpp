// Measures the machine's f32 peak: independent fused multiply-adds in registers, on every core.
#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "compiler/backend/backend.h"
#include "compiler/loops/builder.h"
#include "tools/api/stopwatch.h"

namespace {

using namespace settle;
using loops::Kind;
using loops::Op;
using loops::Value;

constexpr int kChains = 12;
constexpr int64_t kRounds = 20'000'000;

loops::Function multiply_adds(int lanes) {
  loops::Builder b("multiply_adds");
  b.parameter({Kind::ArrayTable}, "arrays");
  b.parameter({Kind::Pointer}, "shared");
  const Value scratch = b.parameter({Kind::Pointer}, "scratch");
  for (const char* name : {"batch", "first", "count"}) b.parameter({Kind::Integer}, name);
  const Value factor = b.load(scratch, b.integer(0), lanes);
  std::vector<Value> chains(kChains);
  for (int k = 0; k < kChains; ++k) chains[k] = b.variable(b.real(k, lanes), "chain");
  b.loop(b.integer(0), b.integer(kRounds), 1, "round", [&](Value) {
    for (Value chain : chains) b.set(chain, b.emit(Op::MultiplyAdd, {factor, factor, b.get(chain)}));
  });
  for (int k = 0; k < kChains; ++k) b.store(b.get(chains[k]), scratch, b.integer(int64_t{k + 1} * lanes));
  return b.finish("");
}

}  // namespace

int main() {
  const backend::Target target = backend::make_target();
  const int lanes = target.machine.vector_bytes / 4;
  const int threads = settle_default_threads();
  const loops::Module module{
      .functions = {multiply_adds(lanes)}, .tasks = {{.items = threads}}, .scratch_bytes = 4096};
  const backend::LoadedKernel kernel = backend::compile(module, target).kernel;
  std::vector<char> workspace(settle_workspace_bytes(kernel.get(), 1, threads));
  double best = 0;
  for (int run = 0; run < 10; ++run) {
    const Stopwatch watch;
    settle_run(kernel.get(), nullptr, 1, workspace.data(), threads, SETTLE_ALL_PARTS);
    best = std::max(best, 2.0 * kChains * kRounds * lanes * threads / watch.seconds());
  }
  fmt::print("{{\"operations_per_second\": {}}}\n", best);
}
