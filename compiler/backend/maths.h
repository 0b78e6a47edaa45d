// Elementary functions as straight-line code on vectors of f32 or f64. LLVM's own become a call for each
// lane. Each is right at 0, at the infinities and at NaN, and within a few units in the last place elsewhere.
// They rely on the runtime's flushing of denormals, and give 0 for results below twice the least normal
// number.
#pragma once

#include "compiler/backend/term.h"

namespace settle::backend {

Term exp(Term x);
Term log(Term x);
Term tanh(Term x);
Term sigmoid(Term x);
Term softplus(Term x);
Term pow(Term base, Term exponent);
// x ^ (-1 / degree)
Term inverse_root(Term x, int64_t degree);

}  // namespace settle::backend
