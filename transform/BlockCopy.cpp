#include "transform/BlockCopy.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {

BlockCopy::BlockCopy(const Trace &trace, std::span<const StateScalar> state)
    : block(trace.flow), tables(trace.tables), state(state), loads(state.size()),
      next(state.size()), copies_(block.terms.size()) {
  for (const Store &store : block.stores)
    if (store.target == Trace::stateBuffer)
      next[store.offset] = store.value;
  for (TermId id = 0; id < block.size(); ++id)
    if (Trace::isState(block.terms[id]))
      loads[block.terms[id].offset()] = {id};
}

void BlockCopy::copyReadyTerms() {
  visits += block.size();
  for (TermId id = 0; id < block.size(); ++id) {
    Term term = block.terms[id];
    if (copies_[id] || Trace::isState(term) ||
        !llvm::all_of(term.operands(), [&](Use operand) { return has(operand); }))
      continue;
    for (Use &operand : term.operands())
      operand = of(operand);
    copies_[id] = builder.flow.add(term);
  }
}

void BlockCopy::forgetOperations() {
  for (auto [term, copy] : llvm::zip(block.terms, copies_))
    if (!term.isLeaf())
      copy.reset();
}

std::vector<Use> BlockCopy::nextFrom(const Group &scalars, llvm::ArrayRef<Value> starts) {
  std::vector<std::optional<Use>> kept = copies_;
  for (auto [scalar, start] : llvm::zip(scalars, starts))
    supply(scalar, builder.constant(start));
  copyReadyTerms();
  std::vector<Use> results;
  for (int64_t scalar : scalars)
    results.push_back(of(next[scalar]));
  copies_ = std::move(kept);
  return results;
}

Group BlockCopy::missingFor(std::vector<Use> roots) {
  Group missing;
  std::vector<bool> seen(block.terms.size());
  for (; !roots.empty(); ++visits) {
    Use use = roots.back();
    roots.pop_back();
    if (seen[use.term] || has(use))
      continue;
    seen[use.term] = true;
    llvm::append_range(roots, block[use].operands());
    if (Trace::isState(block[use]))
      roots.push_back(next[missing.emplace_back(block[use].offset())]);
  }
  llvm::sort(missing);
  return missing;
}

std::vector<bool> BlockCopy::termsAfter(const Group &scalars) {
  visits += block.size();
  std::vector<bool> depends(block.terms.size());
  for (int64_t scalar : scalars)
    depends[loads[scalar].term] = true;
  for (TermId id = 0; id < block.size(); ++id)
    if (llvm::any_of(block.terms[id].operands(), [&](Use use) { return depends[use.term]; }))
      depends[id] = true;
  return depends;
}

} // namespace costream
