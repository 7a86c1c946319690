#include "runtime/ranks/SharedFiles.h"

#include "runtime/Files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace costream::runtime::ranks {

SharedFiles::~SharedFiles() {
  for (const int descriptor : descriptors_)
    close(descriptor);
}

FileMark SharedFiles::open(const std::string &path, bool isOutput) {
  const int descriptor =
      isStream(path) ? -1 : ::open(path.c_str(), (isOutput ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
  if (descriptor < 0)
    return {};
  descriptors_.push_back(descriptor);
  struct stat status {};
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_start = rank_;
  lock.l_len = 1;
  // Lustre can be mounted without locks, and keeps writes apart by itself.
  if (fstat(descriptor, &status) != 0 ||
      (isOutput && fcntl(descriptor, F_OFD_SETLK, &lock) != 0 && errno != ENOSYS))
    return {};
  return {path, isOutput, status.st_ino, status.st_size,
          status.st_ctim.tv_sec * 1'000'000'000 + status.st_ctim.tv_nsec};
}

} // namespace costream::runtime::ranks
