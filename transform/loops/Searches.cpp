#include "transform/loops/Searches.h"

#include "transform/loops/Affine.h"

#include <llvm/ADT/STLExtras.h>

namespace costream::loops {
namespace {

/// Counted loops, each of which ends the one before, and the branch that ends the last.
struct Search {
  std::vector<VariableRef> indices;
  std::vector<Block> definitions; ///< What comes first in each loop.
  If branch;

  Block around(Stmt innermost) const {
    Block code{std::move(innermost)};
    for (size_t depth = indices.size(); depth-- > 0;) {
      code.insert(code.begin(), definitions[depth].begin(), definitions[depth].end());
      code = {makeLoop(indices[depth], std::move(code))};
    }
    return withFreshLocals(code);
  }
};

std::optional<Search> takeApart(const Stmt &loop, const Variables &results) {
  Search search;
  const Stmt *stmt = &loop;
  for (; indexOf(*stmt) && !bodyOf(*stmt).empty(); stmt = &bodyOf(*stmt).back()) {
    search.indices.push_back(indexOf(*stmt));
    const Block &before =
        search.definitions.emplace_back(bodyOf(*stmt).begin(), bodyOf(*stmt).end() - 1);
    if (!changedBy(before).empty() ||
        llvm::any_of(mentionedIn(before), [&](auto &used) { return results.contains(used); }))
      return std::nullopt;
  }
  const auto *branch = std::get_if<If>(&stmt->node);
  if (!branch || branch->then.size() < 2 || !branch->otherwise.empty())
    return std::nullopt;
  search.branch = *branch;
  return search;
}

/// The assignment of the extreme, if all the others only overwrite one place each.
const Assign *findExtreme(const If &branch, const Variables &results, const Variables &inside) {
  const Expr &test = *branch.condition;
  if (!isApply(test, Op::Less) && !isApply(test, Op::Greater))
    return nullptr;
  const Assign *extreme = nullptr;
  for (const Stmt &stmt : branch.then) {
    const auto *assign = std::get_if<Assign>(&stmt.node);
    if (!assign || mentionsAny(assign->value, results) || mentionsAny(assign->target, inside))
      return nullptr;
    for (const int side : {0, 1})
      if (isSame(*test.operands[side], *assign->target) &&
          isSame(*test.operands[1 - side], *assign->value))
        extreme = assign;
  }
  auto isDistinct = [&](const Stmt &stmt) {
    const ExprRef target = targetOf(stmt);
    return addressOf(*target) &&
           (target == extreme->target || rootOf(*target) != rootOf(*extreme->target) ||
            areApart(*target, *extreme->target));
  };
  return extreme && llvm::all_of(branch.then, isDistinct) ? extreme : nullptr;
}

} // namespace

std::optional<Block> splitSearch(const Stmt &loop) {
  const Variables results = changedBy({loop});
  const std::optional<Search> search = takeApart(loop, results);
  const Assign *extreme =
      search ? findExtreme(search->branch, results, declaredIn({loop})) : nullptr;
  if (!extreme)
    return std::nullopt;
  const auto &[best, value] = *extreme;
  const ExprRef &improves = search->branch.condition;

  Block code;
  const ExprRef before = define(code, makeLocal("before", best->type), best);
  llvm::append_range(code, search->around({If{improves, {{*extreme}}}}));
  const ExprRef first = define(code, makeLocal("first", Scalar::I32), integer(INT32_MAX));

  Block again;
  for (const Block &definitions : search->definitions)
    llvm::append_range(again, definitions);
  llvm::append_range(again, search->branch.then);
  ExprRef trip = integer(0);
  int64_t trips = 1;
  for (const VariableRef &index : llvm::reverse(search->indices)) {
    trip = binary(Op::Add, trip, binary(Op::Multiply, makeVariable(index), trips));
    again = replace(again, makeVariable(index),
                    binary(Op::Remainder, binary(Op::Divide, first, trips), countOf(*index)));
    if ((trips *= countOf(*index)) > INT32_MAX)
      return std::nullopt;
  }
  const Stmt note{Assign{first, binary(Op::Min, first, trip)}};
  llvm::append_range(code, search->around({If{binary(Op::Equal, value, best), {note}}}));
  const Op beats = isSame(*improves->operands[0], *best) ? mirrored(improves->op) : improves->op;
  code.push_back({If{binary(beats, best, before), withFreshLocals(again)}});
  return code;
}

} // namespace costream::loops
