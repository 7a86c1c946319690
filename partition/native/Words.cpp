#include "partition/native/Words.h"

#include <llvm/ADT/STLExtras.h>

#include <numeric>

namespace costream {
namespace {

constexpr int wordBytes = 4;
constexpr int wordBits = 32;

bool isNarrow(Scalar type) { return sizeOf(type) < wordBytes; }
Scalar widened(Scalar type) { return isNarrow(type) ? Scalar::I32 : type; }
int64_t maskOf(Scalar type) { return (int64_t{1} << 8 * sizeOf(type)) - 1; }

int32_t countPositions(const Period &period) {
  return *std::max_element(period.position.begin(), period.position.end()) + 1;
}

/// The scalar of `type` that starts at byte `place` of `word`.
Use extract(DataflowBuilder &builder, Use word, Scalar type, int64_t place) {
  const int64_t spare = wordBits - 8 * sizeOf(type);
  if (isSignedInteger(type))
    return builder.apply(Op::ShiftRight, builder.apply(Op::ShiftLeft, word, spare - 8 * place),
                         spare);
  return builder.apply(Op::And, builder.apply(Op::ShiftRight, word, 8 * place), maskOf(type));
}

class Widener {
public:
  explicit Widener(Period &period) : period_(period), old_(period.flow) {}

  void run() {
    rewrite(period_, [&](TermId id, const Term &term, DataflowBuilder &builder, CopyOf) {
      return widen(id, term, builder);
    });
    packStores();
    compact(period_);
  }

private:
  /// Each user of a narrow load takes it out of its word, since that would join them otherwise.
  Use valueOf(Use old, Use copy, DataflowBuilder &builder) const {
    const Term &term = old_[old];
    if (term.kind != Term::Kind::Load || !isNarrow(term.type))
      return copy;
    return extract(builder, copy, term.type, term.offset() % wordBytes);
  }

  Use loadWord(const Term &load, DataflowBuilder &builder) {
    const int64_t offset = load.offset() / wordBytes * wordBytes;
    auto [entry, isNew] = words_.try_emplace({load.source, offset});
    if (isNew)
      entry->second = builder.flow.add(Term::load(Scalar::I32, load.source, offset));
    return entry->second;
  }

  Use widen(TermId id, Term term, DataflowBuilder &builder) {
    const Scalar type = term.type;
    if (term.kind == Term::Kind::Load && isNarrow(type))
      return loadWord(term, builder);
    for (auto [old, copy] : llvm::zip(old_.terms[id].operands(), term.operands()))
      copy = valueOf(old, copy, builder);
    term.type = widened(type);
    const bool isCopy = term.is(Op::Convert) && builder[term.uses[0]].type == term.type;
    // A copy of a whole word keeps its level, which gives the blocks of a scan one form.
    const bool isNeeded =
        !isCopy || !(isNarrow(type) || isNarrow(old_[old_.terms[id].uses[0]].type));
    const Use value = isNeeded ? builder.flow.add(term) : term.uses[0];
    const bool wraps = term.kind == Term::Kind::Lookup || term.is(Op::Convert);
    return isNarrow(type) && wraps ? extract(builder, value, type, 0) : value;
  }

  /// In a level of its own.
  void packStores() {
    DataflowBuilder builder;
    builder.flow = std::move(period_.flow);
    std::vector<Store> stores;
    for (auto [old, store] : llvm::zip(old_.stores, builder.flow.stores)) {
      const Scalar type = old_[old.value].type;
      if (!isNarrow(type)) {
        stores.push_back(store);
        continue;
      }
      builder.origin = old_[old.value].origin;
      const int64_t place = store.offset % wordBytes;
      const Use bits =
          builder.apply(Op::And, valueOf(old.value, store.value, builder), maskOf(type));
      const Store word{builder.apply(Op::ShiftLeft, bits, 8 * place), store.target,
                       store.offset - place};
      if (!stores.empty() && stores.back().target == word.target &&
          stores.back().offset == word.offset)
        stores.back().value = builder.apply(Op::Or, stores.back().value, word.value);
      else
        stores.push_back(word);
    }
    period_.flow = {std::move(builder.flow.terms), std::move(stores)};
    period_.level.resize(period_.flow.terms.size(), period_.levels + 1);
    period_.position.resize(period_.flow.terms.size());
  }

  Period &period_;
  const Dataflow old_;
  llvm::DenseMap<std::pair<int32_t, int64_t>, Use> words_;
};

/// The comparison that `test` repeats or negates, and whether it negates it.
std::optional<std::pair<Use, bool>> comparisonIn(const DataflowBuilder &builder, const Term &test) {
  if (!test.is(Op::Equal) && !test.is(Op::NotEqual))
    return std::nullopt;
  const Term &inner = builder[test.uses[0]];
  const std::optional<Value> number = builder.constantOf(test.uses[1]);
  if (inner.kind != Term::Kind::Apply || !isComparison(inner.op) || !number || number->bits > 1)
    return std::nullopt;
  return std::pair(test.uses[0], number->isZero() == test.is(Op::Equal));
}

Use simplifySelect(DataflowBuilder &builder, Term select) {
  const int32_t shift = select.uses[0].shift;
  if (const auto inner = comparisonIn(builder, builder[select.uses[0]])) {
    select.uses[0] = inner->first.later(shift);
    if (inner->second)
      std::swap(select.uses[1], select.uses[2]);
    return simplifySelect(builder, select);
  }
  const Term test = builder[select.uses[0]];
  const bool isLess = test.is(Op::Less) || test.is(Op::LessEqual);
  if (isFloat(select.type) || !(isLess || test.is(Op::Greater) || test.is(Op::GreaterEqual)))
    return builder.flow.add(select);
  auto same = [&](Use a, Use b) {
    return a.later(shift) == b || (a.term == b.term && builder.constantOf(a));
  };
  for (const int side : {0, 1})
    if (same(test.uses[side], select.uses[1]) && same(test.uses[1 - side], select.uses[2]))
      return builder.apply(isLess == (side == 0) ? Op::Min : Op::Max, select.uses[1 + side],
                           select.uses[2 - side]);
  return builder.flow.add(select);
}

} // namespace

int64_t periodsForWholeWords(const Period &period) {
  int64_t common = wordBytes;
  for (const int64_t bytes : period.portBytes)
    common = std::gcd(common, bytes);
  return wordBytes / common;
}

Period repeatPeriod(const Period &period, int64_t times) {
  if (times == 1)
    return period;
  Period whole = period;
  whole.flow = {};
  whole.level.clear();
  whole.position.clear();
  whole.clockStep *= times;
  for (int64_t &bytes : whole.portBytes)
    bytes *= times;
  const int32_t positions = countPositions(period);
  std::vector<TermId> firstCopy;
  auto copyOf = [&](Use use, int64_t index) {
    if (period.flow[use].kind == Term::Kind::Constant)
      return Use{firstCopy[use.term]};
    const auto [shift, place] = std::div(index + use.shift, times);
    return Use{firstCopy[use.term] + static_cast<TermId>(place)}.later(shift);
  };
  for (TermId id = 0; id < period.flow.size(); ++id) {
    firstCopy.push_back(whole.flow.size());
    const bool isConstant = period.flow.terms[id].kind == Term::Kind::Constant;
    for (int64_t index = 0; index < (isConstant ? 1 : times); ++index) {
      Term term = period.flow.terms[id];
      for (Use &operand : term.operands())
        operand = copyOf(operand, index);
      if (term.kind == Term::Kind::Load)
        term.payload += index * period.portBytes[term.source];
      else if (term.kind == Term::Kind::Clock)
        term.payload += index * period.clockStep;
      whole.flow.add(term);
      whole.level.push_back(period.level[id]);
      whole.position.push_back(period.position[id] + static_cast<int32_t>(index) * positions);
    }
  }
  for (int64_t index = 0; index < times; ++index)
    for (const Store &store : period.flow.stores)
      whole.flow.stores.push_back({copyOf(store.value, index), store.target,
                                   store.offset + index * period.portBytes[store.target]});
  llvm::stable_sort(whole.flow.stores,
                    [](const Store &a, const Store &b) { return a.target < b.target; });
  return whole;
}

std::optional<Period> withOwnOverlaps(const Period &period, int64_t maxTerms) {
  const Dataflow &flow = period.flow;
  std::vector<std::map<int32_t, Use>> copies(flow.terms.size()); // By shift.
  auto need = [&](Use use) { copies[use.term].try_emplace(flow[use].isLeaf() ? 0 : use.shift); };
  for (const Store &store : flow.stores)
    need(store.value);
  int64_t terms = 0;
  for (TermId id = flow.size() - 1; id >= 0; --id) {
    if (terms += std::ssize(copies[id]); terms > maxTerms)
      return std::nullopt;
    for (const auto &[shift, copy] : copies[id])
      for (const Use operand : flow.terms[id].operands())
        need(operand.later(shift));
  }
  if (terms <= flow.size())
    return std::nullopt;

  Period own = period;
  own.flow.terms.clear();
  own.level.clear();
  own.position.clear();
  const int32_t positions = countPositions(period);
  auto copyOf = [&](Use use) {
    return flow[use].isLeaf() ? copies[use.term][0].later(use.shift) : copies[use.term][use.shift];
  };
  for (TermId id = 0; id < flow.size(); ++id)
    for (auto &[shift, copy] : copies[id]) {
      Term term = flow.terms[id];
      for (Use &operand : term.operands())
        operand = copyOf(operand.later(shift));
      copy = own.flow.add(term);
      own.level.push_back(period.level[id]);
      own.position.push_back(period.position[id] + std::min(shift, 1) * positions);
    }
  for (Store &store : own.flow.stores)
    store.value = copyOf(store.value);
  return own;
}

void widenToWords(Period &period) {
  if (llvm::any_of(period.flow.terms, [](const Term &term) { return isNarrow(term.type); }))
    Widener(period).run();
}

void simplifySelects(Period &period) {
  if (llvm::none_of(period.flow.terms, [](const Term &term) { return term.is(Op::Select); }))
    return;
  rewrite(period, [](TermId, const Term &term, DataflowBuilder &builder, CopyOf) {
    if (term.kind == Term::Kind::Constant)
      return builder.constant(term.value());
    return term.is(Op::Select) ? simplifySelect(builder, term) : builder.flow.add(term);
  });
  compact(period);
}

} // namespace costream
