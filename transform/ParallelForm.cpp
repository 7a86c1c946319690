#include "transform/ParallelForm.h"

#include "ir/Evaluator.h"
#include "transform/Contract.h"
#include "transform/Effects.h"
#include "transform/RemoveState.h"

#include <llvm/ADT/STLExtras.h>

#include <map>

namespace costream {
namespace {

constexpr int64_t maxStateBytes = 64 << 10;
/// A long block is as many tokens as a work-item can comfortably keep in registers.
constexpr int64_t longBlockBytes = 128;
/// A folded `init` is only a few copies.
constexpr int64_t initSteps = 100'000;

std::optional<std::vector<StateScalar>> initialState(const Operator &op) {
  std::vector<StateScalar> state;
  if (op.state.empty())
    return state;
  int64_t bytes = 0;
  for (const VariableRef &variable : op.state)
    bytes += variable->type.size();
  Evaluator evaluator;
  evaluator.setStepBudget(initSteps);
  Effects effects = effectsOf(op);
  if (bytes > maxStateBytes || !effects.globals.empty() || effects.usesPointers ||
      evaluator.run(op.init))
    return std::nullopt;
  for (const VariableRef &variable : op.state) {
    std::span<const std::byte> contents = evaluator.bytesOf(variable);
    for (Leaf leaf : leavesOf(variable->type))
      state.push_back({Value::load(leaf.type, &contents[leaf.offset])});
  }
  return state;
}

class Search {
public:
  Search(const Operator &op, std::vector<int64_t> popBytes, const Settings &settings)
      : op_(op), settings_(settings), request_{std::move(popBytes)} {}

  std::optional<Trace> run() {
    if (!op_.state.empty() && !settings_.enables("state-removal"))
      return std::nullopt;
    std::optional<std::vector<StateScalar>> state = initialState(op_);
    if (!state)
      return std::nullopt;
    request_.state = std::move(*state);
    StateRemoval first = attempt();
    if (first.trace || request_.state.empty())
      return first.trace;
    // What stood in the way may be a position that cycles by itself.
    first.removed.resize(request_.state.size());
    for (size_t index = 0; index < request_.state.size(); ++index)
      request_.state[index].isKnown = !first.removed[index];
    return attempt().trace;
  }

private:
  StateRemoval attempt() {
    StateRemoval shortest = attempt(1);
    if (!shortest.prefersLongBlock)
      return shortest;
    StateRemoval longer = attempt(longBlock());
    return longer.trace ? longer : shortest;
  }

  StateRemoval attempt(int64_t leastFirings) {
    request_.leastFirings = leastFirings;
    std::optional<Trace> block = traceBlock(op_, request_);
    if (!block)
      return {};
    markExactTerms(block->flow);
    if (mayRegroup(settings_, "contraction"))
      block->flow = contractMultiplyAdds(block->flow);
    return removeState(*block, request_.state, mayRegroup(settings_, "recurrences"));
  }

  int64_t longBlock() const {
    int64_t bytes = sizeof(float);
    for (int64_t popped : request_.popBytes)
      bytes = std::max(bytes, popped);
    for (const VariableRef &output : op_.outputs)
      bytes = std::max(bytes, output->type.size());
    int64_t firings = 1;
    while (2 * firings * bytes <= longBlockBytes)
      firings *= 2;
    return firings;
  }

  const Operator &op_;
  const Settings &settings_;
  BlockRequest request_;
};

} // namespace

ParallelForms findParallelForms(const StreamGraph &graph, const Settings &settings) {
  std::map<std::pair<const Operator *, std::vector<int64_t>>, std::shared_ptr<const Trace>> known;
  ParallelForms forms;
  for (const Node &node : graph.nodes) {
    std::vector<int64_t> popBytes;
    for (EdgeId edge : node.inputs)
      popBytes.push_back(graph.edges[edge].pop * graph.edges[edge].token.size());
    auto [entry, isNew] = known.try_emplace({node.op.get(), popBytes});
    if (isNew && node.op && !node.outputs.empty())
      if (std::optional<Trace> trace = Search(*node.op, popBytes, settings).run())
        entry->second = std::make_shared<const Trace>(std::move(*trace));
    forms.push_back(entry->second);
  }
  return forms;
}

} // namespace costream
