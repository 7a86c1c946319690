// Collects nodes and the streams between them in any order, and makes a `StreamGraph` of them.
#pragma once

#include "frontend/CType.h"
#include "ir/StreamGraph.h"

#include <deque>

namespace costream {

class Diagnostics;

/// A writer has only `pop`, the tokens that it pushes.
struct Rate {
  int64_t peek = 1;
  int64_t pop = 1;
};

struct Stream {
  struct End {
    NodeId node = 0;
    size_t slot = 0; ///< In the node's inputs or outputs.
    Rate rate;
    Location location;
  };

  std::string name;
  Location location;
  /// Empty until a declaration or a port gives it. A splitjoin's streams share theirs.
  std::shared_ptr<std::optional<CType>> token = std::make_shared<std::optional<CType>>();
  std::optional<End> writer; ///< Its rate may be zero.
  std::vector<End> readers;  ///< Their rates are not.

  bool carriesTokens() const { return writer && writer->rate.pop > 0; }
};

class Wiring {
public:
  explicit Wiring(Diagnostics &diags) : diags_(diags) {}

  Stream &addStream(std::string_view name, Location location);
  /// The order of calls is the order of instantiation.
  NodeId addNode(Node node);
  Node &node(NodeId id) { return graph_.nodes[id]; }
  size_t nodeCount() const { return graph_.nodes.size(); }

  /// Each gives the node its next input or output, unless the rate is zero.
  void write(Stream &stream, NodeId node, int64_t push, Location location);
  void read(Stream &stream, NodeId node, Rate rate, Location location);

  /// Duplicates a stream that has several readers and drops one that has none. A stream with no
  /// writer and a cycle are errors.
  std::optional<StreamGraph> finish();

private:
  void connect(Stream &stream);
  void addEdge(const Stream &stream, const Stream::End &from, const Stream::End &to);
  NodeId addDiscard(const Stream &stream);
  void sortNodes();
  void reportCycle(const std::vector<size_t> &waiting);

  Diagnostics &diags_;
  std::deque<Stream> streams_;
  StreamGraph graph_;
};

} // namespace costream
