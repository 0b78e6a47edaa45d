// A compiled kernel, with its arrays bound and a workspace that calls reuse.
#pragma once

#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/core/settle_runtime.h"
#include "runtime/data/tensor.h"

namespace settle::train {

using data::Arrays;
using data::RealType;
using data::Shape;
using data::Tensor;
using Settings = std::map<std::string, double>;

// A slot is a place in the kernel's list of arrays. Names are looked up once, so a call allocates nothing.
class Runner {
 public:
  static constexpr int kAbsent = -1;

  // The kernel must outlive the runner.
  Runner(const settle_kernel& kernel, int threads);

  RealType type() const { return type_; }
  int slot_count() const { return kernel_->array_count; }
  const settle_array& array(int slot) const { return kernel_->arrays[slot]; }
  int find(const std::string& name) const { return settle_find_array(kernel_, name.c_str()); }
  // The slots whose names start with `prefix`, by the rest of their names.
  std::map<std::string, int> find_all(std::string_view prefix) const;
  // Without a batch axis.
  Shape shape(int slot) const;
  // With a batch axis, if the array has one.
  Shape shape(int slot, int64_t batch) const;

  // The caller keeps the elements alive while the runner uses them.
  void bind(int slot, const Tensor& tensor);
  // Binds what one sample of another runner's last call was given. State for each sample is left out, as that
  // call has replaced it.
  void bind_sample_of(const Runner& other, int64_t row);
  // Binds zeros that the runner keeps alive, and returns them.
  Tensor allocate(int slot, int64_t batch);
  // Makes room for calls on up to `batch` samples: the workspace, random keys, and any output or state that
  // is not bound or is too small. What SETTLE_PREPARE left is lost.
  void reserve(int64_t batch);

  // Passes over settings that the kernel does not have.
  void set(const Settings& settings);
  void set(int slot, int64_t element, double value) {
    if (type_ == RealType::F32) {
      static_cast<float*>(pointers_[slot])[element] = static_cast<float>(value);
    } else {
      static_cast<double*>(pointers_[slot])[element] = value;
    }
  }
  double get(int slot, int64_t element) const {
    return type_ == RealType::F32 ? static_cast<const float*>(pointers_[slot])[element]
                                  : static_cast<const double*>(pointers_[slot])[element];
  }

  // Keys what the kernel draws, for samples that are numbered from `first`.
  void seed(uint64_t seed, uint64_t update, int64_t first, int64_t count);
  // The gradient is divided by this many samples.
  void average_over(int64_t samples);

  void run(int64_t batch, int parts = SETTLE_ALL_PARTS);

 private:
  bool holds(int slot, int64_t batch) const;

  const settle_kernel* kernel_;
  int threads_;
  RealType type_;
  std::vector<void*> pointers_;
  std::vector<int64_t> sample_sizes_;
  std::vector<int64_t> bound_sizes_;
  std::vector<Tensor> owned_;
  std::shared_ptr<void> workspace_;
  int64_t workspace_batch_ = -1;
  int key_;
  int order_;
  int batch_scale_;
};

}  // namespace settle::train
