#include "partition/Tiling.h"

namespace costream {
namespace {

TileSpan spanOf(const Tiling &tiling, size_t port) {
  const Buffer &buffer = tiling.buffers[port];
  if (!tiling.parts)
    return {tiling.periods * buffer.periodBytes, buffer.extent, buffer.lead};
  const Parts::Port &whole = tiling.parts->ports[port];
  return {whole.periodBytes, *std::max_element(whole.starts.begin(), whole.starts.end()) +
                                 whole.pieces.back() + tiling.parts->pieceBytes};
}

} // namespace

std::vector<TileSpan> spansOf(const Tiling &tiling, size_t inputs, size_t outputs) {
  std::vector<TileSpan> read;
  for (size_t port = 0; port < inputs + tiling.earlier.size(); ++port)
    read.push_back(spanOf(tiling, port));
  auto alsoRead = [&](const Tiling &other, size_t ports, int64_t periodsBefore) {
    for (size_t port = 0; port < ports; ++port) {
      const Buffer &buffer = other.buffers[port];
      read[port].reach =
          std::max(read[port].reach, periodsBefore * buffer.periodBytes + buffer.extent);
    }
  };
  if (tiling.scan)
    alsoRead(*tiling.scan->summaries, inputs, 0);
  // The last tile of an earlier launch may start at the last period that is needed.
  for (size_t launch = tiling.earlier.size(); launch-- > 0;) {
    const size_t port = inputs + launch;
    alsoRead(tiling.earlier[launch], port,
             (read[port].reach - 1) / tiling.buffers[port].periodBytes);
  }
  std::vector<TileSpan> spans(read.begin(), read.begin() + inputs);
  for (size_t port = 0; port < outputs; ++port)
    spans.push_back(spanOf(tiling, tiling.count(Buffer::Kind::Input) + port));
  spans.insert(spans.end(), read.begin() + inputs, read.end());
  return spans;
}

} // namespace costream
