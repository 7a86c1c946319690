#include "partition/MergeLinear.h"

#include "transform/LinearForm.h"

#include <llvm/ADT/STLExtras.h>

namespace costream {
namespace {

constexpr int32_t maxLevels = 8;
constexpr size_t samples = 3;
constexpr size_t rareZeros = 32;
constexpr int64_t maxStepsPerSum = 20'000;
/// Merged sums read wider windows, so a small saving is none.
constexpr double worthwhile = 0.85;

class Merger {
public:
  explicit Merger(const Period &period)
      : period_(period), flow_(period.flow), termsAt_(period.levels + 1),
        zerosAt_(period.levels + 1), lastUse_(flow_.terms.size()), isLinear_(flow_.terms.size()) {
    for (TermId id = 0; id < flow_.size(); ++id) {
      const Term &term = flow_.terms[id];
      // A conversion ends a sum, since it sets the precision of what it converts.
      if (std::optional<LinearForm> step =
              term.is(Op::Convert) ? std::nullopt : linearStep(flow_, term)) {
        isLinear_[id] = true;
        termsAt_[period.level[id]].push_back(id);
        zerosAt_[period.level[id]] += step->front().weight == 0 ? 1 : 0;
      }
      for (Use operand : term.operands())
        lastUse_[operand.term] =
            std::max(lastUse_[operand.term], isLinear_[id] ? period.level[id] : beyond());
    }
    for (const Store &store : flow_.stores)
      lastUse_[store.value.term] = beyond();
  }

  llvm::DenseMap<TermId, LinearForm> run() {
    llvm::DenseMap<TermId, LinearForm> sums;
    for (int32_t first = 1; first <= period_.levels && period_.effortLeft > 0; ++first) {
      std::optional<Run> best = bestRunFrom(first);
      if (best && expandAll(*best, sums))
        first = best->last;
    }
    return sums;
  }

private:
  struct Run {
    int32_t first = 0;
    int32_t last = 0;
    std::vector<TermId> results; ///< Its linear terms that something else uses.
    double operations = 0;
  };

  int32_t beyond() const { return period_.levels + 1; }

  std::optional<LinearForm> expand(const Run &run, TermId result) const {
    auto opening = [&](TermId id) {
      --period_.effortLeft;
      int32_t level = period_.level[id];
      if (!isLinear_[id] || level < run.first)
        return Opening::Closed;
      // Dropping a rare zero saves little, and gives its cluster a form of its own.
      return zerosAt_[level] * rareZeros < termsAt_[level].size() ? Opening::OpenKeepingZeros
                                                                  : Opening::Open;
    };
    return expandLinear(flow_, {result}, opening, maxStepsPerSum);
  }

  double estimateMerged(const Run &run) const {
    double terms = 0;
    for (size_t sample = 0; sample < samples; ++sample) {
      size_t index = sample * (run.results.size() - 1) / (samples - 1);
      std::optional<LinearForm> sum = expand(run, run.results[index]);
      if (!sum)
        return HUGE_VAL;
      terms += static_cast<double>(sum->size());
    }
    return terms / samples * static_cast<double>(run.results.size());
  }

  std::optional<Run> bestRunFrom(int32_t first) const {
    std::optional<Run> best;
    double bestSaving = 0;
    for (Run run{first, first}; run.last < std::min(first + maxLevels, beyond()); ++run.last) {
      if (termsAt_[run.last].empty())
        break;
      llvm::append_range(run.results, termsAt_[run.last]);
      llvm::erase_if(run.results, [&](TermId id) { return lastUse_[id] <= run.last; });
      for (TermId id : termsAt_[run.last])
        run.operations += flow_.terms[id].is(Op::Negate) ? 0 : 1;
      double merged = estimateMerged(run);
      if (merged > 2 * run.operations)
        break;
      if (merged < worthwhile * run.operations && run.operations - merged > bestSaving)
        std::tie(best, bestSaving) = std::pair(run, run.operations - merged);
    }
    return best;
  }

  bool expandAll(const Run &run, llvm::DenseMap<TermId, LinearForm> &sums) const {
    std::vector<std::pair<TermId, LinearForm>> found;
    double operations = 0;
    for (TermId result : run.results) {
      std::optional<LinearForm> sum = expand(run, result);
      operations += sum ? static_cast<double>(sum->size()) : HUGE_VAL;
      if (!sum || operations >= run.operations)
        return false;
      found.emplace_back(result, std::move(*sum));
    }
    sums.insert(found.begin(), found.end());
    return true;
  }

  const Period &period_;
  const Dataflow &flow_;
  std::vector<std::vector<TermId>> termsAt_; ///< The linear ones.
  std::vector<size_t> zerosAt_;              ///< How many of those multiply by zero.
  /// The last level with a linear use of each term, or beyond them all if it has another use.
  std::vector<int32_t> lastUse_;
  std::vector<bool> isLinear_;
};

} // namespace

void mergeLinearLevels(Period &period) {
  llvm::DenseMap<TermId, LinearForm> sums = Merger(period).run();
  if (sums.empty())
    return;
  rewrite(period, [&](TermId id, const Term &term, DataflowBuilder &builder, CopyOf copyOf) {
    auto sum = sums.find(id);
    if (sum == sums.end())
      return builder.flow.add(term);
    for (Weighted &part : sum->second)
      part.value = copyOf(part.value);
    return buildSum(builder, term.type, sum->second);
  });
  compact(period);
}

} // namespace costream
