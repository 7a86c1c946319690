#include "partition/Work.h"

#include "ir/Evaluator.h"
#include "ir/Walk.h"
#include "transform/Ranges.h"

#include <llvm/ADT/STLExtras.h>

#include <random>

namespace costream {
namespace {

constexpr double unknownTrips = 8;
constexpr double divisionWork = 8;
constexpr double libraryWork = 30;
constexpr double callWork = 5;
constexpr double bytesPerWord = 4;
/// Keeps sums finite, however deep the loops nest.
constexpr double mostWork = 1e30;

/// The bounds of nested loops that depend on each other multiply to far more than ever runs. So a
/// firing that seems this long is tried out, within budgets of steps for it and for the program.
constexpr double leastWorkToTry = 1e6;
constexpr int64_t mostStepsOfFiring = 500'000;
constexpr int64_t mostStepsOfProgram = 5'000'000;
constexpr int64_t mostWindowBytes = 1 << 20;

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

/// The steps of a first firing on windows of bytes from `nextByte`, if it ends within `budget`.
std::optional<int64_t> countSteps(const Operator &op, int64_t &budget,
                                  const std::function<std::byte()> &nextByte) {
  std::vector<Bytes> windows;
  std::vector<std::byte *> addresses;
  for (const VariableRef &window : llvm::concat<const VariableRef>(op.inputs, op.outputs)) {
    if (window->type.size() > std::min(mostWindowBytes, budget))
      return std::nullopt;
    budget -= window->type.size();
    std::ranges::generate(windows.emplace_back(window->type.size()), nextByte);
    addresses.push_back(windows.back().data());
  }
  Evaluator evaluator;
  const int64_t allowed = std::min(budget, mostStepsOfFiring);
  evaluator.setStepBudget(allowed);
  const Evaluator::Instance instance = evaluator.instantiate(op);
  const bool started = !evaluator.init(instance);
  const int64_t afterInit = evaluator.stepsLeft();
  const bool ended = started && !evaluator.fire(instance, {addresses.data(), op.inputs.size()},
                                                std::span(addresses).subspan(op.inputs.size()));
  budget -= allowed - evaluator.stepsLeft();
  return ended ? std::optional(afterInit - evaluator.stepsLeft()) : std::nullopt;
}

/// Trusts the trial only if zeros and noise agree, since otherwise the data decides.
double correctByTrial(const Operator &op, double work, int64_t &budget) {
  if (work < leastWorkToTry || budget <= 0)
    return work;
  std::minstd_rand noise;
  const std::optional<int64_t> steps = countSteps(op, budget, [] { return std::byte{}; });
  return steps && steps == countSteps(op, budget, [&] { return std::byte(noise()); })
             ? static_cast<double>(*steps)
             : work;
}

} // namespace

double estimateWork(const Block &code) { return WorkEstimator().workOf(code); }

std::vector<double> estimateWork(const StreamGraph &graph, const Rates &rates) {
  WorkEstimator estimator;
  int64_t budget = mostStepsOfProgram;
  std::unordered_map<const Operator *, double> firings;
  std::vector<double> work(graph.nodes.size());
  for (size_t id = 0; id < graph.nodes.size(); ++id) {
    const Node &node = graph.nodes[id];
    if (node.op) {
      const auto [entry, isNew] = firings.try_emplace(node.op.get());
      if (isNew)
        entry->second = 1 + correctByTrial(*node.op, estimator.workOf(node.op->work), budget);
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
