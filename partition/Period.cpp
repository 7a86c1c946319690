#include "partition/Period.h"

#include "partition/DeviceModel.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <numeric>
#include <utility>

namespace costream {

void rewrite(Period &period,
             llvm::function_ref<Use(TermId, const Term &, DataflowBuilder &, CopyOf)> replace) {
  DataflowBuilder builder;
  std::vector<int32_t> level;
  std::vector<int32_t> position;
  std::vector<Use> copies;
  auto copyOf = [&](Use use) { return copies[use.term].later(use.shift); };
  for (TermId id = 0; id < period.flow.size(); ++id) {
    Term term = period.flow.terms[id];
    for (Use &operand : term.operands())
      operand = copyOf(operand);
    builder.origin = term.origin;
    copies.push_back(replace(id, term, builder, copyOf));
    for (size_t added = level.size(); added < builder.flow.terms.size(); ++added) {
      level.push_back(builder.flow.terms[added].isLeaf() ? 0 : period.level[id]);
      position.push_back(period.position[id]);
    }
  }
  for (const Store &store : period.flow.stores)
    builder.flow.stores.push_back({copyOf(store.value), store.target, store.offset});
  period.flow = std::move(builder.flow);
  period.level = std::move(level);
  period.position = std::move(position);
}

void compact(Period &period) {
  std::vector<bool> live = findLiveTerms(period.flow);
  std::vector<int32_t> level;
  std::vector<int32_t> position;
  std::map<int32_t, int32_t> renumbered{{0, 0}};
  for (TermId id = 0; id < period.flow.size(); ++id)
    if (live[id]) {
      level.push_back(period.flow.terms[id].isLeaf() ? 0 : period.level[id]);
      position.push_back(period.position[id]);
      renumbered.try_emplace(level.back());
    }
  period.levels = -1;
  for (auto &[old, number] : renumbered)
    number = ++period.levels;
  for (int32_t &number : level)
    number = renumbered[number];
  for (auto [old, kind] : std::exchange(period.breaks, {})) {
    Period::Break &kept = period.breaks[std::prev(renumbered.upper_bound(old))->second];
    kept = std::max(kept, kind);
  }
  period.flow = removeDeadTerms(period.flow);
  period.level = std::move(level);
  period.position = std::move(position);
}

Period partOf(Period period, bool lastPort) {
  llvm::erase_if(period.flow.stores, [&](const Store &store) {
    return (store.target + 1 == std::ssize(period.portBytes)) != lastPort;
  });
  compact(period);
  return period;
}

PackedTerms packTerms(const Period &period, std::vector<TermId> terms, int32_t target) {
  auto bytes = [&](TermId term) { return sizeOf(period.flow.terms[term].type); };
  // Larger types go first, which aligns them all.
  llvm::sort(terms, [&](TermId a, TermId b) {
    return std::tuple(-bytes(a), period.position[a], a) <
           std::tuple(-bytes(b), period.position[b], b);
  });
  PackedTerms packed;
  for (TermId term : terms) {
    packed.stores.push_back({{term}, target, packed.bytes});
    packed.bytes += bytes(term);
  }
  packed.bytes = static_cast<int64_t>(llvm::alignTo(packed.bytes, bytes(terms[0])));
  return packed;
}

void retime(Period &period) {
  std::vector<Term> &terms = period.flow.terms;
  // In periods: for each level, of which 0 stands for the clock, then for each input.
  std::vector<int64_t> leads(period.levels + 1 + period.leads.size());
  auto leadOf = [&](TermId id) -> int64_t & {
    return leads[terms[id].kind == Term::Kind::Load ? period.levels + 1 + terms[id].source
                                                    : period.level[id]];
  };
  std::vector<TermId> latestFirst(terms.size());
  std::iota(latestFirst.begin(), latestFirst.end(), 0);
  llvm::stable_sort(latestFirst,
                    [&](TermId a, TermId b) { return period.level[a] > period.level[b]; });
  auto forEachUse = [&](auto visit) {
    for (Store &store : period.flow.stores)
      visit(store.value, 0);
    for (TermId id : latestFirst)
      for (Use &operand : terms[id].operands())
        visit(operand, leadOf(id));
  };

  forEachUse([&](Use use, int64_t lead) {
    leadOf(use.term) = std::max(leadOf(use.term), lead - use.shift);
  });
  for (size_t port = 0; port < period.leads.size(); ++port) {
    int64_t &lead = leads[period.levels + 1 + port];
    while (lead * period.portBytes[port] % device::vectorBytes != 0)
      ++lead;
    period.leads[port] = lead * period.portBytes[port];
  }
  forEachUse([&](Use &use, int64_t lead) { use = use.later(leadOf(use.term) - lead); });
  for (Term &term : terms)
    if (term.kind == Term::Kind::Clock)
      term.payload = -leads[0];
}

void trimLeads(Period &period) {
  std::vector<int64_t> unused = period.leads;
  auto visit = [&](Use use) {
    if (const Term &term = period.flow[use]; term.kind == Term::Kind::Load)
      unused[term.source] =
          std::min(unused[term.source], term.offset() + use.shift * period.portBytes[term.source]);
  };
  for (const Term &term : period.flow.terms)
    llvm::for_each(term.operands(), visit);
  for (const Store &store : period.flow.stores)
    visit(store.value);
  // Whole lines, so that staging stays coalesced.
  for (auto [lead, bytes] : llvm::zip(period.leads, unused)) {
    bytes = std::max<int64_t>(
        0, lead - static_cast<int64_t>(llvm::alignTo(lead - bytes, device::lineBytes)));
    lead -= bytes;
  }
  for (Term &term : period.flow.terms)
    if (term.kind == Term::Kind::Load)
      term.payload -= unused[term.source];
}

} // namespace costream
