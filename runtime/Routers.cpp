#include "runtime/Routers.h"

#include <algorithm>
#include <cstring>

namespace costream::runtime {
namespace {

/// The interleaved side is walked once for each branch, so it goes in pieces that stay in cache.
constexpr int64_t BytesPerPiece = 1 << 14;
constexpr int64_t MinFiringsPerPiece = 16;

void copyStrided(std::byte *to, int64_t toStride, const std::byte *from, int64_t fromStride,
                 int64_t size, int64_t count) {
  auto copy = [&](auto bytes) {
    for (int64_t index = 0; index < count; ++index)
      std::memcpy(to + index * toStride, from + index * fromStride, bytes);
  };
  // A constant size turns the call into one move.
  switch (size) {
  case 1: return copy(std::integral_constant<size_t, 1>());
  case 2: return copy(std::integral_constant<size_t, 2>());
  case 4: return copy(std::integral_constant<size_t, 4>());
  case 8: return copy(std::integral_constant<size_t, 8>());
  case 16: return copy(std::integral_constant<size_t, 16>());
  default: return copy(size);
  }
}

} // namespace

void fireRouter(const Plan &plan, const Node &node, const void *const *inputs, void *const *outputs,
                int64_t count) {
  auto input = [&](size_t index) { return static_cast<const std::byte *>(inputs[index]); };
  auto output = [&](size_t index) { return static_cast<std::byte *>(outputs[index]); };
  const bool joins = node.kind == Node::Kind::Join;
  const List<int32_t> branches = plan.indices[joins ? node.inputs : node.outputs];
  if (branches.size() == 0)
    return;
  const Edge &trunk = plan.edges[plan.indices[joins ? node.outputs : node.inputs][0]];
  const int64_t stride = (joins ? trunk.push : trunk.pop) * trunk.tokenSize;

  if (node.kind == Node::Kind::Duplicate) {
    for (size_t branch = 0; branch < branches.size(); ++branch)
      std::memcpy(output(branch), input(0), count * stride);
    return;
  }
  const int64_t piece = std::max(BytesPerPiece / stride, MinFiringsPerPiece);
  for (int64_t first = 0; first < count; first += piece) {
    const int64_t firings = std::min(piece, count - first);
    int64_t offset = first * stride;
    for (size_t branch = 0; branch < branches.size(); ++branch) {
      const Edge &edge = plan.edges[branches[branch]];
      const int64_t size = (joins ? edge.pop : edge.push) * edge.tokenSize;
      if (joins)
        copyStrided(output(0) + offset, stride, input(branch) + first * size, size, size, firings);
      else
        copyStrided(output(branch) + first * size, size, input(0) + offset, stride, size, firings);
      offset += size;
    }
  }
}

} // namespace costream::runtime
