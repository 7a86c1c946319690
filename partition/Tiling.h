// The shape of a fused kernel.
//
// A work-group computes one tile: a run of periods of its region. It passes through a few phases
// with a barrier between them. In a phase each work-item computes one cluster in its registers,
// reading and writing buffers. Clusters of the same form share their code.
#pragma once

#include "runtime/model/Demand.h"
#include "transform/Dataflow.h"

#include <algorithm>
#include <numeric>

namespace costream {

/// Leaves `gap` bytes free after every `interval`, so that strided accesses meet different banks.
struct Padding {
  int64_t interval = 1;
  int64_t gap = 0;

  int64_t apply(int64_t offset) const { return offset + offset / interval * gap; }
};

/// Holds one period after another, from the start of the tile.
struct Buffer {
  enum class Kind : uint8_t { Input, Output, Tables, Scratch };

  Kind kind = Kind::Scratch;
  int64_t periodBytes = 0;
  int64_t lead = 0;   ///< How many bytes before its stream the first tile of an input starts.
  int64_t extent = 0; ///< The bytes that a tile touches, with its halo.
  /// Scratch always is; a port is if it is staged.
  bool isLocal = false;
  int64_t localOffset = 0;
  Padding padding;
  /// Scratch that is too large passes from one phase's registers to the next one's in this many
  /// turns, a slice at a time.
  int64_t turns = 1;

  /// If there are any, a staged port holds just the `pieceBytes` from each of these, end to end.
  std::vector<int64_t> pieces;
  int64_t pieceBytes = 0;

  int64_t heldBytes() const { return pieces.empty() ? extent : std::ssize(pieces) * pieceBytes; }
  /// The local memory that it takes, with its padding.
  int64_t sliceBytes() const {
    constexpr int64_t vector = 16;
    int64_t unit = turns == 1 ? vector : std::lcm(vector, padding.interval);
    int64_t slice = (heldBytes() + turns * unit - 1) / (turns * unit) * unit;
    return (padding.apply(slice) + vector - 1) / vector * vector;
  }
  bool isPort() const { return kind == Kind::Input || kind == Kind::Output; }
};

/// One load or store of a scalar or an aligned vector.
struct Access {
  struct Lane {
    int index = 0;
    TermId term = 0;
  };

  int32_t buffer = 0;
  Scalar type = Scalar::I32;
  int width = 1;
  std::vector<Lane> lanes;      ///< Ascending. A store has every lane.
  std::vector<int64_t> offsets; ///< For each instance of the form, in the first step.

  int bytes() const { return width * sizeOf(type); }
  /// Work-items run through the instances of one step, then through those of the next.
  int64_t offsetFor(int64_t item, int64_t stepBytes) const {
    return item / std::ssize(offsets) * stepBytes + offsets[item % std::ssize(offsets)];
  }
};

/// The code of the clusters that differ only in their addresses and constants.
struct Form {
  /// In the order to compute them. The `source` of a load is its index in `loads`.
  std::vector<Term> terms;
  std::vector<Access> loads;
  std::vector<Access> stores;
  int64_t instances = 0;
  double arithmetic = 0; ///< The cost of its terms.
  int registers = 0;
  /// The work-items in a tile. The last step stops after the last instance that is needed.
  int64_t items = 0;
  /// The lane that takes the first of them. The forms of a phase start on different warps.
  int64_t firstLane = 0;
};

struct Phase {
  std::vector<Form> forms;
  std::vector<NodeId> operators;
  /// Coarsening: the periods in one step, which is one cluster for each instance of each form.
  int64_t stepPeriods = 1;
  int64_t steps = 0; ///< In a tile, with the halo that later phases need.
  /// Its stores reuse the memory that it loads from, so a barrier comes before them.
  bool inPlace = false;

  /// A buffer that it stores to; the only one, unless it is the last phase.
  int32_t result() const { return forms[0].stores[0].buffer; }
  int64_t stepBytes(const Buffer &buffer) const { return stepPeriods * buffer.periodBytes; }
};

struct ScanRule;
struct Tiling;

/// State that crosses tiles. A tile is then one period, with two more ports: the last input has the
/// state before it, and the last output is for its summary.
struct Scan {
  std::shared_ptr<const ScanRule> rule;
  int64_t blocks = 0; ///< In a tile.
  /// Computes the last output alone, from the real inputs. The tiling itself does the rest.
  std::shared_ptr<const Tiling> summaries;
};

/// A period in parts that are alike, one for each work-group. The rest of the tiling describes one
/// part, and stages all its ports.
struct Parts {
  struct Port {
    int64_t periodBytes = 0;     ///< Of the whole period.
    std::vector<int64_t> pieces; ///< Where those of a part lie, from its start.
    std::vector<int64_t> starts; ///< Of each part.
  };

  int64_t count = 0;
  int64_t pieceBytes = 0;
  std::vector<Port> ports;
  /// A row for each part. If there are any, they are its last input, whose `Port` is empty.
  Bytes constants;
};

struct Tiling {
  /// The inputs, the outputs, the tables, then what each phase but the last leaves for later ones.
  std::vector<Buffer> buffers;
  std::vector<Phase> phases;
  Bytes tables;
  /// How many of the tables' first bytes are indexed by data.
  int64_t lookupBytes = 0;
  std::optional<Scan> scan;
  std::optional<Parts> parts;
  /// The launches that come first. Each has one output, which is a last input to all later ones.
  std::vector<Tiling> earlier;

  int64_t periods = 0;
  int groupSize = 0;
  /// More than one only where there is no local memory to share.
  int64_t groupsPerTile = 1;
  int64_t localBytes = 0;
  /// Where local memory has a copy of the `lookupBytes`, if it does.
  std::optional<int64_t> lookupCache;
  runtime::Demand demand; ///< Of one period, in this launch.

  int64_t groups() const { return parts ? parts->count : groupsPerTile; }
  size_t count(Buffer::Kind kind) const {
    return std::count_if(buffers.begin(), buffers.end(),
                         [kind](const Buffer &b) { return b.kind == kind; });
  }
};

/// Tile k touches the `reach` bytes of a stream from k * advance - lead.
struct TileSpan {
  int64_t advance = 0;
  int64_t reach = 0;
  int64_t lead = 0;
};

/// What a tile and the launches before it touch: of the first `inputs` inputs, of the first
/// `outputs` outputs, then of the output of each earlier launch.
std::vector<TileSpan> spansOf(const Tiling &tiling, size_t inputs, size_t outputs);

} // namespace costream
