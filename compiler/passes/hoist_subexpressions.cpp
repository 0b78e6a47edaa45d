#include <algorithm>
#include <bit>

#include "compiler/expr/cost.h"
#include "compiler/expr/rewrite.h"
#include "compiler/passes/passes.h"

namespace settle::passes {
namespace {

using namespace ir;

// Less work than this is cheaper to repeat than to store and load.
constexpr double kWorthKeeping = 4;

// What makes an expression take more than one value. Only the innermost of its loops matters.
struct Variation {
  AxisSet axes = 0;
  int depth = 0;
  bool per_sample = false;

  static Variation of(Expr e) { return {e->axes, int(std::bit_width(e->loops)), e->per_sample}; }
  bool operator==(const Variation&) const = default;
  bool within(const Variation& other) const {
    return (axes & ~other.axes) == 0 && depth <= other.depth && per_sample <= other.per_sample;
  }
  int rank() const { return std::popcount(axes) + depth + int(per_sample); }
};

double weight_of(Expr root) {
  double weight = 0;
  for (Expr e : subexpressions(root)) weight += operation_weight(e);
  return weight;
}

class Hoister : public Rewriter {
  // Splits one array's body. Its own memory of nodes is needed, as what is hoisted depends on the array.
  class BodySplitter {
   public:
    BodySplitter(Hoister& hoister, Array array)
        : hoister_(hoister), array_(array), whole_(Variation::of(array->body)) {
      whole_.axes = first_axes(array->domain.size());
    }

    Expr split(Expr e) {
      if (e->operands.empty()) return hoister_(e);
      if (const auto found = done_.find(e); found != done_.end()) return found->second;
      const Expr result = deserves_array(e) ? hoister_(enclose(e)) : e->op == Op::Uniform ? e : regroup(e);
      return done_[e] = result;
    }

   private:
    bool deserves_array(Expr e) const {
      // A read of a scaled array is simplified to the same thing, so enclosing it would never end.
      const Expr scaled = split_content(e).second;
      if (scaled->operands.empty()) return false;
      const Variation own = Variation::of(e);
      if (own == whole_) {
        // A costly value within a large reduction is too many numbers to keep.
        if (array_->kind == ArrayKind::Reduce)
          return is_costly(e) && array_->shape.empty() && !array_->over_batch;
        return is_costly(e) && e != array_->body;
      }
      if (arrays_read(e).empty()) return weight_of(e) >= 3 * kWorthKeeping;
      return (own.axes && (array_->kind == ArrayKind::Reduce || own.depth < whole_.depth)) ||
             weight_of(e) >= kWorthKeeping || e->op == Op::PackPair;
    }

    // The terms or factors that vary less than the whole are combined first, so that they can be hoisted
    // together.
    Expr regroup(Expr e) {
      std::vector<Expr> parts = e->operands;
      if (e->op != Op::Add && e->op != Op::Multiply) {
        for (Expr& part : parts) part = split(part);
        return with_operands(e, std::move(parts));
      }
      const bool is_sum = e->op == Op::Add;
      for (size_t k = 0; is_sum && k < parts.size(); ++k) parts[k] = e->coefficients[k] * parts[k];
      std::ranges::sort(parts, {},
                        [](Expr part) { return std::pair(Variation::of(part).rank(), part.id()); });
      const Variation own = Variation::of(e);
      std::vector<Expr> groups;
      for (auto part = parts.begin(); part != parts.end(); ++part) {
        const auto host = std::find_if(part + 1, parts.end(), [&](Expr other) {
          return Variation::of(other) != own && Variation::of(*part).within(Variation::of(other));
        });
        if (host != parts.end()) {
          *host = is_sum ? *host + *part : *host * *part;
        } else if (const auto [content, rest] = split_content(*part); rest) {
          groups.push_back(content * split(rest));
        } else {
          groups.push_back(*part);
        }
      }
      return is_sum ? add(*e->context, groups) + e->value : multiply(*e->context, groups);
    }

    Hoister& hoister_;
    Array array_;
    Variation whole_;
    std::unordered_map<Expr, Expr> done_;
  };

  Array rewrite(Array array) override {
    if (!array->body) return Rewriter::rewrite(array);
    const Expr body = BodySplitter(*this, array).split(array->body);
    return body == array->body ? array : map(array->shape, with_body(array, body));
  }
};

}  // namespace

Graph hoist_subexpressions(const Graph& graph) { return Hoister()(graph); }

}  // namespace settle::passes
