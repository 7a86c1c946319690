#include "transform/loops/Prune.h"

#include <llvm/ADT/STLExtras.h>

namespace costream::loops {
namespace {

using Live = std::unordered_set<VariableRef>;

/// Goes through code backwards, with the scalars that may still be read.
class Pruner {
public:
  Pruner(const Block &code, const Checks &checks) : checks_(checks), scalars_(declaredIn(code)) {
    scalars_.remove_if([](const VariableRef &v) { return !v->type.isScalar() || countOf(*v) > 0; });
  }

  Block run(Block code, Live &live) {
    Block kept;
    Variables mentioned;
    for (Stmt &stmt : llvm::reverse(code)) {
      if (const auto *declare = std::get_if<Declare>(&stmt.node)) {
        live.erase(declare->variable);
        if (mentioned.contains(declare->variable))
          kept.push_back(std::move(stmt));
      } else if (isNeeded(stmt, live)) {
        addReads(stmt, live);
        mentioned.set_union(mentionedIn(Block{stmt}));
        kept.push_back(std::move(stmt));
      }
    }
    std::reverse(kept.begin(), kept.end());
    return kept;
  }

private:
  void addReads(const Stmt &stmt, Live &live) const {
    forEachAccess(stmt, [&](const ExprRef &place, bool isWrite) {
      if (!isWrite && scalars_.contains(place->variable))
        live.insert(place->variable);
    });
  }

  bool isNeeded(Stmt &stmt, Live &live) {
    if (const auto *assign = std::get_if<Assign>(&stmt.node))
      return !scalars_.contains(assign->target->variable) ||
             live.erase(assign->target->variable) > 0 || checks_.mayFault(assign->value);
    if (auto *branch = std::get_if<If>(&stmt.node)) {
      Live other = live;
      branch->then = run(std::move(branch->then), live);
      branch->otherwise = run(std::move(branch->otherwise), other);
      live.merge(other);
      return !branch->then.empty() || !branch->otherwise.empty() ||
             checks_.mayFault(branch->condition);
    }
    if (auto *loop = std::get_if<Loop>(&stmt.node)) {
      addReads(stmt, live);
      settle(*loop, live);
      if (!indexOf(stmt))
        return true;
      privatise(loop->body, live);
      return !loop->body.empty();
    }
    if (std::holds_alternative<Break>(stmt.node) || std::holds_alternative<Continue>(stmt.node))
      live.insert(atJump_.begin(), atJump_.end());
    return true;
  }

  /// Grows `live` to what may be read from the head of `loop` on.
  void settle(Loop &loop, Live &live) {
    const Live outer = atJump_;
    for (;;) {
      Live inside = atJump_ = live;
      Block step = run(loop.step, inside);
      atJump_.insert(inside.begin(), inside.end());
      Block body = run(loop.body, inside);
      const size_t before = live.size();
      live.merge(inside);
      if (live.size() == before) {
        loop.step = std::move(step);
        loop.body = std::move(body);
        break;
      }
    }
    atJump_ = outer;
  }

  void privatise(Block &body, const Live &live) const {
    Substitution copies;
    for (const VariableRef &variable : changedBy(body))
      if (scalars_.contains(variable) && !live.contains(variable)) {
        copies[variable.get()] = std::make_shared<const Variable>(*variable);
        body.insert(body.begin(), {Declare{variable}, variable->location});
      }
    if (!copies.empty())
      body = substitute(body, copies);
  }

  const Checks &checks_;
  Variables scalars_;
  Live atJump_;
};

} // namespace

Block prune(Block code, const Checks &checks) {
  Live live;
  Pruner pruner(code, checks);
  return pruner.run(std::move(code), live);
}

} // namespace costream::loops
