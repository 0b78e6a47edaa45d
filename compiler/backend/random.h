// The runtime's random numbers as IR, bit for bit.
#pragma once

#include "compiler/backend/term.h"

namespace settle::backend {

// The two halves of a key are reals, as kernels receive them.
struct RandomStream {
  Term key0;
  Term key1;
  int64_t number;
};

// As settle_uniform and settle_shuffle.
Term uniform(const RandomStream& stream, Term element, Term step);
Term shuffle(const RandomStream& stream, Term step, Term position, Term size);

}  // namespace settle::backend
