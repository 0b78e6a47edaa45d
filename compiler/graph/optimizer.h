// The optimisers and the constraints on parameters, as part of the graph, so that they fuse with the
// gradient.
#pragma once

#include "compiler/graph/system.h"

namespace settle::graph {

// A gradient made to fit `symmetric` and `hollow`.
ir::Array project(const dsl::Param& param, ir::Array gradient);

// The new parameters and optimiser state. `gradients` follows Model::parameters, with null for one that
// stays.
std::vector<ir::Output> optimizer_step(const derive::Model& model, const std::vector<ir::Array>& gradients,
                                       Settings& settings);

}  // namespace settle::graph
