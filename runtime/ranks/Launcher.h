// What the environment says about the command that started this process.
#pragma once

#include <optional>

#include <sys/types.h>

namespace costream::runtime::ranks {

struct Launcher {
  int rank = 0;
  int size = 1;
  bool isMpirun = false; ///< Open MPI's.
  /// Whether Open MPI can find the other ranks.
  bool suitsOpenMpi = false;

  /// Nothing, unless `mpirun`, `mpiexec` or `srun` started this process, itself or through a
  /// script.
  static std::optional<Launcher> find();
};

/// Whether `mpirun` bound this process to some cores without being asked to.
bool isBoundByDefault();

/// `mpirun`, or its daemon on another machine, whatever scripts lie between.
pid_t processOfMpirun();

} // namespace costream::runtime::ranks
