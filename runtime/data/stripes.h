#pragma once

#include "runtime/data/table.h"

namespace settle::data {

// Twelve 4×4 images of stripes: each of four directions, which is the label, at each of three offsets.
Table stripes_table();

}  // namespace settle::data
