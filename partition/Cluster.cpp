#include "partition/Cluster.h"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

namespace costream {
namespace {

/// With no more than this, a GPU already holds as many work-items as it can use.
constexpr int fewRegisters = 40;

class Extractor {
public:
  explicit Extractor(const PhaseView &view) : view_(view) {}

  /// Iterates, since a long sum is a chain as deep as it is long.
  Use visit(Use root) {
    struct Pending {
      Use use;
      Term term;
      int next = 0;
    };
    llvm::SmallVector<Pending, 16> stack;
    auto enter = [&](Use use) {
      std::optional<Use> done = findOrAddLeaf(use);
      if (!done)
        stack.push_back({use, view_.period.flow[use]});
      return done;
    };
    std::optional<Use> result = enter(root);
    while (!stack.empty()) {
      Pending &top = stack.back();
      if (result)
        top.term.uses[top.next++] = *result;
      if (top.next < top.term.arity) {
        result = enter(top.term.uses[top.next].later(top.use.shift));
      } else {
        result = addOperation(top.use, top.term);
        stack.pop_back();
      }
    }
    return result.value_or(Use{});
  }

  Cluster cluster;

private:
  Use add(Use source, const Term &term) {
    cluster.sources.push_back(source);
    return cluster.flow.add(term);
  }

  Use remember(Use source, Use copy) { return copies_[{source.term, source.shift}] = copy; }

  std::optional<Use> findOrAddLeaf(Use use) {
    const Term &term = view_.period.flow[use];
    if (term.kind == Term::Kind::Constant)
      return add(use, term);
    if (term.kind == Term::Kind::Clock)
      return addClock(use, term);
    if (auto known = copies_.find({use.term, use.shift}); known != copies_.end())
      return known->second;
    if (view_.computes(use.term))
      return std::nullopt;
    auto [buffer, offset] = view_.addresses[use.term];
    offset += use.shift * view_.buffers[buffer].periodBytes;
    return remember(use, add(use, Term::load(term.type, buffer, offset)));
  }

  /// Clusters see the number of their first period, and differ in what they add to it.
  Use addClock(Use source, const Term &clock) {
    Value periods =
        Value::ofInteger(clock.type, clock.offset() + source.shift * view_.period.clockStep);
    Term sum{.kind = Term::Kind::Apply, .op = Op::Add, .type = clock.type, .arity = 2};
    sum.uses = {add(source, {.kind = Term::Kind::Clock, .type = clock.type}),
                add(source, {.type = clock.type, .payload = periods.bits})};
    sum.origin = clock.origin;
    return add(source, sum);
  }

  /// Each use of a narrow token widens it anew in the source, and once here.
  Use addOperation(Use source, const Term &term) {
    if (!term.is(Op::Convert))
      return remember(source, add(source, term));
    auto [entry, isNew] =
        conversions_.try_emplace({term.uses[0].term, static_cast<int>(term.type)});
    if (isNew)
      entry->second = add(source, term);
    return remember(source, entry->second);
  }

  const PhaseView &view_;
  llvm::DenseMap<std::pair<TermId, int32_t>, Use> copies_;
  llvm::DenseMap<std::pair<TermId, int>, Use> conversions_;
};

int registersFor(const Term &term) {
  return term.isLeaf() && term.kind != Term::Kind::Load ? 0 : (sizeOf(term.type) + 3) / 4;
}

/// Takes the terms by rising `key`, each after whatever it still needs, and leaves last of all.
template <typename Key>
TermOrder orderBy(const Dataflow &flow, const std::vector<Key> &key) {
  std::vector<TermId> sorted;
  for (TermId id = 0; id < flow.size(); ++id)
    if (!flow.terms[id].isLeaf())
      sorted.push_back(id);
  std::stable_sort(sorted.begin(), sorted.end(),
                   [&](TermId a, TermId b) { return key[a] < key[b]; });
  for (const Store &store : flow.stores)
    sorted.push_back(store.value.term);

  TermOrder order;
  std::vector<int32_t> usesLeft = countUses(flow);
  std::vector<bool> placed(flow.terms.size());
  int alive = 0;
  auto place = [&](auto &self, TermId id) -> void {
    if (placed[id])
      return;
    placed[id] = true;
    for (Use operand : flow.terms[id].operands())
      self(self, operand.term);
    for (Use operand : flow.terms[id].operands())
      if (--usesLeft[operand.term] == 0)
        alive -= registersFor(flow[operand]);
    alive += registersFor(flow.terms[id]);
    order.registers = std::max(order.registers, alive);
    order.terms.push_back(id);
  };
  for (TermId id : sorted)
    place(place, id);
  return order;
}

/// Operator by operator and firing by firing.
TermOrder inSourceOrder(const Cluster &cluster) {
  std::vector<std::tuple<NodeId, int32_t, TermId>> key;
  for (auto [term, source] : llvm::zip(cluster.flow.terms, cluster.sources))
    key.emplace_back(term.origin, source.shift, source.term);
  return orderBy(cluster.flow, key);
}

/// One result after another.
TermOrder depthFirst(const Dataflow &flow) {
  return orderBy(flow, std::vector<int>(flow.terms.size()));
}

/// All chains advance together, so that what they share is used up before more is loaded.
TermOrder inLockstep(const Dataflow &flow) {
  std::vector<int32_t> earliness(flow.terms.size());
  for (TermId id = flow.size() - 1; id >= 0; --id)
    for (Use operand : flow.terms[id].operands())
      earliness[operand.term] = std::min(earliness[operand.term], earliness[id] - 1);
  return orderBy(flow, earliness);
}

/// Sweeps the inputs once, doing all that each value makes possible.
TermOrder inAddressOrder(const Dataflow &flow) {
  std::vector<std::pair<int64_t, int32_t>> lastNeeded(flow.terms.size());
  for (auto [term, last] : llvm::zip(flow.terms, lastNeeded)) {
    if (term.kind == Term::Kind::Load)
      last = {term.offset(), term.source};
    for (Use operand : term.operands())
      last = std::max(last, lastNeeded[operand.term]);
  }
  return orderBy(flow, lastNeeded);
}

} // namespace

Cluster extractCluster(const PhaseView &view, std::span<const Store> stores, int64_t periods) {
  Extractor extractor(view);
  for (int64_t period = 0; period < periods; ++period)
    for (const Store &store : stores) {
      Use value = extractor.visit(store.value.later(period));
      int64_t offset = store.offset + period * view.buffers[store.target].periodBytes;
      extractor.cluster.flow.stores.push_back({value, store.target, offset});
    }
  view.period.effortLeft -= extractor.cluster.flow.size();
  return std::move(extractor.cluster);
}

TermOrder orderTerms(const Cluster &cluster) {
  TermOrder best = inSourceOrder(cluster);
  for (auto candidate : {inAddressOrder, inLockstep, depthFirst})
    if (best.registers > fewRegisters)
      if (TermOrder order = candidate(cluster.flow); order.registers < best.registers)
        best = std::move(order);
  return best;
}

std::vector<TermOrder> listOrders(const Cluster &cluster) {
  return {inSourceOrder(cluster), inAddressOrder(cluster.flow), inLockstep(cluster.flow),
          depthFirst(cluster.flow)};
}

} // namespace costream
