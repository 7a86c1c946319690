// What work costs on a GPU, and how much of it fits there.
//
// The unit of cost is a slot: one lane issuing one float instruction. The figures are an H100's;
// the limits are those that every OpenCL 1.2 device offers.
#pragma once

#include "runtime/model/Demand.h"
#include "runtime/model/Speeds.h"
#include "transform/Dataflow.h"

namespace costream::device {

constexpr int warpSize = 32;
constexpr int maxGroupSize = 256;
constexpr int vectorBytes = 16;
/// Of the first cache; also one word of every bank of local memory.
constexpr int lineBytes = 128;
constexpr int64_t localMemoryBytes = 32 << 10;
/// Each takes 16 of the 1,024 bytes of arguments.
constexpr size_t maxPorts = 60;

constexpr runtime::DeviceSpeeds speeds;
constexpr double slotsPerGlobalByte = 10;
constexpr double slotsPerLaunch = speeds.launchSeconds * speeds.slots;
/// Local memory and the first cache have a pipe of their own, which partly hides behind arithmetic.
constexpr double slotsPerLocalByte = 0.5;
/// A trip between global and local memory, on top of the global traffic itself.
constexpr double slotsPerStagedByte = 1.25;
/// Finding its own addresses.
constexpr double slotsPerItem = 12;

double costOf(const Term &term);
double costOf(const Dataflow &flow);
/// For `Demand::doubles`.
double doublesIn(std::span<const Term> terms);

/// In slots.
double timeOf(const runtime::Demand &demand);

/// A warp's access: the byte that each work-item starts at, and how many it takes.
struct WarpAccess {
  std::array<int64_t, warpSize> addresses{};
  int bytes = 0;
};

/// Per work-item, counting bank conflicts.
double localAccessCost(const WarpAccess &access);
/// Per work-item, counting cache lines and sectors that are only partly used.
double globalAccessCost(const WarpAccess &access, bool isStore);

/// What a load from anywhere in a table costs in global memory, on top of `costOf`.
double scatteredLoadCost(int64_t tableBytes);

struct GroupResources {
  int size = 0;
  int registers = 0; ///< Per work-item.
  int64_t localBytes = 0;
  double busyShare = 1; ///< Of its warps, on average.
};

/// For `Demand::stall`.
double stallFactor(const GroupResources &group);

} // namespace costream::device
