// Finds out whether a rank sees the very files that the leader has open.
#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

namespace costream::runtime::ranks {

/// What is the same wherever a file system is mounted, and differs for a copy or an older file.
struct FileMark {
  std::string path;
  bool isOutput = false;
  uint64_t inode = 0;
  int64_t size = 0;
  int64_t changed = 0; ///< Nanoseconds.

  auto fields() { return std::tie(path, isOutput, inode, size, changed); }
  bool operator==(const FileMark &) const = default;
};

/// Keeps the files open, with a lock on one byte of each output. Without a lock, an NFS client
/// widens a write to whole pages, and would overwrite the start of the next rank's range.
class SharedFiles {
public:
  explicit SharedFiles(int rank) : rank_(rank) {}
  ~SharedFiles();
  SharedFiles(const SharedFiles &) = delete;
  SharedFiles &operator=(const SharedFiles &) = delete;

  /// Gives a mark with no path, unless it is a regular file that this rank can use.
  FileMark open(const std::string &path, bool isOutput);

private:
  int rank_;
  std::vector<int> descriptors_;
};

} // namespace costream::runtime::ranks
