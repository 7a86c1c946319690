#include "partition/Phases.h"

#include "partition/DeviceModel.h"

#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>

#include <set>

namespace costream {
namespace {

// Past these, loops do better than straight-line code, and build much sooner.
constexpr int maxRegisters = 400;
constexpr size_t maxClusterTerms = 16'000;
constexpr size_t maxKernelTerms = 16'000;

/// The levels from `first` to `last` as phase number `index`.
struct Span {
  int32_t first = 1;
  int32_t last = 1;
  int32_t index = 0;
};

/// The connected pieces of a span, by what they store.
struct Atoms {
  std::vector<StoreGroup> groups;
  size_t largest = 0;
  size_t largestTerms = 0;
};

class Cutter {
public:
  Cutter(const Period &period, const ClusterLimits &limits, const Settings &settings)
      : period_(period), limits_(limits), settings_(settings), addresses_(period.flow.terms.size()),
        lastUse_(period.flow.terms.size()), termsAt_(period.levels + 2),
        slidesOver_(period.levels + 2), numberInSpan_(period.flow.terms.size()) {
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

  std::optional<Tiling> run() {
    Tiling tiling{.tables = period_.tables, .lookupBytes = std::ssize(period_.tables)};
    size_t terms = 0;
    for (Span span; tiling.phases.empty() || span.first <= period_.levels;) {
      std::optional<ClusterLimits> size = sizeOfLargest(span);
      if (!size || size->registers > maxRegisters || period_.effortLeft <= 0)
        return std::nullopt;
      span = grow(span, *size);
      Coarsening step = coarsened(span);
      Phase &phase = tiling.phases.emplace_back(
          Phase{findForms(viewOf(span), step.groups, step.periods, settings_, tiling.tables),
                operatorsOf(span), step.periods});
      for (const Form &form : phase.forms)
        terms += form.terms.size();
      if (terms > maxKernelTerms)
        return std::nullopt;
      span = levelAfter(span);
    }
    tiling.buffers = buffers_;
    tiling.buffers.resize(firstScratch() + tiling.phases.size() - 1);
    return tiling;
  }

private:
  void survey(TermId id) {
    const Term &term = period_.flow.terms[id];
    int32_t level = period_.level[id];
    if (term.kind == Term::Kind::Load)
      addresses_[id] = {term.source, term.offset()};
    termsAt_[level].push_back(id);
    for (Use operand : term.operands()) {
      lastUse_[operand.term] = std::max(lastUse_[operand.term], level);
      if (Overlap &overlap = slidesOver_[level];
          operand.shift > 0 && period_.level[operand.term] > 0)
        overlap = {std::max(overlap.level, period_.level[operand.term]),
                   std::max(overlap.periods, operand.shift)};
    }
  }

  size_t firstScratch() const { return period_.portBytes.size() + 1; }
  PhaseView viewOf(Span span) const { return {period_, buffers_, addresses_, span.first}; }
  static Span levelAfter(Span span) { return {span.last + 1, span.last + 1, span.index + 1}; }

  std::vector<TermId> termsOf(Span span) const {
    std::vector<TermId> terms;
    for (int32_t level = span.first; level <= span.last; ++level)
      llvm::append_range(terms, termsAt_[level]);
    return terms;
  }

  std::vector<NodeId> operatorsOf(Span span) const {
    std::set<NodeId> operators;
    for (TermId term : termsOf(span))
      operators.insert(period_.flow.terms[term].origin);
    return {operators.begin(), operators.end()};
  }

  /// Gives what later phases need a place in this phase's scratch buffer, in stream order.
  std::vector<Store> storesOf(Span span, std::vector<TermId> terms) {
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
  Atoms atomsOf(Span span) {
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

  std::optional<ClusterLimits> sizeOfLargest(Span span) {
    Atoms atoms = atomsOf(span);
    if (atoms.largestTerms > maxClusterTerms)
      return std::nullopt;
    Cluster cluster = extractCluster(viewOf(span), atoms.groups[atoms.largest], 1);
    if (cluster.flow.terms.size() > maxClusterTerms)
      return std::nullopt;
    double loadBytes = 0;
    for (const Term &term : cluster.flow.terms)
      loadBytes += term.kind == Term::Kind::Load ? sizeOf(term.type) : 0;
    return ClusterLimits{orderTerms(cluster).registers, device::costOf(cluster.flow), loadBytes};
  }

  Coarsening coarsened(Span span) {
    std::vector<StoreGroup> atoms = atomsOf(span).groups;
    return coarsen(viewOf(span), std::move(atoms), limits_, settings_);
  }

  /// Whether `span` fits in registers, or is hardly larger than its first level, of size `base`.
  bool fits(Span span, const ClusterLimits &base) {
    std::optional<ClusterLimits> size = sizeOfLargest(span);
    return size && size->registers <= std::max(limits_.registers, base.registers + 4) &&
           size->arithmetic <= std::max(limits_.mergedArithmetic, base.arithmetic * 1.25) &&
           size->footprint <= std::max(limits_.mergedLoadBytes, base.footprint);
  }

  bool recomputes(Span span, int32_t level) const { return slidesOver_[level].level >= span.first; }

  /// Whether computing a window's overlap twice beats a trip through memory.
  bool paysToRecompute(Span span) {
    double together = coarsened({span.first, span.last + 1, span.index}).cost;
    double before = coarsened(span).cost;
    double after = coarsened(levelAfter(span)).cost;
    auto bytes = static_cast<double>(buffers_[firstScratch() + span.index].periodBytes);
    double halo = slidesOver_[span.last + 1].periods;
    double tile = device::localMemoryBytes / 2.0 / bytes - halo;
    double throughLocal = tile > 0 ? before * halo / tile : HUGE_VAL;
    double throughGlobal = 2 * bytes * device::slotsPerGlobalByte;
    return together <= before + after + std::min(throughLocal, throughGlobal);
  }

  /// Takes ever longer strides, so that a deep pipeline is measured only a few times.
  Span grow(Span span, const ClusterLimits &base) {
    const auto nextBreak = period_.breaks.lower_bound(span.first);
    const int32_t limit = nextBreak == period_.breaks.end() ? period_.levels : nextBreak->first;
    for (int32_t stride = 1; span.last < limit && period_.effortLeft > 0;) {
      Span longer{span.first, span.last + 1, span.index};
      bool overlaps = recomputes(span, longer.last);
      while (!overlaps && longer.last < std::min(span.last + stride, limit) &&
             !recomputes(span, longer.last + 1))
        ++longer.last;
      if (fits(longer, base) && (!overlaps || paysToRecompute(span))) {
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

  /// How the windows of one level reach into later periods.
  struct Overlap {
    int32_t level = 0; ///< The latest that they read there.
    int32_t periods = 0;
  };

  const Period &period_;
  const ClusterLimits &limits_;
  const Settings &settings_;
  std::vector<Buffer> buffers_;
  std::vector<Address> addresses_;
  std::vector<int32_t> lastUse_; ///< A level, for each term.
  std::vector<std::vector<TermId>> termsAt_;
  std::vector<Overlap> slidesOver_;
  std::vector<unsigned> numberInSpan_;
};

} // namespace

std::optional<Tiling> cutIntoPhases(const Period &period, const ClusterLimits &limits,
                                    const Settings &settings) {
  return Cutter(period, limits, settings).run();
}

} // namespace costream
