#include "partition/Work.h"

#include "ir/Walk.h"
#include "transform/Ranges.h"

namespace costream {
namespace {

constexpr double unknownTrips = 8;
constexpr double divisionWork = 8;
constexpr double libraryWork = 30;
constexpr double callWork = 5;
constexpr double bytesPerWord = 4;
/// Keeps sums finite, however deep the loops nest.
constexpr double mostWork = 1e30;

double workOf(const Expr &expr) {
  if (expr.kind == Expr::Kind::Element || expr.kind == Expr::Kind::Dereference)
    return 1;
  if (expr.kind != Expr::Kind::Apply)
    return 0;
  if (isLibraryFunction(expr.op))
    return libraryWork;
  return expr.op == Op::Divide || expr.op == Op::Remainder || expr.op == Op::Sqrt ? divisionWork
                                                                                  : 1;
}

class WorkEstimator {
public:
  double workOf(const Block &code) { return workOf(code, Ranges(code)); }

private:
  double workOf(const Block &block, const Ranges &ranges) {
    double work = 0;
    for (const Stmt &stmt : block)
      work += workOf(stmt, ranges);
    return std::min(work, mostWork);
  }

  double workOf(const Stmt &stmt, const Ranges &ranges) {
    double own = 0;
    forEachOperand(stmt, [&](const ExprRef &operand) {
      forEachExpr(operand, [&](const ExprRef &expr) { own += costream::workOf(*expr); });
    });
    double inner = 0;
    forEachBlock(stmt, [&](const Block &block) { inner += workOf(block, ranges); });
    if (const auto *loop = std::get_if<Loop>(&stmt.node))
      return (own + inner) * static_cast<double>(ranges.tripsOf(*loop).value_or(unknownTrips));
    if (const auto *call = std::get_if<Call>(&stmt.node))
      return own + callWork + workOf(*call->callee);
    if (const auto *assign = std::get_if<Assign>(&stmt.node);
        assign && !assign->value->type.isScalar())
      return own + static_cast<double>(assign->value->type.size()) / bytesPerWord;
    if (std::holds_alternative<Print>(stmt.node) || std::holds_alternative<Random>(stmt.node))
      return own + libraryWork;
    return own + inner / 2;
  }

  double workOf(const Function &function) {
    // The entry that goes in first is what a recursive call costs.
    if (functions_.try_emplace(&function, libraryWork).second && function.body)
      functions_[&function] = workOf(*function.body);
    return functions_[&function];
  }

  std::unordered_map<const Function *, double> functions_;
};

} // namespace

double estimateWork(const Block &code) { return WorkEstimator().workOf(code); }

std::vector<double> estimateWork(const StreamGraph &graph, const Rates &rates) {
  WorkEstimator estimator;
  std::unordered_map<const Operator *, double> firings;
  std::vector<double> work(graph.nodes.size());
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node &node = graph.nodes[id];
    if (node.op) {
      const auto [entry, isNew] = firings.try_emplace(node.op.get());
      if (isNew)
        entry->second = 1 + estimator.workOf(node.op->work);
      work[id] = entry->second * static_cast<double>(rates.repetitions[id]);
    } else {
      for (const EdgeId edge : node.outputs.empty() ? node.inputs : node.outputs)
        work[id] += bytesPerIteration(graph, rates, edge) / bytesPerWord;
    }
  }
  return work;
}

double bytesPerIteration(const StreamGraph &graph, const Rates &rates, EdgeId edge) {
  const Edge &stream = graph.edges[edge];
  return static_cast<double>(rates.repetitions[stream.from]) * static_cast<double>(stream.push) *
         static_cast<double>(stream.token.size());
}

} // namespace costream
