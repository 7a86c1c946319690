// What kernels read but only the host can compute: state that an unfolded `init` fills, and
// globals.
#pragma once

#include "ir/StreamGraph.h"

#include <map>

namespace costream {

/// An instance's state as the host keeps it, with a field for each variable.
Type layOutState(const Operator &op);

/// The runtime uploads these behind the constant tables, once every `init` has run.
class LateTables {
public:
  struct Table {
    int64_t offset = 0; ///< From the first late table.
    int64_t size = 0;
    NodeId node = -1; ///< Whose state it is, unless it is a global.
    const Variable *global = nullptr;
  };

  /// Both give an OpenCL expression for a byte pointer.
  std::string addressOf(const Variable &global);
  /// Instances whose `init`s must agree share one table, and so one kernel.
  std::string addressInState(const Operator &op, NodeId node, int64_t offset);

  const std::vector<Table> &all() const { return tables_; }
  /// The definition that those expressions need, once the constant tables' size is known.
  std::string printStart(int64_t constantBytes) const;

private:
  using Key = std::pair<const void *, NodeId>;
  std::string addressIn(Key key, Table table, int64_t offset);

  std::vector<Table> tables_;
  std::map<Key, int64_t> offsets_;
  int64_t size_ = 0;
};

} // namespace costream
