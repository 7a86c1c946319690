#include "partition/Spans.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>

#include <set>

namespace costream {

Spans::Spans(const Period &period)
    : period_(period), addresses_(period.flow.terms.size()), lastUse_(period.flow.terms.size()),
      termsAt_(period.levels + 2), slidesOver_(period.levels + 2),
      numberInSpan_(period.flow.terms.size()) {
  for (size_t port = 0; port < period.portBytes.size(); ++port)
    buffers_.push_back({port < period.leads.size() ? Buffer::Kind::Input : Buffer::Kind::Output,
                        period.portBytes[port]});
  for (auto [input, lead] : llvm::zip(buffers_, period.leads))
    input.lead = lead;
  buffers_.push_back({Buffer::Kind::Tables});
  for (TermId id = 0; id < period.flow.size(); ++id)
    survey(id);
  for (const Store &store : period.flow.stores)
    lastUse_[store.value.term] = period.levels + 1;
}

void Spans::survey(TermId id) {
  const Term &term = period_.flow.terms[id];
  int32_t level = period_.level[id];
  if (term.kind == Term::Kind::Load)
    addresses_[id] = {term.source, term.offset()};
  termsAt_[level].push_back(id);
  for (Use operand : term.operands()) {
    lastUse_[operand.term] = std::max(lastUse_[operand.term], level);
    if (Overlap &overlap = slidesOver_[level]; operand.shift > 0 && period_.level[operand.term] > 0)
      overlap = {std::max(overlap.level, period_.level[operand.term]),
                 std::max(overlap.periods, operand.shift)};
  }
}

std::vector<TermId> Spans::termsOf(Span span) const {
  std::vector<TermId> terms;
  for (int32_t level = span.first; level <= span.last; ++level)
    llvm::append_range(terms, termsAt_[level]);
  return terms;
}

std::vector<NodeId> Spans::operatorsOf(Span span) const {
  std::set<NodeId> operators;
  for (TermId term : termsOf(span))
    operators.insert(period_.flow.terms[term].origin);
  return {operators.begin(), operators.end()};
}

/// Gives what later phases need a place in this phase's scratch buffer, in stream order.
std::vector<Store> Spans::storesOf(Span span, std::vector<TermId> terms) {
  if (span.last >= period_.levels)
    return period_.flow.stores;
  llvm::erase_if(terms, [&](TermId term) { return lastUse_[term] <= span.last; });
  auto buffer = static_cast<int32_t>(firstScratch() + span.index);
  PackedTerms packed = packTerms(period_, std::move(terms), buffer);
  for (const Store &store : packed.stores)
    addresses_[store.value.term] = {buffer, store.offset};
  buffers_.resize(buffer + 1);
  buffers_[buffer] = {.periodBytes = packed.bytes, .isLocal = true};
  return std::move(packed.stores);
}

/// A use of another period's term joins nothing: that term is computed again.
Atoms Spans::atomsOf(Span span) {
  std::vector<TermId> terms = termsOf(span);
  PhaseView view = viewOf(span);
  llvm::IntEqClasses pieces(terms.size());
  for (unsigned number = 0; number < terms.size(); ++number) {
    numberInSpan_[terms[number]] = number;
    for (Use operand : period_.flow.terms[terms[number]].operands())
      if (operand.shift == 0 && view.computes(operand.term))
        pieces.join(number, numberInSpan_[operand.term]);
  }
  pieces.compress();
  std::vector<size_t> sizes(pieces.getNumClasses());
  for (unsigned number = 0; number < terms.size(); ++number)
    ++sizes[pieces[number]];

  Atoms atoms;
  llvm::DenseMap<unsigned, size_t> groupOfPiece;
  for (const Store &store : storesOf(span, terms)) {
    size_t group = atoms.groups.size();
    if (view.computes(store.value.term)) {
      unsigned piece = pieces[numberInSpan_[store.value.term]];
      group = groupOfPiece.try_emplace(piece, group).first->second;
      if (sizes[piece] > atoms.largestTerms)
        std::tie(atoms.largest, atoms.largestTerms) = std::pair(group, sizes[piece]);
    }
    atoms.groups.resize(std::max(atoms.groups.size(), group + 1));
    atoms.groups[group].push_back(store);
  }
  return atoms;
}

std::vector<Buffer> Spans::buffersFor(size_t phases) const {
  std::vector<Buffer> buffers = buffers_;
  buffers.resize(firstScratch() + phases - 1);
  return buffers;
}

/// Takes ever longer strides, so that a deep pipeline is measured only a few times.
Span Spans::grow(Span span, llvm::function_ref<bool(Span, Span)> accepts) const {
  const auto nextBreak = period_.breaks.lower_bound(span.first);
  const int32_t limit = nextBreak == period_.breaks.end() ? period_.levels : nextBreak->first;
  for (int32_t stride = 1; span.last < limit && period_.effortLeft > 0;) {
    Span longer{span.first, span.last + 1, span.index};
    bool overlaps = recomputes(span, longer.last);
    while (!overlaps && longer.last < std::min(span.last + stride, limit) &&
           !recomputes(span, longer.last + 1))
      ++longer.last;
    if (accepts(span, longer)) {
      span = longer;
      stride *= 2;
    } else if (longer.last == span.last + 1) {
      break;
    } else {
      stride = 1;
    }
  }
  return span;
}

} // namespace costream
