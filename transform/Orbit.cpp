#include "transform/Orbit.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/Support/MathExtras.h>

#include <bit>

namespace costream {
namespace {

/// Enough to find a period of a second's samples, in some tens of milliseconds.
constexpr size_t maxValues = 1 << 18;
constexpr int64_t maxSteps = 3'000'000;

} // namespace

Orbit::Orbit(const Trace &block, std::span<const StateScalar> state, std::span<const Use> next,
             std::span<const int64_t> scalars)
    : block_(block), next_(next), values_(block.flow.terms.size()) {
  std::vector<bool> seen(values_.size());
  std::vector<Use> pending;
  for (int64_t scalar : scalars)
    pending.push_back(next[scalar]);
  while (!pending.empty()) {
    TermId id = pending.back().term;
    pending.pop_back();
    if (seen[id])
      continue;
    seen[id] = true;
    const Term &term = block.flow.terms[id];
    llvm::append_range(pending, term.operands());
    if (Trace::isState(term)) {
      columns_.push_back(id);
      rows_.push_back(values_[id] = state[term.offset()].initial);
      pending.push_back(next[term.offset()]);
    } else if (term.kind == Term::Kind::Constant) {
      values_[id] = term.value();
    } else {
      dependsOnInput_ |= term.kind == Term::Kind::Load;
      terms_.push_back(id);
    }
  }
  llvm::sort(terms_);
  for (TermId id : terms_) {
    const Term &term = block.flow.terms[id];
    computations_.push_back(
        term.kind == Term::Kind::Apply
            ? computationOf(term.op, term.type, block.flow[term.operands().back()].type)
            : nullptr);
  }
}

void Orbit::appendRow() {
  for (auto [id, compute] : llvm::zip(terms_, computations_)) {
    const Term &term = block_.flow.terms[id];
    auto operand = [&](int index) { return values_[term.uses[index].term].bits; };
    values_[id] = term.kind == Term::Kind::Lookup
                      ? Value::load(term.type, &block_.tables[operand(0)])
                      : Value{term.type, compute(operand(0), operand(1), operand(2))};
  }
  for (TermId column : columns_)
    rows_.push_back(values_[next_[block_.flow.terms[column].offset()].term]);
  for (auto [column, value] :
       llvm::zip(columns_, llvm::ArrayRef<Value>(rows_).take_back(columns_.size())))
    values_[column] = value;
}

// Brent's method: each row is compared with the latest whose number is a power of two.
bool Orbit::findRepetition() {
  for (int64_t row = 1; period_ == 0; ++row) {
    if (dependsOnInput_ || rows_.size() > maxValues || row * std::ssize(terms_) > maxSteps)
      return false;
    appendRow();
    auto mark = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(row - 1)));
    period_ = rowAt(row) == rowAt(mark) ? row - mark : 0;
  }
  while (rowAt(transient_) != rowAt(transient_ + period_))
    ++transient_;
  return true;
}

Use Orbit::buildRow(DataflowBuilder &builder) const {
  // A halo also computes blocks before the first.
  Use block = builder.apply(Op::Max, builder.clock(), 0);
  Use row = builder.apply(Op::Min, block, transient_);
  if (period_ > 1) {
    Use since = builder.convert(Scalar::U64, builder.apply(Op::Subtract, block, row));
    Use phase = builder.convert(Scalar::I64, builder.apply(Op::Remainder, since, period_));
    row = builder.apply(Op::Add, row, phase);
  }
  return builder.convert(Scalar::I32, row);
}

Use Orbit::buildValue(int64_t scalar, Use row, DataflowBuilder &builder, Bytes &tables) const {
  auto holdsScalar = [&](TermId id) { return block_.flow.terms[id].offset() == scalar; };
  size_t column = llvm::find_if(columns_, holdsScalar) - columns_.begin();
  Scalar type = rows_[column].type;
  int64_t start = std::ssize(tables);
  int64_t count = transient_ + period_;
  tables.resize(llvm::alignTo(start + count * sizeOf(type), sizeof(double)));
  for (int64_t block = 0; block < count; ++block)
    rowAt(block)[column].store(&tables[start + block * sizeOf(type)]);
  Use offset = builder.apply(Op::Multiply, row, sizeOf(type));
  return builder.lookup(type, builder.apply(Op::Add, offset, start));
}

} // namespace costream
