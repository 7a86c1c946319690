#include "transform/RemoveState.h"

#include "transform/Counters.h"
#include "transform/FindScan.h"
#include "transform/LinearState.h"
#include "transform/Orbit.h"
#include "transform/Recurrence.h"
#include "transform/ShiftedBits.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

constexpr size_t maxRecurrenceOrder = 16;
constexpr int32_t maxStages = 24;
constexpr int64_t maxVisits = 20'000'000;

constexpr std::string_view tooDeep = "passes through too many stages of arithmetic";

bool isExactFloat(const Term &term) { return term.isExact && isFloat(term.type); }

StateKind kindOf(const ScanRule::Row &row, Scalar type) {
  if (row.keeps)
    return StateKind::RestartingScan;
  if (isOrder(row.joiner))
    return StateKind::ExtremeScan;
  if (isFloat(type))
    return StateKind::FloatScan;
  return row.joiner == Op::Add ? StateKind::IntegerScan : StateKind::BitScan;
}

/// Gives each scalar of the state a value once its next value has one, or else with the others of
/// its cycle. What needs a scan, and what waits for that, comes last.
class Remover {
public:
  Remover(const Trace &block, std::span<const StateScalar> state, RemovalOptions options)
      : whole_(block), block_(block.flow), state_(state), options_(options), copy_(block, state),
        builder_(copy_.builder), trace_{.tables = block.tables, .firings = block.firings} {
    for (const Store &store : block_.stores)
      if (store.target != Trace::stateBuffer)
        outputs_.push_back(store);
  }

  StateRemoval run() {
    if (whole_.firings > 1 && llvm::any_of(state_, [](const StateScalar &s) { return s.isKnown; }))
      note(StateKind::ShortCycle);
    std::vector<Use> roots;
    for (const Store &store : outputs_)
      roots.push_back(store.value);
    const Group needed = copy_.missingFor(roots);
    if (removeAll(needed) && scanTheRest()) {
      finish();
      if (trace_.stages <= maxStages)
        result_.trace = trace_;
      else
        refuse(needed, tooDeep);
    }
    result_.removed.assign(state_.size(), true);
    for (int64_t scalar : needed)
      result_.removed[scalar] = isRemoved(scalar) && !llvm::is_contained(counters_, scalar);
    result_.prefersLongBlock |= trace_.stages > 2;
    return std::move(result_);
  }

private:
  bool isRemoved(int64_t scalar) const { return copy_.has(copy_.loads[scalar]); }

  void note(StateKind kind) { result_.kinds.set(static_cast<size_t>(kind)); }

  bool refuse(Group culprits, std::string_view reason) {
    result_.culprits = std::move(culprits);
    result_.reason = reason;
    return false;
  }

  bool removeAll(const Group &needed) {
    Group pending = needed;
    for (copy_.copyReadyTerms(); !pending.empty(); copy_.copyReadyTerms()) {
      if (copy_.visits > maxVisits)
        return refuse(needed, tooDeep);
      if (!removeDelays(pending) && !removeCycle(pending))
        return false;
      llvm::erase_if(pending, [&](int64_t scalar) {
        return isRemoved(scalar) || llvm::is_contained(scanned_, scalar);
      });
    }
    return true;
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
    if (builder_.constantOf(value) == initial) // It is cleared in every block.
      return value;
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
      const Use next = copy_.next[scalar];
      if (isRemoved(scalar) || !copy_.has(next))
        return;
      copy_.supply(scalar, delayed(copy_.of(next), state_[scalar].initial));
      note(StateKind::Delay);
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
    for (size_t index = 0; index < cycle.size() && copy_.visits <= maxVisits;) {
      Group inner = copy_.missingFor({copy_.next[cycle[index]]});
      index = inner.size() < cycle.size() ? 0 : index + 1;
      cycle = inner;
    }
    if (copy_.visits > maxVisits)
      return refuse(cycle, tooDeep);
    refuse(cycle, "depends on its own earlier value and on the input, in a way no scan can follow");
    if (cycle.size() == 1 && (removeCounter(cycle.front()) || removeShiftedBits(cycle.front())))
      return true;
    return removeRecurrence(cycle) ||
           (options_.isLastResort && (tabulate(cycle) || leaveForScan(cycle, pending)));
  }

  bool removeCounter(int64_t scalar) {
    std::optional<Counter> counter = solveCounter(block_, copy_.loads[scalar], copy_.next[scalar],
                                                  state_[scalar].initial, builder_);
    if (!counter)
      return false;
    copy_.supply(scalar, counter->value);
    counters_.push_back(scalar);
    note(StateKind::Counter);
    result_.prefersLongBlock |= counter->isCostly;
    return true;
  }

  /// If a block leaves none of the old bits, its next value follows from any old value.
  bool removeShiftedBits(int64_t scalar) {
    const StateScalar &state = state_[scalar];
    TermId load = copy_.loads[scalar].term;
    std::vector<uint64_t> masks = findBitsFrom(block_, load);
    if (uint64_t left = masks[copy_.next[scalar].term] & state.demanded; left != 0) {
      result_.prefersLongBlock |= left != (masks[load] & state.demanded);
      return false;
    }
    copy_.supply(scalar, delayed(copy_.nextFrom({scalar}, state.initial)[0], state.initial));
    note(StateKind::ShiftedBits);
    return true;
  }

  bool tabulate(const Group &cycle) {
    Orbit orbit(whole_, state_, copy_.next, cycle);
    if (!orbit.dependsOnInput())
      refuse(cycle, "does not depend on the input, but is no counter and takes too long to repeat");
    if (!orbit.findRepetition())
      return false;
    Use row = orbit.buildRow(builder_);
    for (int64_t scalar : cycle)
      copy_.supply(scalar, orbit.buildValue(scalar, row, builder_, trace_.tables));
    note(StateKind::LongCycle);
    result_.prefersLongBlock = true;
    return true;
  }

  /// Adds `cycle` to what is scanned, with all of `pending` that waits for it.
  bool leaveForScan(const Group &cycle, const Group &pending) {
    if (!fitsInScan(copy_, cycle))
      return false;
    const std::optional<FoundScan> scan = findScan(copy_, cycle);
    // A float that only adds a constant drifts in a way that programs show, so it keeps its order.
    if (!scan || (scan->regroupsFloats && cycle.size() == 1 &&
                  !Orbit(whole_, state_, copy_.next, cycle).dependsOnInput()))
      return false;
    if (!options_.scans)
      return refuse(cycle, "needs a scan, which --disable rules out");
    if (scan->regroupsFloats && !options_.scansFloats)
      return refuse(cycle, "needs its floats regrouped, which --fp=strict rules out");
    llvm::append_range(scanned_, cycle);
    for (size_t known = 0; known < scanned_.size() && fitsInScan(copy_, scanned_);) {
      known = scanned_.size();
      const std::vector<bool> waits = copy_.termsAfter(scanned_);
      for (int64_t scalar : pending)
        if (waits[copy_.next[scalar].term] && !llvm::is_contained(scanned_, scalar))
          scanned_.push_back(scalar);
    }
    result_.prefersLongBlock = true;
    return fitsInScan(copy_, scanned_) ||
           refuse(scanned_, "needs a scan of more than 16 integers or 8 floats");
  }

  bool scanTheRest() {
    if (scanned_.empty())
      return true;
    std::optional<FoundScan> scan = findScan(copy_, scanned_);
    if (!scan || (scan->regroupsFloats && !options_.scansFloats))
      return refuse(scanned_,
                    "needs a scan, but other state depends on it and is not linear in it");
    if (scan->losesAccuracy)
      return refuse(scanned_,
                    "is a linear recurrence that grows too fast to be regrouped accurately");
    for (int64_t word = 0; word < std::ssize(scan->summary); ++word)
      builder_.flow.stores.push_back({scan->summary[word], Trace::stateBuffer, word});
    // Computing twice is cheaper than keeping values while the scan runs.
    copy_.forgetOperations();
    for (auto [scalar, value] : llvm::zip(scanned_, scan->values))
      copy_.supply(scalar, value);
    copy_.copyReadyTerms();
    for (auto [row, initial] : llvm::zip(scan->rule.rows, scan->rule.initial))
      note(kindOf(row, initial.type));
    trace_.scan = std::make_shared<const ScanRule>(std::move(scan->rule));
    result_.fading = scan->fading;
    return true;
  }

  std::optional<Recurrence> findRecurrence(const Group &cycle) {
    Recurrence recurrence;
    for (int64_t scalar : cycle) {
      if (!isFloat(state_[scalar].initial.type))
        return std::nullopt;
      std::optional<LinearState<Quad>> split = splitFloat(copy_, scalar);
      if (!split)
        return std::nullopt;
      std::vector<double> &row = recurrence.step.emplace_back();
      for (int64_t column : cycle)
        row.push_back(static_cast<double>(split->weights[column]));
      LinearForm &addition = recurrence.additions.emplace_back();
      for (auto [value, weight] : split->addends)
        addition.push_back({value, static_cast<double>(weight)});
      recurrence.initial.push_back(state_[scalar].initial);
    }
    return recurrence;
  }

  bool removeRecurrence(const Group &cycle) {
    if (cycle.size() > maxRecurrenceOrder)
      return refuse(cycle, "feeds back through more than 16 values");
    if (llvm::any_of(cycle,
                     [&](int64_t scalar) { return isExactFloat(block_[copy_.next[scalar]]); }))
      refuse(cycle,
             "feeds back, and the operator turns it into an integer, so it cannot be regrouped");
    const std::optional<Recurrence> recurrence = findRecurrence(cycle);
    if (!recurrence)
      return false;
    if (!options_.regroups)
      return refuse(
          cycle,
          "is a linear recurrence, which --fp=strict and --disable=recurrences keep in order");
    result_.prefersLongBlock = true;
    std::optional<WarmUp> warmUp = findWarmUp(*recurrence);
    if (!warmUp)
      return refuse(cycle, "is a linear recurrence of more than 8 values that decays too slowly");
    llvm::append_range(result_.regrouped, cycle);
    note(StateKind::DecayingRecurrence);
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
      copy_.supply(cycle[row], buildSum(builder_, state_[cycle[row]].initial.type, sum));
    }
    return true;
  }

  /// Puts each term in the last stage that it can be in, so that little passes between stages.
  void finish() {
    for (Store store : outputs_)
      builder_.flow.stores.push_back({copy_.of(store.value), store.target});
    trace_.flow = removeDeadTerms(builder_.flow);
    std::vector<Term> &terms = trace_.flow.terms;
    std::vector<int32_t> stagesAfter(terms.size());
    // The last stage of a scan has only its own blocks' state, so it cannot run for earlier ones.
    for (const Store &store : trace_.flow.stores)
      if (store.target == Trace::stateBuffer || (trace_.scan && store.value.shift < 0))
        stagesAfter[store.value.term] = 1;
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
  BlockCopy copy_;
  DataflowBuilder &builder_;
  std::vector<Store> outputs_;
  Trace trace_;
  Group counters_;
  Group scanned_;
  StateRemoval result_;
};

} // namespace

StateRemoval removeState(const Trace &block, std::span<const StateScalar> state,
                         RemovalOptions options) {
  return Remover(block, state, options).run();
}

} // namespace costream
