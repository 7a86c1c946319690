// Divides a machine's cores among its ranks.
#pragma once

#include <string>
#include <tuple>
#include <vector>

namespace costream::runtime::ranks {

/// Where a rank was started.
struct Seat {
  std::string machine;
  std::vector<int> cores;
  /// Those that it may move to: the launcher's, if that bound it unasked, and else its own.
  std::vector<int> allowed;

  static Seat ofThisProcess();
  auto fields() { return std::tie(machine, cores, allowed); }
};

/// The cores of one of the ranks. They keep the launcher's binding unless that is a default that
/// leaves cores idle: for two ranks it is one core each. Ranks with the same cores divide them.
std::vector<int> coresOf(const std::vector<Seat> &seats, int rank);

/// For this thread, and those that it starts.
void moveTo(const std::vector<int> &cores);

} // namespace costream::runtime::ranks
