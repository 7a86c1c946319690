#include "partition/native/LoopChoice.h"

#include "ir/Walk.h"
#include "partition/Spread.h"
#include "partition/Work.h"
#include "partition/native/CoreModel.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

/// A shorter firing is not worth dividing among threads.
constexpr double leastSharedCycles = 200'000;
/// What blocking in registers saves, on sums that would otherwise wait for each addition.
constexpr double gainOfBlocking = 6;

/// Whether a step does several sums of floats side by side. A C++ compiler may not regroup a sum,
/// and seldom finds the loop to interleave it with.
bool blocksSums(const Spread::Step &step) {
  bool sums = false;
  forEachStmt(step.code, [&](const Stmt &stmt) {
    const auto *assign = std::get_if<Assign>(&stmt.node);
    if (!assign || !assign->target->variable || assign->value->kind != Expr::Kind::Apply)
      return;
    const Expr &value = *assign->value;
    sums |= isFloat(value.type.scalar()) && (value.op == Op::Fma || value.op == Op::Add) &&
            llvm::any_of(value.operands, [&](const ExprRef &operand) {
              return operand->variable == assign->target->variable;
            });
  });
  return sums && llvm::any_of(step.axes, [](const Spread::Axis &axis) { return axis.run > 1; });
}

} // namespace

LoopChoice chooseLoops(const StreamGraph &graph, const Region &region) {
  const double cycles =
      estimateWork(graph.nodes[region.nodes.front()].op->work) * core::cyclesPerScalarOp;
  const Spread *spread = region.spread.get();
  if (spread && llvm::any_of(spread->steps, blocksSums))
    return {.hasPlainCode = false, .hasSteps = true, .cycles = cycles / gainOfBlocking};
  return {.hasSteps = spread && spread->firings == 1 && cycles >= leastSharedCycles,
          .cycles = cycles};
}

} // namespace costream
