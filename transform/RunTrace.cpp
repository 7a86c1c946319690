#include "transform/RunTrace.h"

#include "transform/ScanRule.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

/// The state after a block with this summary.
std::vector<Value> scanned(const ScanRule &rule, const std::vector<Value> &state,
                           const std::vector<Value> &summary) {
  DataflowBuilder folder;
  Summary earlier;
  Summary later;
  for (auto [before, own] : llvm::zip(state, summary)) {
    earlier.push_back(folder.constant(before));
    later.push_back(folder.constant(own));
  }
  std::vector<Value> after;
  for (Use word : rule.join(folder, earlier, later, 1))
    after.push_back(folder[word].value());
  return after;
}

class Runner {
public:
  Runner(const Trace &trace, const TraceRun &run)
      : trace_(trace), run_(run), state_(trace.scan ? trace.scan->initial : run.state) {}

  std::vector<Value> run() {
    std::vector<Value> outputs;
    std::vector<Value> stored = state_;
    for (; block_ < run_.blocks; ++block_) {
      for (const Term &term : trace_.flow.terms) {
        values_.push_back(evaluate(term));
        if (run_.adjust)
          run_.adjust(term, values_.back());
      }
      for (const Store &store : trace_.flow.stores)
        if (store.target == Trace::stateBuffer)
          stored[store.offset] = valueOf(store.value);
        else
          outputs.push_back(valueOf(store.value));
      state_ = trace_.scan ? scanned(*trace_.scan, state_, stored) : stored;
    }
    return outputs;
  }

private:
  Value valueOf(Use use) const {
    const int64_t block = block_ + use.shift;
    if (block >= 0)
      return values_[block * trace_.flow.size() + use.term];
    const std::vector<Value> &before = trace_.histories[trace_.flow[use].source];
    return before[std::min(-block, std::ssize(before)) - 1];
  }

  Value evaluate(const Term &term) const {
    std::array<Value, 3> operands;
    for (size_t index = 0; index < term.arity; ++index)
      operands[index] = valueOf(term.uses[index]);
    switch (term.kind) {
    case Term::Kind::Constant: return term.value();
    case Term::Kind::Clock: return Value::ofInteger(term.type, block_);
    case Term::Kind::History: return operands[0];
    case Term::Kind::Lookup: return Value::load(term.type, &trace_.tables[operands[0].bits]);
    case Term::Kind::Load:
      return Trace::isState(term) ? state_[term.offset()] : run_.input(term, block_);
    default: return apply(term.op, term.type, {operands.data(), term.arity}).value_or(Value{});
    }
  }

  const Trace &trace_;
  const TraceRun &run_;
  int64_t block_ = 0;
  std::vector<Value> state_;
  std::vector<Value> values_; ///< Of each term, in each block so far.
};

} // namespace

std::vector<Value> runTrace(const Trace &trace, const TraceRun &run) {
  return Runner(trace, run).run();
}

} // namespace costream
