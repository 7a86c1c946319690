// A run in which each rank reads its own range of the input files, and writes its own range of the
// output files. No token passes between ranks: each computes again the halo that its range needs.
#pragma once

#include "runtime/ranks/Run.h"
#include "runtime/ranks/SharedFiles.h"

namespace costream::runtime::ranks {

class Ranges {
public:
  /// All ranks make one, and together find out whether the program and its files allow it.
  explicit Ranges(const Run &run);

  bool arePossible() const { return arePossible_; }
  /// On the leader: why not, if it is only that a rank does not see the files.
  const std::string &obstacle() const { return obstacle_; }

  /// Gives the leader's report.
  std::string execute(const Sites &sites);

private:
  std::string openAsGuest(const std::vector<FileMark> &marks);
  const PortFiles &files() const { return run_.files ? *run_.files : *guestFiles_; }
  int64_t firstIterationOf(int rank) const;
  std::string benchmark(const Sites &sites);
  void executeOwn(const Sites &sites);

  const Run &run_;
  SharedFiles shared_;
  std::optional<PortFiles> guestFiles_;
  int64_t iterations_ = 0; ///< Those that all inputs complete.
  bool arePossible_ = false;
  std::string obstacle_;
};

} // namespace costream::runtime::ranks
