// What a generated program tells the runtime. Generated code includes this header, so it stays
// light: plain tables, and no standard containers.
#pragma once

#include <cstddef>
#include <cstdint>

namespace costream::runtime {

/// A view of a static array.
template <typename T> struct List {
  const T *items = nullptr;
  size_t count = 0;

  const T *begin() const { return items; }
  const T *end() const { return items + count; }
  size_t size() const { return count; }
  const T &operator[](size_t index) const { return items[index]; }
};

/// A run of the tables below, which keeps them free of pointers and quick to compile.
struct Range {
  int32_t first = 0;
  int32_t count = 0;
};

/// Tile k of a kernel touches the `reach` bytes of a stream that start at byte k * advance.
struct KernelPort {
  int32_t edge;
  int64_t advance;
  int64_t reach;
};

/// A kernel computes whole tiles, numbered from the start of its streams. Its arguments are
///
///     global const uchar *tables, global uint *fault, uint tiles,
///
/// then for each port, inputs first, a buffer and a `uint`: the byte offset there of the launch's
/// first tile. That offset is congruent, modulo 128, to the tile's position in the stream. The
/// launch has tiles * itemsPerTile work-items, rounded up to a multiple of `groupSize`.
///
/// A batch launches every tile that holds a new token. The last of them may read past the tokens
/// that exist and write garbage past those that are due; the next batch computes it again. A
/// kernel that can fault has one firing for a tile, so it never sees garbage.
struct Kernel {
  const char *name;
  int32_t groupSize;
  int64_t itemsPerTile;
  Range ports;
};

} // namespace costream::runtime
