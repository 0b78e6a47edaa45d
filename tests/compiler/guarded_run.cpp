#include "tests/compiler/guarded_run.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstring>
#include <deque>

#include "runtime/data/tensor.h"

namespace settle::test {
namespace {

class GuardedBytes {
 public:
  GuardedBytes(size_t bytes, bool at_end)
      : page_(sysconf(_SC_PAGESIZE)),
        usable_((bytes + page_ - 1) / page_ * page_),
        mapping_(static_cast<char*>(
            mmap(nullptr, usable_ + 2 * page_, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0))),
        data_(mapping_ + page_ + (at_end ? usable_ - bytes : 0)) {
    if (mapping_ == MAP_FAILED) throw std::bad_alloc();
    allow(PROT_READ | PROT_WRITE);
    std::memset(mapping_ + page_, 0xff, usable_);
  }
  GuardedBytes(const GuardedBytes&) = delete;
  GuardedBytes& operator=(const GuardedBytes&) = delete;
  ~GuardedBytes() { munmap(mapping_, usable_ + 2 * page_); }

  void* data() const { return data_; }
  void allow(int access) const { mprotect(mapping_ + page_, usable_, access); }

 private:
  size_t page_;
  size_t usable_;
  char* mapping_;
  char* data_;
};

}  // namespace

interpret::Arrays run_guarded(const settle_kernel& kernel, const interpret::Arrays& given, int64_t batch,
                              int threads) {
  const data::RealType type = kernel.real_bytes == 4 ? data::RealType::F32 : data::RealType::F64;
  const bool at_end = threads % 2 == 1;
  std::deque<GuardedBytes> memory;
  std::vector<void*> pointers;
  data::Arrays written;
  for (const settle_array& array : std::span(kernel.arrays, kernel.array_count)) {
    const int64_t size =
        data::element_count({array.shape, array.shape + array.rank}) * (array.per_sample ? batch : 1);
    const GuardedBytes& bytes = memory.emplace_back(size * kernel.real_bytes, at_end);
    data::Tensor tensor = data::Tensor::wrap({size}, type, pointers.emplace_back(bytes.data()));
    for (int64_t k = 0; array.role != SETTLE_OUTPUT && k < size; ++k)
      tensor.set(k, given.at(array.name).at(k));
    if (array.written) {
      written[array.name] = tensor;
    } else {
      bytes.allow(PROT_READ);
    }
  }
  const GuardedBytes workspace(settle_workspace_bytes(&kernel, batch, threads), at_end);
  if (settle_run(&kernel, pointers.data(), batch, workspace.data(), threads, SETTLE_ALL_PARTS) != 0)
    throw std::logic_error("the runtime refused the call");
  interpret::Arrays outputs;
  for (const auto& [name, tensor] : written) outputs[name] = tensor.values();
  return outputs;
}

}  // namespace settle::test
