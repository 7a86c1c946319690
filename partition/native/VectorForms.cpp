#include "partition/native/VectorForms.h"

#include <llvm/ADT/STLExtras.h>

#include <set>

namespace costream {
namespace {

constexpr size_t beamWidth = 2;
/// Larger clusters take longer to compile, so they must gain this much.
constexpr double worthwhile = 0.97;
/// Past this many shapes in a phase, a family's clusters are too few to be worth a search.
constexpr size_t mostFamiliesSearched = 24;

/// Computes once what all instances of `family` compute twice.
Family shareTerms(const Family &family) {
  Family shared{.stores = family.stores};
  std::map<Column, Use> known;
  std::vector<Use> copies;
  for (auto [old, source, column] :
       llvm::zip(family.first.flow.terms, family.first.sources, family.leaves)) {
    Term term = old;
    Column key{int64_t(term.kind), int64_t(term.op), int64_t(term.type), term.source, term.isExact};
    for (Use &operand : term.operands()) {
      operand = copies[operand.term];
      key.push_back(operand.term);
    }
    llvm::append_range(key, column);
    auto [entry, isNew] = known.try_emplace(std::move(key));
    if (isNew) {
      entry->second = shared.first.flow.add(term);
      shared.first.sources.push_back(source);
      shared.leaves.push_back(column);
    }
    copies.push_back(entry->second);
  }
  for (const Store &store : family.first.flow.stores)
    shared.first.flow.stores.push_back({copies[store.value.term], store.target, store.offset});
  return shared;
}

VectorForm makeForm(const PhaseView &view, const Family &found, const core::Lanes &lanes) {
  const Family family = shareTerms(found);
  VectorForm best{.cycles = HUGE_VAL};
  for (const TermOrder &order : listOrders(family.first)) {
    VectorForm form{reorder(family.first.flow, order.terms), {}, family.stores, 0, order.registers};
    for (const TermId term : order.terms)
      form.leaves.push_back(family.leaves[term]);
    form.cycles = core::simulate(form, lanes, view.buffers);
    if (form.cycles < best.cycles)
      best = std::move(form);
  }
  return best;
}

/// Merges the atoms of one family.
class Search {
public:
  Search(const PhaseView &view, const core::Lanes &lanes) : view_(view), lanes_(lanes) {}

  Clusters run(std::vector<StoreGroup> atoms, bool merges) {
    Clusters best = measure(std::move(atoms), INT64_MAX);
    std::vector<Clusters> beam{best};
    while (merges && !beam.empty() && view_.period.effortLeft > 0) {
      std::vector<Clusters> next;
      for (const Clusters &start : beam)
        addMoves(start, next);
      beam = std::move(next);
      if (!beam.empty() && beam[0].cycles < best.cycles)
        best = beam[0];
    }
    return best;
  }

private:
  /// Keeps the best few of `moves` and of the gains that one merge makes on `start`.
  void addMoves(const Clusters &start, std::vector<Clusters> &moves) {
    const size_t count = start.groups.size();
    auto consider = [&](size_t stride, size_t factor) {
      std::vector<StoreGroup> groups = mergeGroups(start.groups, stride, factor);
      if (!seen_.insert(keyOf(groups[0])).second)
        return;
      Clusters merged = measure(std::move(groups), mostClusterOperations);
      if (merged.cycles >= worthwhile * start.cycles)
        return;
      moves.push_back(std::move(merged));
      llvm::stable_sort(moves, [](auto &a, auto &b) { return a.cycles < b.cycles; });
      moves.resize(std::min(moves.size(), beamWidth));
    };
    constexpr size_t largestFactor = 7;
    for (size_t stride = 1; stride < count; ++stride)
      for (const size_t factor : factorsFor(count, stride))
        if (factor <= largestFactor)
          consider(stride, factor);
    if (count > largestFactor && count % 2 != 0)
      consider(1, 2);
  }

  /// Moves commute, and the first group shows which have been made.
  static Column keyOf(const StoreGroup &group) {
    Column key;
    for (const Store &store : group)
      key.push_back(store.offset << 16 | store.target);
    llvm::sort(key);
    return key;
  }

  /// A few clusters stand for all. They must be alike, or each might need code of its own.
  Clusters measure(std::vector<StoreGroup> groups, int64_t mostOperations) const {
    const size_t whole = groups.size() - (groups.back().size() < groups[0].size() ? 1 : 0);
    std::vector<StoreGroup> sample;
    for (const size_t index : std::set<size_t>{0, std::min<size_t>(1, whole - 1), whole - 1})
      sample.push_back(groups[index]);
    const std::vector<VectorForm> forms = findVectorForms(view_, sample, lanes_);
    const auto copies = static_cast<int64_t>(forms.size() == 1 ? 1 : groups.size());
    const bool fits = countOperations(forms[0].flow) * copies <= mostOperations;
    const double cycles = fits ? forms[0].cycles * double(groups.size()) : HUGE_VAL;
    return {std::move(groups), cycles};
  }

  const PhaseView &view_;
  const core::Lanes &lanes_;
  std::set<Column> seen_;
};

} // namespace

int64_t countOperations(const Dataflow &flow) {
  return std::ssize(flow.stores) +
         llvm::count_if(flow.terms, [](const Term &term) { return !term.isLeaf(); });
}

Clusters mergeAtoms(const PhaseView &view, std::span<const StoreGroup> atoms,
                    const core::Lanes &lanes, const Settings &settings) {
  Clusters all;
  const std::vector<Family> families = findFamilies(view, atoms, 1);
  const bool merges = settings.enables("coarsening") && families.size() <= mostFamiliesSearched;
  for (const Family &family : families) {
    std::vector<StoreGroup> members;
    for (const size_t member : family.members)
      members.push_back(atoms[member]);
    Clusters own = Search(view, lanes).run(std::move(members), merges);
    llvm::move(own.groups, std::back_inserter(all.groups));
    all.cycles += own.cycles;
  }
  return all;
}

std::vector<VectorForm> findVectorForms(const PhaseView &view, std::span<const StoreGroup> groups,
                                        const core::Lanes &lanes) {
  std::vector<VectorForm> forms;
  for (const Family &family : findFamilies(view, groups, 1))
    forms.push_back(makeForm(view, family, lanes));
  return forms;
}

} // namespace costream
