// Runs of a period's levels, as the phases that they could become.
#pragma once

#include "partition/Families.h"

namespace costream {

/// The levels from `first` to `last` as phase number `index`.
struct Span {
  int32_t first = 1;
  int32_t last = 1;
  int32_t index = 0;

  Span levelAfter() const { return {last + 1, last + 1, index + 1}; }
};

/// The connected pieces of a span, by what they store.
struct Atoms {
  std::vector<StoreGroup> groups;
  size_t largest = 0;
  size_t largestTerms = 0;
};

class Spans {
public:
  explicit Spans(const Period &period);

  /// Also places the span's results in its scratch buffer, where the spans after it find them.
  Atoms atomsOf(Span span);
  PhaseView viewOf(Span span) const { return {period_, buffers_, addresses_, span.first}; }
  std::vector<NodeId> operatorsOf(Span span) const;

  /// In a period, after `atomsOf`. Needs a span before the last.
  int64_t bytesLeftBy(Span span) const { return buffers_[firstScratch() + span.index].periodBytes; }
  /// As `Tiling::buffers` has them.
  std::vector<Buffer> buffersFor(size_t phases) const;

  /// Whether the windows of `level` slide over results of `span`, and over how many periods.
  bool recomputes(Span span, int32_t level) const { return slidesOver_[level].level >= span.first; }
  int32_t overlapOf(int32_t level) const { return slidesOver_[level].periods; }

  /// Adds levels for as long as `accepts` prefers the longer span. One that `recomputes` is offered
  /// by itself.
  Span grow(Span span, llvm::function_ref<bool(Span shorter, Span longer)> accepts) const;

private:
  /// How the windows of one level reach into later periods.
  struct Overlap {
    int32_t level = 0; ///< The latest that they read there.
    int32_t periods = 0;
  };

  void survey(TermId id);
  size_t firstScratch() const { return period_.portBytes.size() + 1; }
  std::vector<TermId> termsOf(Span span) const;
  std::vector<Store> storesOf(Span span, std::vector<TermId> terms);

  const Period &period_;
  std::vector<Buffer> buffers_;
  std::vector<Address> addresses_;
  std::vector<int32_t> lastUse_; ///< A level, for each term.
  std::vector<std::vector<TermId>> termsAt_;
  std::vector<Overlap> slidesOver_;
  std::vector<unsigned> numberInSpan_;
};

} // namespace costream
