#include "transform/LocaliseScratch.h"

#include "ir/Walk.h"
#include "transform/Effects.h"
#include "transform/MapOperators.h"
#include "transform/Trace.h"
#include "transform/loops/CountLoops.h"
#include "transform/loops/Inspector.h"
#include "transform/loops/Unwritten.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

/// Finds the state that some path reads before it has assigned the whole of it. Unlike a trace, it
/// copes with any control flow, but it cannot follow an array that is filled piece by piece.
class ExposedReads {
public:
  explicit ExposedReads(const Operator &op) : exposed_(op.state.size()) {
    for (size_t index = 0; index < op.state.size(); ++index)
      indexOf_[op.state[index].get()] = index;
    llvm::BitVector assigned(op.state.size());
    run(op.work, assigned);
  }

  bool contains(size_t index) const { return exposed_[index]; }

private:
  void read(const ExprRef &expr, const llvm::BitVector &assigned) {
    forEachExpr(expr, [&](const ExprRef &part) {
      const auto entry = indexOf_.find(part->variable.get());
      if (entry != indexOf_.end() && !assigned[entry->second])
        exposed_.set(entry->second);
    });
  }

  /// Locating a target reads its indices and pointers, but not the variable itself.
  void locate(const Expr &place, const llvm::BitVector &assigned) {
    if (place.kind == Expr::Kind::Element || place.kind == Expr::Kind::Member)
      locate(*place.operands[0], assigned);
    if (place.kind == Expr::Kind::Element || place.kind == Expr::Kind::Dereference)
      read(place.operands.back(), assigned);
  }

  void run(const Block &block, llvm::BitVector &assigned) {
    for (const Stmt &stmt : block) {
      visitOperands(stmt, assigned);
      if (const auto *branch = std::get_if<If>(&stmt.node)) {
        llvm::BitVector otherwise = assigned;
        run(branch->then, assigned);
        run(branch->otherwise, otherwise);
        assigned &= otherwise;
      } else if (const auto *loop = std::get_if<Loop>(&stmt.node)) {
        // The body may not run, and a `Continue` may skip any of it.
        for (const Block *part : {&loop->body, &loop->step}) {
          llvm::BitVector inside = assigned;
          run(*part, inside);
        }
      } else if (std::holds_alternative<Break>(stmt.node) ||
                 std::holds_alternative<Continue>(stmt.node) ||
                 std::holds_alternative<Return>(stmt.node)) {
        assigned.set();
      }
    }
  }

  void visitOperands(const Stmt &stmt, llvm::BitVector &assigned) {
    const ExprRef target = targetOf(stmt);
    // The target's node may also stand as a value, as in `x = x`.
    bool isLocated = false;
    forEachOperand(stmt, [&](const ExprRef &operand) {
      if (operand == target && !std::exchange(isLocated, true))
        locate(*operand, assigned);
      else
        read(operand, assigned);
    });
    if (target)
      if (const auto entry = indexOf_.find(target->variable.get()); entry != indexOf_.end())
        assigned.set(entry->second);
  }

  std::unordered_map<const Variable *, size_t> indexOf_;
  llvm::BitVector exposed_;
};

/// `code` with a fresh local in the place of each of `variables` that it mentions.
Block withLocals(const Block &code, const std::vector<VariableRef> &variables) {
  llvm::DenseSet<const Variable *> mentioned;
  forEachExpr(code, [&](const ExprRef &expr) { mentioned.insert(expr->variable.get()); });
  Block result;
  Substitution locals;
  for (const VariableRef &variable : variables) {
    if (!mentioned.contains(variable.get()))
      continue;
    Variable local = *variable;
    local.storage = Variable::Storage::Local;
    const VariableRef &made = locals[variable.get()] = std::make_shared<const Variable>(local);
    result.push_back({Declare{made}, variable->location});
  }
  llvm::append_range(result, substitute(code, locals));
  return result;
}

/// Whether `stmt` only copies a first value, as the statements that `foldInit` leaves do.
bool copiesFirstValue(const Stmt &stmt) {
  const auto *assign = std::get_if<Assign>(&stmt.node);
  return assign && assign->target->variable && assign->value->operands.empty() &&
         (!assign->value->variable ||
          assign->value->variable->storage == Variable::Storage::Constant);
}

Operator withoutState(const Operator &op, const std::vector<VariableRef> &scratch) {
  Operator result = op;
  std::erase_if(result.state, [&](const VariableRef &v) { return llvm::is_contained(scratch, v); });
  if (llvm::all_of(op.init, copiesFirstValue))
    std::erase_if(result.init, [&](const Stmt &stmt) {
      return llvm::is_contained(scratch, targetOf(stmt)->variable);
    });
  result.init = withLocals(result.init, scratch);
  result.work = withLocals(result.work, scratch);
  return result;
}

/// For firings too long to trace: if affine addresses show that all the state which `work` writes
/// is scratch, that state. A part that no firing writes must be zero, as a local's is.
std::vector<VariableRef> findLargeScratch(const Operator &op) {
  const Effects effects = effectsOf(op);
  const Effects work = effectsOf(op.work);
  std::vector<VariableRef> written;
  llvm::copy_if(op.state, std::back_inserter(written),
                [&](const VariableRef &variable) { return work.written.contains(variable.get()); });
  if (written.empty() || effects.usesPointers || work.prints || work.drawsRandom ||
      llvm::any_of(written, [](const VariableRef &v) { return v->type.isScalar(); }))
    return {};
  loops::Inspector inspector(/*steps=*/0);
  const std::optional<loops::CountedWork> counted = loops::countWork(op.work, inspector);
  const Effects init = effectsOf(op.init);
  auto isScratch = [&](const VariableRef &variable) {
    return loops::overwrites(counted->code, variable) ||
           (!init.written.contains(variable.get()) &&
            loops::leavesRestAlone(counted->code, variable));
  };
  return counted && llvm::all_of(written, isScratch) ? written : std::vector<VariableRef>{};
}

Operator localise(const Operator &op, TraceBudget &budget) {
  if (op.state.empty())
    return op;
  const Effects effects = effectsOf(op);
  const ExposedReads exposed(op);
  std::vector<bool> traced;
  auto isScratch = [&](size_t index) {
    if (effects.escaped.contains(op.state[index].get()))
      return false;
    if (!exposed.contains(index))
      return true;
    if (traced.empty())
      traced = readsEarlierState(op, budget);
    return !traced[index];
  };

  std::vector<VariableRef> scratch;
  for (size_t index = 0; index < op.state.size(); ++index)
    if (isScratch(index))
      scratch.push_back(op.state[index]);
  const Operator result = withoutState(op, scratch);
  return withoutState(result, findLargeScratch(result));
}

} // namespace

StreamGraph localiseScratch(StreamGraph graph) {
  TraceBudget budget;
  return mapOperators(std::move(graph), [&](const Operator &op) { return localise(op, budget); });
}

} // namespace costream
