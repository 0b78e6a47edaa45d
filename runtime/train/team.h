// The processes that share one run.
#pragma once

#include <type_traits>
#include <vector>

#include "runtime/data/tensor.h"

namespace settle::train {

// Every process must make the same calls in the same order.
class Team {
 public:
  virtual ~Team() = default;
  virtual int rank() const = 0;
  virtual int size() const = 0;
  // How many of the processes are on this machine.
  virtual int local_size() const = 0;
  // Replaces `values` by their sum over the processes, which is the same on each.
  virtual void sum(data::Tensor& values) = 0;
  // `all` takes `bytes` from each process, in the order of their ranks.
  virtual void gather(const void* own, void* all, size_t bytes) = 0;

  template <class Value>
    requires std::is_trivially_copyable_v<Value>
  std::vector<Value> gather(const Value& own) {
    std::vector<Value> all(size());
    gather(&own, all.data(), sizeof(Value));
    return all;
  }
};

struct Share {
  int64_t first = 0;
  int64_t count = 0;
};

// This process's part of `total` things. Without a team, all of them.
inline Share share_of(int64_t total, const Team* team) {
  if (team == nullptr) return {0, total};
  const int64_t first = total * team->rank() / team->size();
  return {first, total * (team->rank() + 1) / team->size() - first};
}

}  // namespace settle::train
