#include "transform/FilledOutputs.h"

#include "ir/Walk.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/STLExtras.h>

#include <set>

namespace costream {
namespace {

constexpr int64_t mostStatements = 200'000;
constexpr int64_t largestWindow = 1 << 20;

struct Write {
  const Variable *window;
  int64_t offset;
  int64_t size;

  // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 misreads the comparison with 0.
  auto operator<=>(const Write &) const = default;
};
using Writes = std::set<Write>;
using Known = std::unordered_map<const Variable *, Value>;

template <typename Predicate>
bool anyStmt(const Block &block, Predicate holds) {
  bool found = false;
  forEachStmt(block, [&](const Stmt &stmt) { found = found || holds(stmt); });
  return found;
}

const Variable *windowWrittenBy(const Stmt &stmt) {
  const ExprRef target = targetOf(stmt);
  const Variable *root = target ? rootOf(*target).get() : nullptr;
  return root && root->storage == Variable::Storage::Output ? root : nullptr;
}

/// Whether `block` can break or continue the loop that it is part of.
bool jumpsOut(const Block &block) {
  return llvm::any_of(block, [](const Stmt &stmt) {
    if (const auto *branch = std::get_if<If>(&stmt.node))
      return jumpsOut(branch->then) || jumpsOut(branch->otherwise);
    return std::holds_alternative<Break>(stmt.node) || std::holds_alternative<Continue>(stmt.node);
  });
}

/// Runs code on the variables whose values no token decides, and collects the writes that are sure.
class WriteFinder {
public:
  void run(const Block &block, Writes &writes) {
    for (const Stmt &stmt : block) {
      ++statements_;
      if (const auto *branch = std::get_if<If>(&stmt.node))
        run(*branch, writes);
      else if (const auto *loop = std::get_if<Loop>(&stmt.node))
        run(*loop, writes);
      else if (const auto *declare = std::get_if<Declare>(&stmt.node))
        known_[declare->variable.get()] = {declare->variable->type.scalar(), 0};
      else if (const ExprRef target = targetOf(stmt))
        store(stmt, *target, writes);
    }
  }

private:
  std::optional<Value> evaluate(const Expr &expr) const {
    if (expr.kind == Expr::Kind::Literal)
      return expr.value;
    if (const auto entry = known_.find(expr.variable.get()); entry != known_.end())
      return entry->second;
    if (expr.kind != Expr::Kind::Apply)
      return std::nullopt;
    llvm::SmallVector<Value, 3> operands;
    for (const ExprRef &operand : expr.operands) {
      const std::optional<Value> value = evaluate(*operand);
      if (!value)
        return std::nullopt;
      operands.push_back(*value);
    }
    // The device's math library may round otherwise than ours.
    return isLibraryFunction(expr.op)
               ? std::nullopt
               : apply(expr.op, expr.type.scalar(), {operands.data(), operands.size()});
  }

  std::optional<int64_t> offsetOf(const Expr &place) const {
    if (place.kind == Expr::Kind::Variable)
      return 0;
    const Type &outer = place.operands[0]->type;
    const std::optional<int64_t> base = offsetOf(*place.operands[0]);
    if (base && place.kind == Expr::Kind::Member)
      return *base + outer.fields()[place.field].offset;
    const std::optional<Value> index = base ? evaluate(*place.operands[1]) : std::nullopt;
    if (!index || index->bits >= static_cast<uint64_t>(outer.length()))
      return std::nullopt;
    return *base + index->asInteger() * place.type.size();
  }

  void store(const Stmt &stmt, const Expr &target, Writes &writes) {
    if (const Variable *window = windowWrittenBy(stmt))
      if (const std::optional<int64_t> offset = offsetOf(target))
        writes.insert({window, *offset, target.type.size()});
    const auto *assign = std::get_if<Assign>(&stmt.node);
    const bool isFollowed = assign && target.variable && target.type.isScalar();
    if (const std::optional<Value> value = isFollowed ? evaluate(*assign->value) : std::nullopt)
      known_[target.variable.get()] = *value;
    else
      known_.erase(target.variable.get());
  }

  void run(const If &branch, Writes &writes) {
    if (const std::optional<Value> condition = evaluate(*branch.condition))
      return run(condition->isZero() ? branch.otherwise : branch.then, writes);
    Writes first;
    Writes second;
    Known other = known_;
    run(branch.then, first);
    std::swap(known_, other);
    run(branch.otherwise, second);
    std::erase_if(known_, [&](const auto &entry) {
      const auto twin = other.find(entry.first);
      return twin == other.end() || twin->second != entry.second;
    });
    std::set_intersection(first.begin(), first.end(), second.begin(), second.end(),
                          std::inserter(writes, writes.end()));
  }

  void run(const Loop &loop, Writes &writes) {
    if (anyStmt(loop.body, windowWrittenBy) && !jumpsOut(loop.body) && !jumpsOut(loop.step)) {
      for (std::optional<Value> condition;
           ++statements_ < mostStatements && (condition = evaluate(*loop.condition));) {
        if (condition->isZero())
          return;
        run(loop.body, writes);
        run(loop.step, writes);
      }
    }
    for (const Block *block : {&loop.body, &loop.step})
      forEachStmt(*block, [&](const Stmt &stmt) {
        if (const ExprRef target = targetOf(stmt))
          known_.erase(target->variable.get());
      });
  }

  Known known_;
  int64_t statements_ = 0;
};

/// Whether `window` is mentioned anywhere but as the root of a target.
bool isRead(const Block &code, const Variable &window) {
  int64_t mentions = 0;
  forEachExpr(code, [&](const ExprRef &expr) { mentions += expr->variable.get() == &window; });
  forEachStmt(code, [&](const Stmt &stmt) { mentions -= windowWrittenBy(stmt) == &window; });
  return mentions > 0;
}

bool covers(const Writes &writes, const Variable &window) {
  if (window.type.size() > largestWindow)
    return false;
  llvm::BitVector bytes(window.type.size());
  for (const Write &write : writes)
    if (write.window == &window)
      bytes.set(write.offset, write.offset + write.size);
  return llvm::all_of(leavesOf(window.type), [&](const Leaf &leaf) { return bytes[leaf.offset]; });
}

} // namespace

std::vector<bool> fillsOutputs(const Operator &op) {
  Writes writes;
  if (!findReturn(op.work))
    WriteFinder().run(op.work, writes);
  std::vector<bool> filled;
  for (const VariableRef &window : op.outputs)
    filled.push_back(!isRead(op.work, *window) && covers(writes, *window));
  return filled;
}

} // namespace costream
