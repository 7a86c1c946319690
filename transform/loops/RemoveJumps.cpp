#include "transform/loops/RemoveJumps.h"

#include "transform/loops/Counted.h"

#include <llvm/ADT/STLExtras.h>

namespace costream::loops {
namespace {

/// Whether a `Jump` in `code` is outside its loops.
template <typename Jump>
bool mayJump(const Block &code) {
  return llvm::any_of(code, [](const Stmt &stmt) {
    const auto *branch = std::get_if<If>(&stmt.node);
    return branch ? mayJump<Jump>(branch->then) || mayJump<Jump>(branch->otherwise)
                  : std::holds_alternative<Jump>(stmt.node);
  });
}

template <typename Jump>
bool mustJump(const Block &code) {
  return llvm::any_of(code, [](const Stmt &stmt) {
    const auto *branch = std::get_if<If>(&stmt.node);
    return branch ? mustJump<Jump>(branch->then) && mustJump<Jump>(branch->otherwise)
                  : std::holds_alternative<Jump>(stmt.node);
  });
}

/// For a `Jump` that goes to the end of `code`. Leaves those that would need code to be copied.
template <typename Jump>
Block skipRest(Block code) {
  const auto first = llvm::find_if(code, [](const Stmt &stmt) { return mayJump<Jump>({stmt}); });
  if (first == code.end())
    return code;
  auto *branch = std::get_if<If>(&first->node);
  if (!branch) {
    code.erase(first, code.end());
    return code;
  }
  const bool thenJumps = mustJump<Jump>(branch->then);
  if (!thenJumps && !mustJump<Jump>(branch->otherwise) && first + 1 != code.end())
    return code;
  std::move(first + 1, code.end(),
            std::back_inserter(thenJumps ? branch->otherwise : branch->then));
  editBlocks(*first, [](Block &arm) { arm = skipRest<Jump>(std::move(arm)); });
  code.erase(first + 1, code.end());
  return code;
}

Block removeFromLoops(Block code) {
  Block out;
  for (Stmt &stmt : code) {
    editBlocks(stmt, [](Block &inner) { inner = removeFromLoops(std::move(inner)); });
    if (auto *loop = std::get_if<Loop>(&stmt.node)) {
      if (mustJump<Break>(loop->body) && !mayJump<Continue>(loop->body))
        if (Block once = skipRest<Break>(loop->body); !hasJump(once)) {
          out.push_back({If{loop->condition, std::move(once)}, stmt.location});
          continue;
        }
      loop->body = skipRest<Continue>(std::move(loop->body));
    }
    out.push_back(std::move(stmt));
  }
  return out;
}

} // namespace

Block removeJumps(Block work) { return skipRest<Return>(removeFromLoops(std::move(work))); }

} // namespace costream::loops
