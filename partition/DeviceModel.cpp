#include "partition/DeviceModel.h"

#include "runtime/model/Estimate.h"

#include <algorithm>

namespace costream::device {
namespace {

constexpr int banks = 32;
constexpr int bankBytes = 4;
static_assert(banks * bankBytes == lineBytes);
constexpr int sectorBytes = 32;
/// For each work-item, when its warp takes one turn at the banks.
constexpr double trafficPerPass = double{lineBytes} / warpSize;
/// A line in flight also holds a place in a cache that local memory leaves little room for.
constexpr double trafficPerHeldLine = 0.4 * trafficPerPass;
/// A load waits far longer than one from local memory, even if it brings few new bytes.
constexpr double trafficPerWait = trafficPerPass;
/// Random addresses of a warp meet this many times in one bank.
constexpr double usualConflicts = 3;

/// The distinct blocks of `size` bytes that `addresses` fall in.
std::vector<int64_t> blocksOf(std::span<const int64_t> addresses, int size) {
  std::vector<int64_t> blocks;
  for (int64_t address : addresses)
    blocks.push_back(address / size);
  std::sort(blocks.begin(), blocks.end());
  blocks.erase(std::unique(blocks.begin(), blocks.end()), blocks.end());
  return blocks;
}

double countBlocks(const WarpAccess &access, int size) {
  return static_cast<double>(blocksOf(access.addresses, size).size());
}

/// The turns that a warp takes at the banks. Wide accesses are served a line's worth at a time.
int countPasses(const WarpAccess &access) {
  int width = std::max(access.bytes, bankBytes);
  size_t together = lineBytes / width;
  int passes = 0;
  for (size_t first = 0; first < warpSize; first += together) {
    std::array<int, banks> requests{};
    for (int64_t word : blocksOf(std::span(access.addresses).subspan(first, together), width))
      ++requests[word % together];
    passes += *std::max_element(requests.begin(), requests.end());
  }
  return passes;
}

double slotsOfLibrary(Op op) {
  switch (op) {
  case Op::Exp:
  case Op::Exp2: return 10;
  case Op::Sin:
  case Op::Cos: return 24;
  case Op::Atan2: return 42;
  case Op::Pow: return 78;
  default: return 28;
  }
}

double slotsOf(const Term &term) {
  const bool isWide = sizeOf(term.type) == 8;
  if (isLibraryFunction(term.op))
    return slotsOfLibrary(term.op) * (isWide ? 3.2 : 1);
  if (isWide)
    return costOf(term);
  switch (term.op) {
  case Op::Sqrt: return 6;
  case Op::Divide: return 8;
  // These have half as many lanes.
  case Op::Multiply: return isFloat(term.type) ? 1 : 2;
  case Op::Min:
  case Op::Max: return 2;
  default: return isComparison(term.op) ? 2 : costOf(term);
  }
}

} // namespace

double costOf(const Term &term) {
  if (term.isLeaf())
    return 0;
  if (term.kind == Term::Kind::Lookup)
    return 6;
  double width = sizeOf(term.type) == 8 ? 2 : 1;
  if (isLibraryFunction(term.op))
    return 30 * width * width;
  switch (term.op) {
  case Op::Negate: return 0; // An operand's modifier.
  case Op::Divide:
  case Op::Remainder:
  case Op::Sqrt: return 10 * width;
  case Op::Convert: return isFloat(term.type) ? 4 : 1;
  default: return width;
  }
}

double costOf(const Dataflow &flow) {
  double total = 0;
  for (const Term &term : flow.terms)
    total += costOf(term);
  return total;
}

Demand demandOf(std::span<const Term> terms) {
  // A product of integers goes into one instruction with the sum that takes it.
  std::vector<bool> isFused(terms.size());
  for (const Term &term : terms)
    if (term.is(Op::Add) && !isFloat(term.type) && sizeOf(term.type) < 8)
      for (const Use &operand : term.operands())
        isFused[operand.term] = terms[operand.term].is(Op::Multiply);
  Demand demand;
  for (size_t id = 0; id < terms.size(); ++id) {
    const Term &term = terms[id];
    if (term.kind == Term::Kind::Lookup)
      demand += {.arithmetic = 2, .traffic = usualConflicts * trafficPerPass};
    else if (!term.isLeaf() && !isFused[id])
      demand += {.arithmetic = slotsOf(term),
                 .doubles = term.type == Scalar::F64 ? slotsOf(term) / 2 : 0};
  }
  return demand;
}

double scoreOf(const Demand &demand) {
  const double busy = (demand.arithmetic + demand.traffic) * demand.stall + demand.latency / 4;
  return runtime::secondsOf(demand, speeds) * speeds.slots + busy / 4;
}

Demand localAccess(const WarpAccess &access) {
  return {.arithmetic = 1, .traffic = countPasses(access) * trafficPerPass};
}

Demand globalAccess(const WarpAccess &access, bool isStore) {
  double wastedBytes =
      countBlocks(access, sectorBytes) * sectorBytes - countBlocks(access, 1) * access.bytes;
  const double lines = countBlocks(access, lineBytes);
  // The rest of a loaded sector usually waits in the first cache; every store goes to the second.
  return {.arithmetic = 1,
          .traffic = std::max<double>(lines, countPasses(access)) * trafficPerPass +
                     lines * trafficPerHeldLine + (isStore ? 0 : trafficPerWait),
          .wasted = wastedBytes / warpSize * (isStore ? 1.2 : 0.2)};
}

Demand scatteredLoad(int64_t tableBytes) {
  const double lines =
      std::clamp<double>(static_cast<double>(tableBytes) / lineBytes, usualConflicts, warpSize);
  return {.traffic = (lines - usualConflicts) * trafficPerPass};
}

double stallFactor(const GroupResources &group) {
  constexpr int64_t groupsPerUnit = 32;
  constexpr int64_t itemsPerUnit = 2048;
  constexpr int64_t registersPerUnit = 64 << 10;
  constexpr int64_t localBytesPerUnit = 228 << 10;
  constexpr int64_t addressRegisters = 20;
  int64_t resident =
      std::min({groupsPerUnit, itemsPerUnit / group.size,
                registersPerUnit / (group.size * (group.registers + addressRegisters)),
                localBytesPerUnit / (group.localBytes + 1024)});
  double groups = static_cast<double>(std::max<int64_t>(resident, 1));
  double busyWarps = groups * group.size / warpSize * group.busyShare;
  double barrierWaits = group.localBytes > 0 ? 0.3 / groups : 0;
  return 1 + 3 / busyWarps + barrierWaits;
}

} // namespace costream::device
