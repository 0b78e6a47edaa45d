// Owns and interns the nodes of one program. Not thread-safe.
#pragma once

#include <memory>
#include <string>

#include "compiler/expr/expr.h"

namespace settle::ir {

// Where an array came from, for dumps. It is no part of the array's identity.
struct Origin {
  std::string name;
  int line = 0;
};

class Context {
 public:
  Context();
  ~Context();
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  // These neither simplify nor check: they are for build.h.
  Index intern(IndexNode node);
  Expr intern(ExprNode node);
  Array intern(ArrayNode node);
  Loop intern(LoopNode node);

  // The first origin given to an array stays.
  void set_origin(Array array, Origin origin);
  const Origin* origin(Array array) const;

 private:
  struct Tables;
  std::unique_ptr<Tables> tables_;
};

}  // namespace settle::ir
