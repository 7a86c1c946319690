#include "partition/Families.h"

#include <llvm/ADT/STLExtras.h>

#include <map>

namespace costream {
namespace {

constexpr size_t largestFactor = 32;

/// Everything about a cluster but its offsets and constants.
std::vector<int32_t> shapeOf(const Dataflow &flow) {
  std::vector<int32_t> shape;
  for (const Term &term : flow.terms) {
    shape.push_back(static_cast<int>(term.kind) << 16 | static_cast<int>(term.op) << 8 |
                    static_cast<int>(term.type));
    shape.push_back(term.source);
    for (Use operand : term.operands())
      shape.push_back(operand.term);
  }
  for (const Store &store : flow.stores)
    shape.insert(shape.end(), {-1, store.value.term, store.target});
  return shape;
}

} // namespace

std::vector<Family> findFamilies(const PhaseView &view, std::span<const StoreGroup> groups,
                                 int64_t periods) {
  std::vector<Family> families;
  std::map<std::vector<int32_t>, size_t> familyOfShape;
  for (const StoreGroup &group : groups) {
    Cluster cluster = extractCluster(view, group, periods);
    const Dataflow &flow = cluster.flow;
    auto [entry, isNew] = familyOfShape.try_emplace(shapeOf(flow), families.size());
    if (isNew)
      families.push_back({cluster, std::vector<Column>(flow.terms.size()),
                          std::vector<Column>(flow.stores.size())});
    Family &family = families[entry->second];
    family.members.push_back(&group - groups.data());
    for (auto [term, column] : llvm::zip(flow.terms, family.leaves))
      if (term.isLeaf())
        column.push_back(term.offset());
    for (auto [store, column] : llvm::zip(flow.stores, family.stores))
      column.push_back(store.offset);
  }
  return families;
}

bool varies(const Column &column) {
  return llvm::any_of(column, [&](int64_t bits) { return bits != column.front(); });
}

std::vector<size_t> factorsFor(size_t count, size_t stride) {
  std::vector<size_t> primes;
  for (size_t factor = 2; factor <= largestFactor && count % stride == 0; ++factor)
    if (count / stride % factor == 0 &&
        llvm::none_of(primes, [&](size_t prime) { return factor % prime == 0; }))
      primes.push_back(factor);
  return primes;
}

std::vector<StoreGroup> mergeGroups(const std::vector<StoreGroup> &groups, size_t stride,
                                    size_t factor) {
  std::vector<StoreGroup> merged((groups.size() + factor - 1) / factor);
  for (size_t index = 0; index < groups.size(); ++index)
    llvm::append_range(merged[index / (stride * factor) * stride + index % stride], groups[index]);
  return merged;
}

} // namespace costream
