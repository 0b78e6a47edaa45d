// The plan of a kernel: buffers, and the steps that fill them. It says what runs when, but holds no loops
// yet.
#pragma once

#include <deque>
#include <map>
#include <string>
#include <variant>

#include "compiler/schedule/tiling.h"

namespace settle::schedule {

enum class Storage {
  External,  // one of the caller's arrays
  Constant,
  Shared,   // in the workspace, for all samples
  Rows,     // in the workspace, for each sample of the batch: what one task leaves for another
  Scratch,  // a thread's own, for one tile
};

struct Buffer {
  std::string name;
  Storage storage = Storage::Scratch;
  Layout layout;
  int id = 0;
  // External, Constant: its place in the module's list. Otherwise an offset in Reals; for Rows, for each
  // sample.
  int64_t place = 0;
};

struct Store {
  ir::Expr value;  // in the axes of the group
  Buffer* buffer = nullptr;
  std::vector<ir::Index> subscripts;
  bool adds = false;
};

struct Reduction {
  ir::Array array;
  Tiling tiling;
  std::map<ir::Expr, Buffer*> copies;  // for Tiling::copies
};

// One nest of loops over `shape`. For each block of it, the reductions are worked out; then, element by
// element, the maps are, and last the stores are made.
struct Group {
  ir::Shape shape;
  bool per_sample = false;
  std::vector<Reduction> reductions;
  std::vector<ir::Array> maps;
  std::vector<Store> stores;
  Buffer* cleared = nullptr;             // the buffer that a store adds to, which starts at zero
  std::map<ir::Array, Buffer*> sources;  // where it finds the arrays that it does not work out
};

// The same array in another layout.
struct Copy {
  Buffer* from = nullptr;
  Buffer* to = nullptr;
};

struct Sort {
  ir::Array array;
  Buffer* to = nullptr;
  std::map<ir::Array, Buffer*> sources;
};

struct Step;

struct Repeat {
  ir::Loop loop;
  std::vector<Step> body;
  std::map<ir::Array, Buffer*> sources;  // for the count of trips
  std::vector<Buffer*> carries;
  Buffer* active = nullptr;
};

struct Step : std::variant<Group, Copy, Sort, Repeat> {
  using variant::variant;
};

// Steps that run in order on a tile of samples, or one step over shared arrays that threads divide.
struct Task {
  std::vector<Step> steps;
  settle_part part = SETTLE_RELAX;
  int stage = 0;
};

struct Plan {
  Policy policy;
  std::deque<Buffer> buffers;
  std::vector<Task> tasks;
  bool compacts = false;
  // Its arrays, constants and sizes; the functions come later.
  loops::Module module;

  Buffer* add_buffer(std::string name, Storage storage, Layout layout, int64_t place = 0) {
    return &buffers.emplace_back(
        Buffer{std::move(name), storage, std::move(layout), int(buffers.size()), place});
  }
};

struct Footprint {
  std::vector<Buffer*> read;
  std::vector<Buffer*> written;
  // Both, each once, in order of first use.
  std::vector<Buffer*> all() const;
};

// Of a Repeat, that of all its steps.
Footprint footprint(const Step& step);

Plan make_plan(const ir::Graph& graph, const Options& options);

// Gives each buffer its place, and the module its sizes. Scratch buffers share memory where they can.
void allocate(Plan& plan);

// The name of an array, for buffers and comments.
std::string name_of(ir::Array array);

}  // namespace settle::schedule
