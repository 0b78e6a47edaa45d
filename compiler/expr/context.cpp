#include "compiler/expr/context.h"

#include <algorithm>
#include <bit>
#include <boost/container/small_vector.hpp>
#include <boost/container_hash/hash.hpp>
#include <cmath>
#include <deque>
#include <numeric>
#include <unordered_map>

namespace settle::ir {
namespace {

// The fields that make a node what it is, as words. Numbers go by their bits, so that NaN equals itself.
class Identity {
 public:
  template <class... Fields>
  explicit Identity(const Fields&... fields) {
    (add(fields), ...);
  }
  bool operator==(const Identity&) const = default;
  struct Hash {
    size_t operator()(const Identity& identity) const {
      return boost::hash_range(identity.words_.begin(), identity.words_.end());
    }
  };

 private:
  template <class Field>
  void add(const Field& field) {
    if constexpr (std::is_same_v<Field, double>) {
      words_.push_back(std::bit_cast<int64_t>(field));
    } else if constexpr (std::is_same_v<Field, Carry>) {
      add(field.initial), add(field.next), add(field.position);
    } else if constexpr (requires { field.id(); }) {
      words_.push_back(field.id());
    } else if constexpr (requires { field.begin(); }) {
      add(field.size());
      for (const auto& element : field) add(element);
    } else {
      words_.push_back(static_cast<int64_t>(field));
    }
  }

  boost::container::small_vector<int64_t, 16> words_;
};

template <class Child>
void inherit(Node& node, Handle<Child> child) {
  if (!child) return;
  node.axes |= child->axes;
  node.loops |= child->loops;
  node.per_sample |= child->per_sample;
  node.after_batch |= child->after_batch;
  node.has_units |= child->has_units;
  node.total &= child->total;
}

template <class Child>
void inherit(Node& node, const std::vector<Child>& children) {
  for (Child child : children) inherit(node, child);
}

bool is_total(const ExprNode& node) {
  switch (node.op) {
    case Op::Constant:
    case Op::Add: return std::isfinite(node.value);
    case Op::Power: return dsl::is_whole(node.exponent) && node.exponent.numerator() > 0;
    case Op::Pow:
    case Op::Exp:
    case Op::Log: return false;
    default: return true;
  }
}

template <class Stored>
class Table {
 public:
  // `complete` fills in what a new node depends on.
  Handle<Stored> intern(Identity identity, Stored& node, Context* context, uint32_t& last_id, auto complete) {
    auto [place, is_new] = known_.try_emplace(std::move(identity), nullptr);
    if (is_new) {
      node.context = context;
      node.id = ++last_id;
      complete();
      place->second = &nodes_.emplace_back(std::move(node));
    }
    return Handle<Stored>(place->second);
  }

 private:
  std::deque<Stored> nodes_;
  std::unordered_map<Identity, const Stored*, Identity::Hash> known_;
};

}  // namespace

struct Context::Tables {
  Table<IndexNode> indices;
  Table<ExprNode> exprs;
  Table<ArrayNode> arrays;
  Table<LoopNode> loops;
  std::unordered_map<Array, Origin> origins;
  uint32_t last_id = 0;
};

Context::Context() : tables_(std::make_unique<Tables>()) {}
Context::~Context() = default;

Index Context::intern(IndexNode node) {
  Identity identity(node.op, node.value, node.operands, node.coefficients, node.table, node.high);
  return tables_->indices.intern(std::move(identity), node, this, tables_->last_id, [&] {
    inherit(node, node.operands);
    inherit(node, node.table);
    if (node.op == IndexOp::Axis) node.axes = AxisSet{1} << node.value;
    if (node.op == IndexOp::Counter) node.loops = 1U << node.value;
  });
}

Expr Context::intern(ExprNode node) {
  Identity identity(node.op, node.value, node.exponent.numerator(), node.exponent.denominator(),
                    node.operands, node.coefficients, node.indices, node.array);
  return tables_->exprs.intern(std::move(identity), node, this, tables_->last_id, [&] {
    node.total = is_total(node);
    inherit(node, node.operands);
    inherit(node, node.indices);
    inherit(node, node.array);
  });
}

Array Context::intern(ArrayNode node) {
  Identity identity(node.kind, node.shape, node.name, node.role, node.per_sample, node.data, node.domain,
                    node.body, node.reducer, node.over_batch, node.target, node.run, node.depth, node.slot,
                    node.loop);
  return tables_->arrays.intern(std::move(identity), node, this, tables_->last_id, [&] {
    inherit(node, node.body);
    inherit(node, node.target);
    inherit(node, node.run);
    inherit(node, node.loop);
    node.axes = 0;
    if (node.kind == ArrayKind::Variable) node.has_units = node.role == Role::Unit;
    if (node.kind == ArrayKind::Carried) node.loops = 1U << node.depth;
    if (node.over_batch) node.per_sample = false, node.after_batch = true;
  });
}

Loop Context::intern(LoopNode node) {
  Identity identity(node.depth, node.trips, node.carries, node.active);
  return tables_->loops.intern(std::move(identity), node, this, tables_->last_id, [&] {
    for (const Carry& carry : node.carries) inherit(node, carry.next), inherit(node, carry.position);
    node.loops &= ~(1U << node.depth);
    for (const Carry& carry : node.carries) inherit(node, carry.initial);
    inherit(node, node.trips);
    node.per_sample = true;
  });
}

void Context::set_origin(Array array, Origin origin) {
  if (array->kind != ArrayKind::Carried) tables_->origins.insert({array, std::move(origin)});
}

const Origin* Context::origin(Array array) const {
  const auto found = tables_->origins.find(array);
  return found == tables_->origins.end() ? nullptr : &found->second;
}

int64_t element_count(const Shape& shape) {
  return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies<>());
}

}  // namespace settle::ir
