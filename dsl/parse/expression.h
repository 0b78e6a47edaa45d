// The grammar of expressions. Each function throws SyntaxError at a fault.
#pragma once

#include "dsl/parse/cursor.h"

namespace settle::dsl {

syntax::Node parse_expression(Cursor& cursor);

// A number, a name, an element, a call, or anything in brackets.
syntax::Node parse_primary(Cursor& cursor);

// NAME or NAME[expression, ...]
syntax::Target parse_target(Cursor& cursor);

// Whether an expression can begin that far ahead. It tells a keyword from a name of the same spelling.
bool starts_expression(const Cursor& cursor, size_t ahead);

}  // namespace settle::dsl
