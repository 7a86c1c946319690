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

  /// The macro that holds the first table's offset among all the tables.
  static constexpr std::string_view startName = "LATE_TABLES";

  /// Both give the table's `offset`.
  int64_t add(const Variable &global);
  /// Instances whose `init`s must agree share one table.
  int64_t addState(const Operator &op, NodeId node);

  const std::vector<Table> &all() const { return tables_; }

private:
  using Key = std::pair<const void *, NodeId>;
  int64_t add(Key key, Table table);

  std::vector<Table> tables_;
  std::map<Key, int64_t> offsets_;
  int64_t size_ = 0;
};

} // namespace costream
