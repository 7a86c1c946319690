#include "partition/Recompute.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

constexpr int maxOperations = 12;

} // namespace

Use Recomputer::get(Use value) {
  int operationsLeft = maxOperations;
  return isCheap(value, operationsLeft) ? copy(value) : value;
}

bool Recomputer::isCheap(Use value, int &operationsLeft) const {
  const Term &term = builder_[value];
  return term.isLeaf() || (--operationsLeft >= 0 && llvm::all_of(term.operands(), [&](Use use) {
           return isCheap(use, operationsLeft);
         }));
}

Use Recomputer::copy(Use value) {
  Term term = builder_[value];
  if (term.isLeaf())
    return value;
  if (auto known = copies_.find({value.term, value.shift}); known != copies_.end())
    return known->second;
  for (Use &operand : term.operands())
    operand = copy(operand.later(value.shift));
  return copies_[{value.term, value.shift}] = builder_.flow.add(term);
}

} // namespace costream
