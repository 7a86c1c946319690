#include "transform/RemoveState.h"

#include "transform/Counters.h"
#include "transform/Orbit.h"
#include "transform/Recurrence.h"
#include "transform/ShiftedBits.h"

#include <llvm/ADT/STLExtras.h>

#include <map>

namespace costream {
namespace {

constexpr size_t maxRecurrenceOrder = 16;
constexpr int32_t maxStages = 24;
constexpr int64_t maxVisits = 20'000'000;

using Group = std::vector<int64_t>; ///< Scalars of the state.

bool isExactFloat(const Term &term) { return term.isExact && isFloat(term.type); }

/// Copies the terms of a block as their operands become available. Each scalar of the state becomes
/// available once its next value is, or else with the others of its cycle.
class Remover {
public:
  Remover(const Trace &block, std::span<const StateScalar> state, RemovalOptions options)
      : whole_(block), block_(block.flow), state_(state), options_(options), next_(state.size()),
        loads_(state.size()),
        copies_(block_.terms.size()), trace_{.tables = block.tables, .firings = block.firings} {
    for (const Store &store : block_.stores)
      if (store.target == Trace::stateBuffer)
        next_[store.offset] = store.value;
      else
        outputs_.push_back(store);
    for (TermId id = 0; id < block_.size(); ++id)
      if (Trace::isState(block_.terms[id]))
        loads_[block_.terms[id].offset()] = {id};
  }

  StateRemoval run() {
    std::vector<Use> roots;
    for (const Store &store : outputs_)
      roots.push_back(store.value);
    Group pending = missingFor(roots);
    StateRemoval result{.removed = std::vector<bool>(state_.size(), true)};
    for (int64_t scalar : pending)
      result.removed[scalar] = false;
    const Group needed = pending;
    bool isStuck = false;
    for (copyReadyTerms(); !pending.empty() && visits_ <= maxVisits; copyReadyTerms()) {
      isStuck = !removeDelays(pending) && !removeCycle(pending);
      if (isStuck)
        break;
      llvm::erase_if(pending, [&](int64_t scalar) {
        return result.removed[scalar] = isCopied(loads_[scalar]);
      });
    }
    for (int64_t scalar : counters_)
      result.removed[scalar] = false;
    if (pending.empty())
      finish();
    if (pending.empty() && trace_.stages <= maxStages)
      result.trace = trace_;
    result.regrouped = regrouped_;
    result.culprits = isStuck ? culprits_ : needed;
    result.reason = isStuck ? reason_ : "passes through too many stages of arithmetic";
    result.prefersLongBlock = prefersLongBlock_ || trace_.stages > 2;
    return result;
  }

private:
  bool isCopied(Use use) const { return copies_[use.term].has_value(); }
  Use copyOf(Use use) const { return copies_[use.term].value_or(Use{}); }

  void copyReadyTerms() {
    visits_ += block_.size();
    for (TermId id = 0; id < block_.size(); ++id) {
      Term term = block_.terms[id];
      if (copies_[id] || Trace::isState(term) ||
          !llvm::all_of(term.operands(), [&](Use operand) { return isCopied(operand); }))
        continue;
      for (Use &operand : term.operands())
        operand = copyOf(operand);
      copies_[id] = builder_.flow.add(term);
    }
  }

  /// The state that `pending` waits for, directly or through other state.
  Group missingFor(std::vector<Use> pending) {
    Group missing;
    std::vector<bool> seen(block_.terms.size());
    for (; !pending.empty(); ++visits_) {
      Use use = pending.back();
      pending.pop_back();
      if (seen[use.term] || isCopied(use))
        continue;
      seen[use.term] = true;
      llvm::append_range(pending, block_[use].operands());
      if (Trace::isState(block_[use]))
        pending.push_back(next_[missing.emplace_back(block_[use].offset())]);
    }
    llvm::sort(missing);
    return missing;
  }

  Use addHistory(Use value, std::vector<Value> before) {
    trace_.histories.push_back(std::move(before));
    return builder_.flow.add({.kind = Term::Kind::History,
                              .type = builder_[value].type,
                              .arity = 1,
                              .source = static_cast<int32_t>(trace_.histories.size() - 1),
                              .uses = {value}});
  }

  /// `value` a block earlier. The taps of a shift register all share one history.
  Use delayed(Use value, Value initial) {
    if (builder_[value].kind == Term::Kind::History) {
      std::vector<Value> &before = trace_.histories[builder_[value].source];
      if (std::ssize(before) == -value.shift) {
        before.push_back(initial);
        return value.later(-1);
      }
    }
    return addHistory(value, {initial}).later(-1);
  }

  bool removeDelays(const Group &pending) {
    bool removedAny = false;
    auto remove = [&](int64_t scalar) {
      if (isCopied(loads_[scalar]) || !isCopied(next_[scalar]))
        return;
      copies_[loads_[scalar].term] = delayed(copyOf(next_[scalar]), state_[scalar].initial);
      removedAny = true;
    };
    // Both ways, since a register can shift in either.
    llvm::for_each(pending, remove);
    llvm::for_each(llvm::reverse(pending), remove);
    return removedAny;
  }

  /// Takes a cycle that waits for no other.
  bool removeCycle(const Group &pending) {
    Group cycle = pending;
    for (size_t index = 0; index < cycle.size() && visits_ <= maxVisits;) {
      Group inner = missingFor({next_[cycle[index]]});
      index = inner.size() < cycle.size() ? 0 : index + 1;
      cycle = inner;
    }
    culprits_ = cycle;
    reason_ =
        "depends on its own earlier value and on the input, and is no linear recurrence of floats";
    if (cycle.size() == 1 && (removeCounter(cycle.front()) || removeShiftedBits(cycle.front())))
      return true;
    return removeRecurrence(cycle) || (options_.tabulates && tabulate(cycle));
  }

  bool removeCounter(int64_t scalar) {
    std::optional<Counter> counter =
        solveCounter(block_, loads_[scalar], next_[scalar], state_[scalar].initial, builder_);
    if (!counter)
      return false;
    copies_[loads_[scalar].term] = counter->value;
    counters_.push_back(scalar);
    prefersLongBlock_ |= counter->isCostly;
    return true;
  }

  /// If a block leaves none of the old bits, its next value follows from any old value.
  bool removeShiftedBits(int64_t scalar) {
    const StateScalar &state = state_[scalar];
    TermId load = loads_[scalar].term;
    std::vector<uint64_t> masks = findBitsFrom(block_, load);
    if (uint64_t left = masks[next_[scalar].term] & state.demanded; left != 0) {
      prefersLongBlock_ |= left != (masks[load] & state.demanded);
      return false;
    }
    std::vector<std::optional<Use>> exact = copies_;
    copies_[load] = builder_.constant(state.initial);
    copyReadyTerms();
    exact[load] = delayed(copyOf(next_[scalar]), state.initial);
    copies_ = std::move(exact);
    return true;
  }

  bool tabulate(const Group &cycle) {
    Orbit orbit(whole_, state_, next_, cycle);
    if (!orbit.dependsOnInput())
      reason_ = "does not depend on the input, but is no counter and takes too long to repeat";
    if (!orbit.findRepetition())
      return false;
    Use row = orbit.buildRow(builder_);
    for (int64_t scalar : cycle)
      copies_[loads_[scalar].term] = orbit.buildValue(scalar, row, builder_, trace_.tables);
    prefersLongBlock_ = true;
    return true;
  }

  /// Splits the next value of `scalar` into `row` times the cycle's state, and the rest.
  std::optional<LinearForm> splitRecurrence(const Group &cycle, int64_t scalar,
                                            std::vector<double> &row) {
    // Opening a mere scaling lets the sum share its operand with the block's own code.
    auto opening = [&](TermId id) {
      const Term &term = block_.terms[id];
      bool scales = term.is(Op::Multiply) || term.is(Op::Negate) || term.is(Op::Convert);
      return scales || !isCopied({id}) ? Opening::Open : Opening::Closed;
    };
    if (!isFloat(state_[scalar].initial.type))
      return std::nullopt;
    LinearForm rest;
    // Latest first, so that each has its whole weight before it is expanded.
    std::map<TermId, double, std::greater<>> pending{{next_[scalar].term, 1}};
    for (; !pending.empty(); pending.erase(pending.begin())) {
      auto [root, scale] = *pending.begin();
      std::optional<LinearForm> form = expandLinear(block_, {root}, opening, maxVisits);
      if (!form)
        return std::nullopt;
      for (auto [value, weight] : *form) {
        const Term &term = block_[value];
        auto [a, b, addend] = term.uses;
        if (isCopied(value)) {
          rest.push_back({copyOf(value), scale * weight});
        } else if (Trace::isState(term)) {
          row[llvm::find(cycle, term.offset()) - cycle.begin()] += scale * weight;
        } else if (term.is(Op::Fma) && !term.isExact && isCopied(a) && isCopied(b)) {
          rest.push_back({builder_.apply(Op::Multiply, copyOf(a), copyOf(b)), scale * weight});
          pending[addend.term] += scale * weight;
        } else {
          return std::nullopt;
        }
      }
    }
    return rest;
  }

  bool removeRecurrence(const Group &cycle) {
    if (cycle.size() > maxRecurrenceOrder) {
      reason_ = "feeds back through more than 16 values";
      return false;
    }
    if (llvm::any_of(cycle, [&](int64_t scalar) { return isExactFloat(block_[next_[scalar]]); }))
      reason_ = "feeds back, and the operator turns it into an integer, so it cannot be regrouped";
    Recurrence recurrence;
    for (int64_t scalar : cycle) {
      std::optional<LinearForm> addition =
          splitRecurrence(cycle, scalar, recurrence.step.emplace_back(cycle.size()));
      if (!addition)
        return false;
      recurrence.additions.push_back(*addition);
      recurrence.initial.push_back(state_[scalar].initial);
    }
    reason_ =
        options_.regroups
            ? "is a linear recurrence that decays too slowly, or not at all"
            : "is a linear recurrence, which --fp=strict and --disable=recurrences keep in order";
    if (!options_.regroups)
      return false;
    prefersLongBlock_ = true;
    std::optional<WarmUp> warmUp = findWarmUp(recurrence);
    if (!warmUp)
      return false;
    llvm::append_range(regrouped_, cycle);
    std::vector<Use> additions;
    for (auto [sum, initial] : llvm::zip(warmUp->additions, warmUp->initial))
      additions.push_back(
          addHistory(buildSum(builder_, initial.type, sum), {initial, Value{initial.type}}));
    for (size_t row = 0; row < cycle.size(); ++row) {
      LinearForm sum;
      for (int64_t age = std::ssize(warmUp->weights); age > 0; --age)
        for (auto [addition, weight] : llvm::zip(additions, warmUp->weights[age - 1][row]))
          if (weight != 0)
            sum.push_back({addition.later(-age), weight});
      copies_[loads_[cycle[row]].term] = buildSum(builder_, state_[cycle[row]].initial.type, sum);
    }
    return true;
  }

  /// Puts each term in the last stage that it can be in, so that little passes between stages.
  void finish() {
    for (Store store : outputs_)
      builder_.flow.stores.push_back({copyOf(store.value), store.target});
    trace_.flow = removeDeadTerms(builder_.flow);
    std::vector<Term> &terms = trace_.flow.terms;
    std::vector<int32_t> stagesAfter(terms.size());
    for (TermId id = trace_.flow.size() - 1; id >= 0; --id) {
      trace_.stages = std::max(trace_.stages, stagesAfter[id] + 1);
      for (Use operand : terms[id].operands())
        stagesAfter[operand.term] =
            std::max(stagesAfter[operand.term], stagesAfter[id] + (operand.shift < 0 ? 1 : 0));
    }
    for (auto [term, after] : llvm::zip(terms, stagesAfter))
      term.origin = trace_.stages - 1 - after;
  }

  const Trace &whole_;
  const Dataflow &block_;
  std::span<const StateScalar> state_;
  RemovalOptions options_;
  std::vector<Use> next_;
  std::vector<Use> loads_;
  std::vector<Store> outputs_;
  std::vector<std::optional<Use>> copies_;
  DataflowBuilder builder_;
  Trace trace_;
  bool prefersLongBlock_ = false;
  int64_t visits_ = 0;
  Group counters_;
  Group regrouped_;
  Group culprits_;
  std::string_view reason_;
};

} // namespace

StateRemoval removeState(const Trace &block, std::span<const StateScalar> state,
                         RemovalOptions options) {
  return Remover(block, state, options).run();
}

} // namespace costream
