// Moves scalars between a stream, where periods follow each other, and the rows of a native
// kernel, which have a column for each period.
#pragma once

#include "runtime/native/Vectors.h"

namespace costream::runtime {
namespace { // NOLINT(google-build-namespaces)

/// Within each `Span` lanes, interleaves runs of `Unit` from one half of `a` and of `b`.
template <int Unit, int Span, int Half, typename V>
COSTREAM_INLINE V zip(V a, V b) {
  return [=]<int... Lane>(Indices<Lane...>) {
    return __builtin_shufflevector(a, b,
                                   (Lane / Span * Span + Half * Span / 2 +
                                    Lane % Span / Unit / 2 * Unit + Lane % Unit +
                                    Lane / Unit % 2 * lanesOf<V>)...);
  }
  (indicesBelow<lanesOf<V>>());
}

/// Transposes squares of runs: within each `Span` lanes, among vectors that lie `Unit` apart.
template <int Unit, int Span, typename V>
COSTREAM_INLINE void transposeRuns(V *vectors) {
  constexpr int count = Span / Unit;
#pragma GCC unroll 2
  for (int round = 1; round < count; round *= 2) {
    V zipped[count];
#pragma GCC unroll 2
    for (int at = 0; at < count / 2; ++at) {
      const V a = vectors[at * Unit];
      const V b = vectors[(at + count / 2) * Unit];
      zipped[2 * at] = zip<Unit, Span, 0>(a, b);
      zipped[2 * at + 1] = zip<Unit, Span, 1>(a, b);
    }
#pragma GCC unroll 4
    for (int at = 0; at < count; ++at)
      vectors[at * Unit] = zipped[at];
  }
}

/// Transposes each square of `Width` lanes. Shuffles within 16 bytes are the cheapest, so they come
/// apart from those that move 16 bytes at a time.
template <int Width, typename V>
COSTREAM_INLINE void transpose(V (&vectors)[Width]) {
  constexpr int most = 16 / sizeof(ScalarOf<V>);
  constexpr int run = Width < most ? Width : most;
#pragma GCC unroll 4
  for (int first = 0; first < Width; first += run)
    transposeRuns<1, run>(vectors + first);
  if constexpr (Width > run) {
#pragma GCC unroll 4
    for (int first = 0; first < run; ++first)
      transposeRuns<run, Width>(vectors + first);
  }
}

/// A vector whose pieces of `Width` scalars lie `Stride` bytes apart.
template <typename Scalar, int Lanes, int Width, long Stride>
struct Pieces {
  using Whole = typename VectorOf<Scalar, Lanes>::Type_at;
  using Half = Pieces<Scalar, Lanes / 2, Width, Stride>;
  static constexpr long halfway = Lanes / Width / 2 * Stride;

  COSTREAM_INLINE static Vector<Scalar, Lanes> load(const char *from) {
    if constexpr (Lanes == Width)
      return *reinterpret_cast<const Whole *>(from);
    else
      return joined(Half::load(from), Half::load(from + halfway));
  }

  COSTREAM_INLINE static void store(char *to, Vector<Scalar, Lanes> value) {
    if constexpr (Lanes == Width) {
      *reinterpret_cast<Whole *>(to) = value;
    } else {
      Half::store(to, halfOf<0>(value));
      Half::store(to + halfway, halfOf<1>(value));
    }
  }
};

/// Blocks of `Width` rows of `Columns` scalars, and a stream whose periods have `PeriodBytes`. The
/// columns go `Lanes` at a time.
template <typename Scalar, int Lanes, int Width, long Columns, long PeriodBytes>
struct Blocks {
  static constexpr long size = sizeof(Scalar);
  using Row = Pieces<Scalar, Lanes, Lanes, 0>;
  using Periods = Pieces<Scalar, Lanes, Width, Width * PeriodBytes>;

  /// `offsets` has the place of each of `count` blocks in a period.
  [[gnu::noinline]] static void read(char *rows, const char *stream, const int *offsets, long count,
                                     long firstColumn, long endColumn) {
    for (long column = firstColumn; column < endColumn; column += Lanes)
      for (long block = 0; block < count; ++block)
        readOne(rows + column * size + offsets[block] * Columns,
                stream + column * PeriodBytes + offsets[block]);
  }

  [[gnu::noinline]] static void write(const char *rows, char *stream, const int *offsets,
                                      long count, long firstColumn, long endColumn) {
    for (long column = firstColumn; column < endColumn; column += Lanes)
      for (long block = 0; block < count; ++block)
        writeOne(rows + column * size + offsets[block] * Columns,
                 stream + column * PeriodBytes + offsets[block]);
  }

private:
  COSTREAM_INLINE static void readOne(char *rows, const char *stream) {
    if constexpr (Width == 1) {
#pragma GCC unroll 16
      for (int lane = 0; lane < Lanes; ++lane)
        __builtin_memcpy(rows + lane * size, stream + lane * PeriodBytes, size);
    } else {
      Vector<Scalar, Lanes> vectors[Width];
#pragma GCC unroll 16
      for (int at = 0; at < Width; ++at)
        vectors[at] = Periods::load(stream + at * PeriodBytes);
      transpose(vectors);
#pragma GCC unroll 16
      for (int at = 0; at < Width; ++at)
        Row::store(rows + at * Columns * size, vectors[at]);
    }
  }

  COSTREAM_INLINE static void writeOne(const char *rows, char *stream) {
    if constexpr (Width == 1) {
#pragma GCC unroll 16
      for (int lane = 0; lane < Lanes; ++lane)
        __builtin_memcpy(stream + lane * PeriodBytes, rows + lane * size, size);
    } else {
      Vector<Scalar, Lanes> vectors[Width];
#pragma GCC unroll 16
      for (int at = 0; at < Width; ++at)
        vectors[at] = Row::load(rows + at * Columns * size);
      transpose(vectors);
#pragma GCC unroll 16
      for (int at = 0; at < Width; ++at)
        Periods::store(stream + at * PeriodBytes, vectors[at]);
    }
  }
};

/// Moves the `halo` columns that follow a strip of `strip` columns to the start of their rows.
template <typename Scalar, int Lanes>
[[gnu::noinline]] void keepHalo(char *rows, long columns, const int *offsets, long count,
                                long strip, long halo) {
  using Row = Pieces<Scalar, Lanes, Lanes, 0>;
  for (long row = 0; row < count; ++row) {
    char *const start = rows + offsets[row] * columns;
    for (long column = 0; column < halo; column += Lanes)
      Row::store(start + column * sizeof(Scalar),
                 Row::load(start + (strip + column) * sizeof(Scalar)));
  }
}

} // namespace
} // namespace costream::runtime
