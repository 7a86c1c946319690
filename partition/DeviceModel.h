// What work costs on a GPU, and how much of it fits there.
//
// The unit of cost is a slot: one lane issuing one float instruction. The figures are an H100's;
// the limits are those that every OpenCL 1.2 device offers.
#pragma once

#include "runtime/model/Demand.h"
#include "runtime/model/Speeds.h"
#include "transform/Dataflow.h"

namespace costream::device {

using runtime::Demand;

constexpr int warpSize = 32;
constexpr int maxGroupSize = 256;
constexpr int vectorBytes = 16;
/// Of the first cache; also one word of every bank of local memory.
constexpr int lineBytes = 128;
constexpr int64_t localMemoryBytes = 32 << 10;
/// Each takes 16 of the 1,024 bytes of arguments.
constexpr size_t maxPorts = 60;

constexpr runtime::DeviceSpeeds speeds;
constexpr double slotsPerGlobalByte = speeds.slots / speeds.globalBytes;
constexpr double slotsPerLaunch = speeds.launchSeconds * speeds.slots;
/// A trip between global and local memory, on top of the global traffic itself.
constexpr Demand stagedByte{.traffic = 1.8};

/// The device starts one work-group in this time, however little that does.
constexpr double slotsPerGroup = 21'000;
/// Starting a work-item, and finding its addresses.
constexpr double slotsPerItem = 12;

/// Roughly, its instructions, which also measure the size of code.
double costOf(const Term &term);
double costOf(const Dataflow &flow);
/// The instructions of some straight-line code, and its loads from tables that data indexes.
Demand demandOf(std::span<const Term> terms);

/// What a search for the shape of a launch minimises: its time, and a share of its busy pipes. Of
/// two shapes that memory bounds, the one with more to spare suffers less from what the model
/// misses.
double scoreOf(const Demand &demand);
/// For choices that are made before it is known which pipe will be the busiest.
inline double weightOf(const Demand &demand) {
  return demand.arithmetic + demand.traffic + (demand.bytes + demand.wasted) * slotsPerGlobalByte;
}

/// A warp's access: the byte that each work-item starts at, and how many it takes.
struct WarpAccess {
  std::array<int64_t, warpSize> addresses{};
  int bytes = 0;
};

/// Per work-item, counting bank conflicts.
Demand localAccess(const WarpAccess &access);
/// Per work-item, counting cache lines and sectors that are only partly used.
Demand globalAccess(const WarpAccess &access, bool isStore);

/// What a load from anywhere in a table asks for in global memory, on top of `demandOf`.
Demand scatteredLoad(int64_t tableBytes);

struct GroupResources {
  int size = 0;
  int registers = 0; ///< Per work-item.
  int64_t localBytes = 0;
  double busyShare = 1; ///< Of its warps, on average.
};

/// For `Demand::stall`.
double stallFactor(const GroupResources &group);

} // namespace costream::device
