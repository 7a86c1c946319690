#include "transform/KnownState.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallPtrSet.h>

namespace costream {
namespace {

/// Input that reaches one element of a long array is taken to reach all, which saves waiting.
bool isLongArray(const Variable &variable) {
  constexpr int64_t longestFollowed = 64;
  return variable.type.kind() == Type::Kind::Array && variable.type.length() > longestFollowed;
}

} // namespace

KnownState::KnownState(std::span<StateScalar> state) : state_(state) {
  for (size_t index = 0; index < state.size(); ++index)
    if (state[index].isKnown)
      known_.push_back({index});
}

void KnownState::observe(llvm::function_ref<std::optional<Value>(size_t)> valueOf) {
  ++firings_;
  llvm::SmallPtrSet<const Variable *, 4> lostArrays;
  for (Known &known : known_) {
    StateScalar &scalar = state_[known.index];
    std::optional<Value> value = valueOf(known.index);
    if (!value) {
      scalar.isKnown = false;
      wasWrong_ = lostThisRound_ = true;
      if (isLongArray(*scalar.variable))
        lostArrays.insert(scalar.variable);
      continue;
    }
    if (((value->bits ^ scalar.initial.bits) & scalar.demanded) == 0)
      known.lastReturn = firings_;
    Interval before = scalar.range.value_or(Interval::of(scalar.initial));
    if (!isFloat(value->type))
      scalar.range = hull(before, Interval::of(*value));
    if (scalar.range != before)
      known.lastGrowth = firings_;
  }
  llvm::erase_if(known_, [&](Known known) {
    StateScalar &scalar = state_[known.index];
    scalar.isKnown &= !lostArrays.contains(scalar.variable);
    if (!scalar.isKnown)
      scalar.range.reset();
    return !scalar.isKnown;
  });
  // Input takes many rounds to reach the far end of a shift register.
  hasCycled_ = llvm::all_of(known_, [&](Known known) { return known.lastReturn == firings_; }) &&
               (!std::exchange(lostThisRound_, false) || known_.empty());
}

void KnownState::abandonStragglers() {
  auto straggles = [&](Known known) { return 2 * known.lastReturn <= firings_; };
  bool abandonsAll = !wasWrong_ && llvm::none_of(known_, straggles);
  for (Known known : known_) {
    state_[known.index].isKnown = !abandonsAll && !straggles(known);
    if (known.lastGrowth == firings_)
      state_[known.index].range.reset();
  }
}

} // namespace costream
