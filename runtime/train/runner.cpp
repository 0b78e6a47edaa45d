#include "runtime/train/runner.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <cstdlib>

#include "runtime/train/random.h"

namespace settle::train {
namespace {

// Packed weights are read again at each step, and on small pages they would not fit in the TLB.
std::shared_ptr<void> allocate_workspace(size_t bytes) {
  constexpr size_t kHugePage = size_t{2} << 20U;
  const size_t alignment = bytes >= kHugePage / 4 ? kHugePage : data::kAlignment;
  const size_t rounded = (bytes + alignment - 1) / alignment * alignment;
  void* memory = std::aligned_alloc(alignment, rounded);
  if (memory == nullptr) {
    throw data::DataError(fmt::format(
        "there is not the memory for a workspace of {} MiB; try a smaller batch", rounded >> 20U));
  }
  if (alignment == kHugePage) madvise(memory, rounded, MADV_HUGEPAGE);
  return {memory, std::free};
}

}  // namespace

Runner::Runner(const settle_kernel& kernel, int threads)
    : kernel_(&kernel),
      threads_(threads),
      type_(kernel.real_bytes == 4 ? RealType::F32 : RealType::F64),
      pointers_(kernel.array_count),
      bound_sizes_(kernel.array_count),
      owned_(kernel.array_count),
      key_(find("random/key")),
      order_(find("random/order")),
      batch_scale_(find("learn/batch_scale")) {
  for (int slot = 0; slot < slot_count(); ++slot) sample_sizes_.push_back(data::element_count(shape(slot)));
  for (int slot = 0; slot < slot_count(); ++slot) {
    if (array(slot).role == SETTLE_SETTING) allocate(slot, 1);
  }
}

std::map<std::string, int> Runner::find_all(std::string_view prefix) const {
  std::map<std::string, int> slots;
  for (int slot = 0; slot < slot_count(); ++slot) {
    const std::string_view name = array(slot).name;
    if (name.starts_with(prefix)) slots.emplace(name.substr(prefix.size()), slot);
  }
  return slots;
}

Shape Runner::shape(int slot) const { return {array(slot).shape, array(slot).shape + array(slot).rank}; }

Shape Runner::shape(int slot, int64_t batch) const {
  Shape whole = shape(slot);
  if (array(slot).per_sample) whole.insert(whole.begin(), batch);
  return whole;
}

void Runner::bind(int slot, const Tensor& tensor) {
  if (tensor.type() != type_)
    throw std::logic_error(fmt::format("'{}' has the wrong type", array(slot).name));
  pointers_[slot] = tensor.storage().get();
  bound_sizes_[slot] = tensor.size();
}

void Runner::bind_sample_of(const Runner& other, int64_t row) {
  for (int slot = 0; slot < slot_count(); ++slot) {
    const int theirs = other.find(array(slot).name);
    if (theirs == kAbsent || (array(slot).per_sample && array(slot).written)) continue;
    const int64_t skipped = array(slot).per_sample ? row * sample_sizes_[slot] : 0;
    pointers_[slot] = static_cast<char*>(other.pointers_[theirs]) + skipped * kernel_->real_bytes;
    bound_sizes_[slot] = sample_sizes_[slot];
  }
}

Tensor Runner::allocate(int slot, int64_t batch) {
  owned_[slot] = Tensor(shape(slot, batch), type_);
  bind(slot, owned_[slot]);
  return owned_[slot];
}

bool Runner::holds(int slot, int64_t batch) const {
  return bound_sizes_[slot] >= sample_sizes_[slot] * (array(slot).per_sample ? batch : 1);
}

void Runner::reserve(int64_t batch) {
  for (int slot = 0; slot < slot_count(); ++slot) {
    const bool ours = array(slot).role == SETTLE_OUTPUT || array(slot).role == SETTLE_STATE || slot == key_;
    if (ours && !holds(slot, batch)) allocate(slot, batch);
  }
  if (batch <= workspace_batch_) return;
  workspace_ = allocate_workspace(settle_workspace_bytes(kernel_, batch, threads_));
  workspace_batch_ = batch;
}

void Runner::set(const Settings& settings) {
  for (const auto& [name, value] : settings) {
    if (const int slot = find(name); slot != kAbsent) set(slot, 0, value);
  }
}

void Runner::seed(uint64_t seed, uint64_t update, int64_t first, int64_t count) {
  const auto write_key = [&](int slot, int64_t row, uint64_t sample) {
    const Key key = random_key(seed, update, sample);
    set(slot, 2 * row, key[0]);
    set(slot, 2 * row + 1, key[1]);
  };
  if (order_ != kAbsent) write_key(order_, 0, kWholeBatch);
  if (key_ == kAbsent) return;
  for (int64_t row = 0; row < count; ++row) write_key(key_, row, first + row);
}

void Runner::average_over(int64_t samples) {
  if (batch_scale_ != kAbsent) set(batch_scale_, 0, 1.0 / static_cast<double>(samples));
}

void Runner::run(int64_t batch, int parts) {
  for (int slot = 0; slot < slot_count(); ++slot) {
    if (!holds(slot, batch)) throw std::logic_error(fmt::format("'{}' is not bound", array(slot).name));
  }
  if (batch > workspace_batch_ ||
      settle_run(kernel_, pointers_.data(), batch, workspace_.get(), threads_, parts) != 0) {
    throw std::logic_error("a kernel was called with a bad version, batch or thread count");
  }
}

}  // namespace settle::train
