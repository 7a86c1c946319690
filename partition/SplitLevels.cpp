#include "partition/SplitLevels.h"

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/IntEqClasses.h>
#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

constexpr int32_t shortestSum = 4;
constexpr int32_t longestWholeSum = 192;
constexpr int32_t longestPart = 128;
constexpr int32_t largestWholePiece = 512;
constexpr int32_t maxLayers = 48;

/// The operation that joins two parts of a reduction that `term` could be a link of.
std::optional<Op> joinerOf(const Term &term, bool regroupsFloats) {
  if (term.kind != Term::Kind::Apply || (isFloat(term.type) && (!regroupsFloats || term.isExact)))
    return std::nullopt;
  if (term.op == Op::Fma)
    return Op::Add;
  constexpr std::array associative{Op::Add, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor};
  return llvm::is_contained(associative, term.op) ? std::optional(term.op) : std::nullopt;
}

/// Parts of equal length share their code.
int32_t partLengthFor(int32_t values) {
  for (int32_t length = longestPart; length >= longestPart / 3; --length)
    if (values % length == 0)
      return length;
  return longestPart;
}

class SumSplitter {
public:
  SumSplitter(Period &period, bool regroupsFloats)
      : period_(period), regroupsFloats_(regroupsFloats), links_(period.flow.terms.size()) {}

  /// Gives the terms that end a layer: partial sums, and summands that are worth computing early.
  std::vector<bool> run() {
    bool anyIsLong = findChains();
    std::vector<bool> isSummand = findCompressingSummands();
    if (!anyIsLong)
      return isSummand;
    std::vector<bool> isPart;
    rewrite(period_, [&](TermId id, Term term, DataflowBuilder &builder, auto) {
      Use copy = copyLink(links_[id], term, builder);
      isPart.resize(builder.flow.terms.size(), isSummand[id]);
      if (links_[id].chain < 0 || links_[id].count < chains_[links_[id].chain].values)
        return copy;
      std::vector<Use> &parts = chains_[links_[id].chain].parts;
      parts.push_back(copy);
      for (Use part : parts)
        isPart[part.term] = parts.size() > 1;
      Use total = parts.front();
      for (Use part : llvm::drop_begin(parts))
        total = builder.apply(chains_[links_[id].chain].joiner, total, part);
      return total;
    });
    isPart.resize(period_.flow.terms.size());
    return isPart;
  }

private:
  struct Chain {
    Op joiner;
    int32_t values = 0;
    std::vector<Use> parts;
  };
  struct Link {
    int32_t chain = -1;
    int32_t count = 0;   ///< The values that it has taken in.
    int accumulator = 0; ///< Which operand is the link before it, or -1.
  };

  bool findChains() {
    const Dataflow &flow = period_.flow;
    std::vector<int32_t> uses = countUses(flow);
    for (TermId id = 0; id < flow.size(); ++id) {
      const Term &term = flow.terms[id];
      std::optional<Op> joiner = joinerOf(term, regroupsFloats_);
      if (!joiner)
        continue;
      Link &link = links_[id];
      for (int side = term.op == Op::Fma ? 2 : 0; side < term.arity; ++side) {
        Use before = term.uses[side];
        Link earlier = links_[before.term];
        // A short sum of products is one summand, not the start of the sum that it is added to.
        bool isSummand =
            flow[before].op != term.op && term.op != Op::Fma && earlier.count < shortestSum;
        if (!isSummand && earlier.count >= link.count && earlier.chain >= 0 &&
            uses[before.term] == 1 && period_.level[before.term] == period_.level[id] &&
            chains_[earlier.chain].joiner == joiner)
          link = {earlier.chain, earlier.count + 1, side};
      }
      if (link.chain < 0) {
        const bool hasStart =
            flow[term.uses[term.arity - 1]].kind == Term::Kind::Constant ||
            (term.op != Op::Fma && flow[term.uses[0]].kind == Term::Kind::Constant);
        link = {static_cast<int32_t>(chains_.size()), hasStart ? 1 : 2,
                term.op == Op::Fma ? 2 : -1};
        chains_.push_back({*joiner});
      }
      chains_[link.chain].values = link.count;
    }
    return llvm::any_of(chains_, [](const Chain &chain) { return chain.values > longestWholeSum; });
  }

  /// Summands that are fewer than the values they read, as a power is to its two parts, are best
  /// computed beside those values, since less then passes through memory.
  std::vector<bool> findCompressingSummands() const {
    const Dataflow &flow = period_.flow;
    auto isInner = [&](TermId user, Use use) {
      return period_.level[use.term] == period_.level[user];
    };
    std::vector<bool> isSummand(flow.terms.size());
    std::vector<bool> inSummand(flow.terms.size());
    std::vector<bool> isRead(flow.terms.size());
    std::vector<int64_t> saving(period_.levels + 1);
    for (TermId id = flow.size() - 1; id >= 0; --id) {
      const Term &term = flow.terms[id];
      Link link = links_[id];
      bool sums = !inSummand[id] && link.chain >= 0 && chains_[link.chain].values >= shortestSum;
      for (int side = 0; side < term.arity; ++side) {
        Use operand = term.uses[side];
        if (isInner(id, operand) && sums && side != link.accumulator) {
          isSummand[operand.term] = inSummand[operand.term] = true;
          saving[period_.level[id]] -= 2;
        } else if (isInner(id, operand)) {
          inSummand[operand.term] = inSummand[operand.term] || inSummand[id];
        } else if (inSummand[id] && period_.level[operand.term] > 0 && !isRead[operand.term]) {
          isRead[operand.term] = true;
          ++saving[period_.level[id]];
        }
      }
    }
    for (TermId id = 0; id < flow.size(); ++id)
      isSummand[id] = isSummand[id] && saving[period_.level[id]] >= 0;
    return isSummand;
  }

  /// A link that starts a part sets the sum so far aside.
  Use copyLink(Link link, Term term, DataflowBuilder &builder) {
    if (link.chain < 0)
      return builder.flow.add(term);
    Chain &chain = chains_[link.chain];
    if (chain.values <= longestWholeSum || link.count <= 2 ||
        (link.count - 1) % partLengthFor(chain.values) != 0)
      return builder.flow.add(term);
    chain.parts.push_back(term.uses[link.accumulator]);
    bool startsFromZero = isFloat(term.type) && chain.joiner == Op::Add;
    if (!startsFromZero && link.count < chain.values)
      return term.uses[1 - link.accumulator];
    if (!startsFromZero)
      chain.parts.pop_back(); // One last value is no part by itself.
    else
      term.uses[link.accumulator] = builder.constant(Value{term.type});
    return builder.flow.add(term);
  }

  Period &period_;
  bool regroupsFloats_;
  std::vector<Link> links_;
  std::vector<Chain> chains_;
};

/// The terms of the levels that have a large connected piece.
std::vector<bool> findLargeLevels(const Period &period, const std::vector<bool> &isPart) {
  const Dataflow &flow = period.flow;
  llvm::IntEqClasses pieces(flow.size());
  for (TermId id = 0; id < flow.size(); ++id)
    for (Use operand : flow.terms[id].operands())
      if (period.level[operand.term] == period.level[id] && !isPart[operand.term])
        pieces.join(id, operand.term);
  pieces.compress();
  std::vector<int32_t> sizes(pieces.getNumClasses());
  std::vector<bool> isLarge(period.levels + 1);
  for (TermId id = 0; id < flow.size(); ++id)
    if (++sizes[pieces[id]] > largestWholePiece)
      isLarge[period.level[id]] = true;
  return isLarge;
}

} // namespace

void splitLargeLevels(Period &period, const Settings &settings) {
  std::vector<bool> isPart(period.flow.terms.size());
  if (settings.enables("reductions"))
    isPart = SumSplitter(period, !settings.strictFloats).run();
  std::vector<bool> isLarge = findLargeLevels(period, isPart);
  std::vector<int32_t> uses = countUses(period.flow);
  auto endsLayer = [&](TermId id) {
    return isPart[id] || (isLarge[period.level[id]] && uses[id] > 1 && settings.enables("layers"));
  };
  auto forEachInnerOperand = [&](TermId id, auto visit) {
    for (Use operand : period.flow.terms[id].operands())
      if (period.level[operand.term] == period.level[id])
        visit(operand.term);
  };

  std::vector<int32_t> layer(period.flow.terms.size());
  std::vector<int32_t> layers(period.levels + 1, 1);
  for (TermId id = 0; id < period.flow.size(); ++id) {
    forEachInnerOperand(id, [&](TermId operand) {
      layer[id] = std::max(layer[id], layer[operand] + (endsLayer(operand) ? 1 : 0));
    });
    layers[period.level[id]] = std::max(layers[period.level[id]], layer[id] + 1);
  }
  // What passes between layers keeps the order of the tokens that it comes from.
  for (auto [term, position] : llvm::zip(period.flow.terms, period.position))
    if (position == 0 && !term.isLeaf())
      position = period.position[term.uses[0].term];
  // A value with one use is computed where it is used.
  for (TermId id = period.flow.size() - 1; id >= 0; --id)
    forEachInnerOperand(id, [&](TermId operand) {
      if (uses[operand] == 1 && !isPart[operand])
        layer[operand] = layer[id];
    });
  for (auto [level, own] : llvm::zip(period.level, layer))
    level = level * maxLayers + own * std::min(maxLayers, layers[level]) / layers[level];
  compact(period);
}

} // namespace costream
