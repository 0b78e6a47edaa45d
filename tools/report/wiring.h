// Which arrays drive which, in one phase.
#pragma once

#include <map>

#include "compiler/derive/model.h"

namespace settle::report {

// An input, a unit array, or a pair of unit arrays.
struct Node {
  std::string name;
  std::string kind;  // input, unit or clamped
  ir::Shape shape;
  std::set<std::string> parameters;  // that it reads, but on no link: biases and recurrent weights
};

// Between two nodes, of which the first comes earlier.
struct Link {
  bool forward = false;
  bool backward = false;
  std::set<std::string> parameters;
};

struct Wiring {
  std::vector<Node> nodes;
  std::map<std::pair<int, int>, Link> links;
};

Wiring wiring_of(const derive::Model& model, const derive::Phase& phase);

}  // namespace settle::report
