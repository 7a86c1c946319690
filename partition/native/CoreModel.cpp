#include "partition/native/CoreModel.h"

#include <llvm/ADT/STLExtras.h>

#include <bit>
#include <set>

namespace costream::core {
namespace {

#ifdef __aarch64__
constexpr int basicRegisters = 32;
#else
constexpr int basicRegisters = 16;
#endif

constexpr double cyclesPerLoad = 0.5;
/// From a buffer so large that what one cluster loads has left the first cache before the next.
constexpr double cyclesPerFarLine = 1.5;
constexpr double cyclesPerStore = 1;
/// To find it for an instance. Counting and branching cost as much again.
constexpr double cyclesPerPointer = 0.5;
/// An operation that is ready often finds its port taken by one that could have waited.
constexpr double usualDelay = 0.5;
/// Long straight code strains the caches of instructions, and the compiler's choice of registers.
constexpr double termsThatHalveSpeed = 7000;
/// How many operations a core looks ahead for one that is ready.
constexpr size_t window = 56;

constexpr double firstCacheBytes = 30 << 10;
constexpr double lastCacheBytes = 6 << 20; ///< One core's share.

struct Timing {
  double issue = 0; ///< The cycles for which it keeps others waiting.
  double latency = 0;
};

Timing timingOfDivision(const Dataflow &flow, const Term &term, double lanes) {
  if (isFloat(term.type) && term.op != Op::Remainder)
    return {lanes * sizeOf(term.type) * sizeOf(term.type) / 28, 15};
  const bool isByConstant = flow[term.uses[1]].kind == Term::Kind::Constant;
  if (isByConstant && !isFloat(term.type) && std::has_single_bit(flow[term.uses[1]].payload))
    return {1.5, 4};
  if (isByConstant && sizeOf(term.type) == 4 && !isFloat(term.type))
    return {4, 16};
  return {8 * lanes, 20};
}

/// For each register of its result.
Timing timingOf(const Dataflow &flow, const Term &term, const Lanes &lanes) {
  const double simple = unitOf(lanes.vectors).cyclesPerSimpleOp;
  const double each = double(lanes.count) / lanes.registersFor(term.type);
  if (term.isLeaf())
    return {};
  if (term.kind == Term::Kind::Lookup)
    return {1.5 * each, 20};
  if (isLibraryFunction(term.op)) {
    constexpr Op quickest[] = {Op::Sin, Op::Cos, Op::Exp, Op::Exp2, Op::Log, Op::Log2, Op::Log10};
    const double perByte = llvm::is_contained(quickest, term.op) ? 4 : 10;
    return {lanes.isStrict || term.isExact ? 30 * each : perByte * sizeOf(term.type), 30};
  }
  switch (term.op) {
  case Op::Divide:
  case Op::Remainder: return timingOfDivision(flow, term, each);
  case Op::Sqrt: return {each * sizeOf(term.type) / 5, 18};
  case Op::Round: return {10 * each, 10};
  case Op::Negate: return {isFloat(term.type) ? 0 : simple, 0}; // Mostly part of a multiply-add.
  case Op::Convert:
    if (isFloat(flow[term.uses[0]].type) && !isFloat(term.type))
      return {3, 8};
    return {isFloat(term.type) || sizeOf(term.type) == 8 ? 0.5 : 0, 3};
  case Op::Multiply: return {isFloat(term.type) ? 0.5 : sizeOf(term.type) == 8 ? 3 : 0.75, 4};
  case Op::Select:
  case Op::ShiftLeft:
  case Op::ShiftRight: return {0.5, 1};
  default: return isFloat(term.type) ? Timing{0.5, 4} : Timing{simple, 1};
  }
}

/// The cycles of the core's ports for loads and for stores.
struct Traffic {
  double loads = 0;
  double stores = 0;
};

/// Keeps in registers the values that are needed soonest.
class Registers {
public:
  Registers(const VectorForm &form, const Lanes &lanes, const std::vector<Buffer> &buffers)
      : form_(form), lanes_(lanes), buffers_(buffers), usesLeft_(form.flow.terms.size()),
        isInMemory_(form.flow.terms.size()), wasLoaded_(form.flow.terms.size()) {
    for (TermId id = form.flow.size() - 1; id >= 0; --id)
      for (Use operand : form.flow.terms[id].operands())
        usesLeft_[operand.term].push_back(id);
  }

  Traffic run() {
    for (TermId id = 0; id < form_.flow.size(); ++id) {
      const Term &term = form_.flow.terms[id];
      if (term.isLeaf())
        continue;
      for (Use operand : term.operands()) {
        if (!llvm::is_contained(held_, operand.term))
          load(operand.term);
        usesLeft_[operand.term].pop_back();
      }
      held_.push_back(id);
      llvm::erase_if(held_, [&](TermId value) { return usesLeft_[value].empty(); });
      // A few are for the operands on their way in, and a compiler wastes some.
      while (registersHeld() > unitOf(lanes_.vectors).registers - 2)
        evict();
    }
    for (const Store &store : form_.flow.stores) {
      traffic_.stores += cyclesPerStore * sizeOfValue(store.value.term);
      traffic_.loads += form_.flow[store.value].isLeaf() ? cyclesPerLoad : 0;
    }
    return traffic_;
  }

private:
  int sizeOfValue(TermId value) const { return lanes_.registersFor(form_.flow.terms[value].type); }

  int registersHeld() const {
    int count = 0;
    for (TermId value : held_)
      count += sizeOfValue(value);
    return count;
  }

  void load(TermId value) {
    const Term &term = form_.flow.terms[value];
    double cycles = cyclesPerLoad;
    if (term.kind == Term::Kind::Load && !wasLoaded_[value]) {
      const int64_t periodBytes = buffers_[term.source].periodBytes;
      const double lines = double(unitOf(lanes_.vectors).bytes) / lineBytes;
      cycles += term.offset() >= periodBytes ? cyclesPerLoad : 0; // It is not aligned.
      cycles += double(periodBytes * lanes_.count) > firstCacheBytes ? cyclesPerFarLine * lines : 0;
    }
    traffic_.loads += cycles * sizeOfValue(value);
    wasLoaded_[value] = true;
    held_.push_back(value);
  }

  void evict() {
    const auto latest = std::max_element(held_.begin(), held_.end(), [&](TermId a, TermId b) {
      return usesLeft_[a].back() < usesLeft_[b].back();
    });
    const bool isLiteral =
        form_.flow.terms[*latest].kind == Term::Kind::Constant && !varies(form_.leaves[*latest]);
    if (!isLiteral && !isInMemory_[*latest])
      traffic_.stores += cyclesPerStore * sizeOfValue(*latest);
    isInMemory_[*latest] = true;
    held_.erase(latest);
  }

  const VectorForm &form_;
  const Lanes &lanes_;
  const std::vector<Buffer> &buffers_;
  std::vector<llvm::SmallVector<TermId, 4>> usesLeft_; ///< The next is the last.
  std::vector<bool> isInMemory_;
  std::vector<bool> wasLoaded_;
  std::vector<TermId> held_;
  Traffic traffic_;
};

/// Loads share a pointer if they stay the same rows and columns apart in every instance.
size_t countPointers(const VectorForm &form, const std::vector<Buffer> &buffers) {
  std::set<Column> patterns;
  for (auto [term, offsets] : llvm::zip(form.flow.terms, form.leaves)) {
    if (term.kind != Term::Kind::Load)
      continue;
    const int64_t period = buffers[term.source].periodBytes;
    Column pattern{term.source};
    for (const int64_t offset : offsets)
      pattern.insert(pattern.end(), {offset - offsets[0], offset / period - offsets[0] / period});
    patterns.insert(std::move(pattern));
  }
  return patterns.size();
}

/// Runs the operations a few times over, since one cluster overlaps with the next.
double cyclesWithWaits(const Dataflow &flow, const Lanes &lanes) {
  std::vector<double> starts;
  std::vector<double> ends(flow.terms.size());
  double now = 0;
  auto runOnce = [&] {
    for (auto [term, end] : llvm::zip(flow.terms, ends)) {
      if (term.isLeaf())
        continue;
      const Timing timing = timingOf(flow, term, lanes);
      if (starts.size() >= window)
        now = std::max(now, starts[starts.size() - window]);
      double start = now;
      for (Use operand : term.operands())
        start = std::max(start, ends[operand.term]);
      starts.push_back(start);
      end = start + timing.latency + usualDelay;
      now += timing.issue * lanes.registersFor(term.type);
    }
  };
  runOnce();
  const size_t rounds = starts.empty() ? 1 : (2 * window + starts.size() - 1) / starts.size();
  for (size_t round = 1; round < rounds; ++round)
    runOnce();
  const double warm = now;
  for (size_t round = 0; round < rounds; ++round)
    runOnce();
  return (now - warm) / double(rounds);
}

} // namespace

const VectorUnit &unitOf(Vectors vectors) {
  static constexpr VectorUnit units[] = {
      {"basic", 16, basicRegisters, 0.33}, {"avx2", 32, 16, 0.33}, {"avx512", 64, 32, 0.5}};
  return units[static_cast<size_t>(vectors)];
}

double cyclesOf(const Dataflow &flow, const Lanes &lanes) {
  double total = 0;
  for (const Term &term : flow.terms)
    total += timingOf(flow, term, lanes).issue * lanes.registersFor(term.type);
  return total;
}

double simulate(const VectorForm &form, const Lanes &lanes, const std::vector<Buffer> &buffers) {
  const auto [loads, stores] = Registers(form, lanes, buffers).run();
  const double arithmetic = cyclesWithWaits(form.flow, lanes);
  const double most = std::max({arithmetic, loads, stores});
  // The ports never overlap perfectly.
  return cyclesPerPointer * double(1 + countPointers(form, buffers)) +
         (most + (arithmetic + loads + stores - most) / 4) *
             (1 + double(form.flow.size()) / termsThatHalveSpeed);
}

double cyclesToMove(const RowBlocks &blocks, const Lanes &lanes) {
  const double bytes = lanes.count * blocks.size;
  const double registers = std::max(1.0, bytes / unitOf(lanes.vectors).bytes);
  const double pieces = double(lanes.count) / blocks.width;
  const double shuffles = std::countr_zero(unsigned(blocks.width)) * registers;
  return double(blocks.offsets.size()) * blocks.width * (0.6 * shuffles + 0.9 * pieces);
}

double cyclesPerCachedByte(int64_t footprint) {
  auto misses = [&](double capacity) { return std::max(0.0, 1 - capacity / double(footprint)); };
  return misses(firstCacheBytes) / 26 + misses(secondCacheBytes) / 24 + misses(lastCacheBytes) / 2;
}

} // namespace costream::core
