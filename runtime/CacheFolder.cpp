#include "runtime/CacheFolder.h"

#include "runtime/Error.h"

#include <cstring>

#include <sys/stat.h>
#include <unistd.h>

namespace costream::runtime {
namespace {

namespace fs = std::filesystem;

/// The XDG specification says to ignore a relative or empty path.
fs::path cacheHome() {
  if (const char *home = std::getenv("XDG_CACHE_HOME"); home && *home == '/')
    return home;
  if (const char *home = std::getenv("HOME"); home && *home == '/')
    return fs::path(home) / ".cache";
  throw Error("there is no folder for the cache; set XDG_CACHE_HOME to one");
}

} // namespace

fs::path openCacheFolder() {
  fs::path folder;
  for (const fs::path &name : cacheHome() / "costreamc")
    if (mkdir((folder /= name).c_str(), S_IRWXU) != 0 && errno != EEXIST)
      throw Error(concat("cannot create the cache '", folder.string(), "': ", std::strerror(errno),
                         "; set XDG_CACHE_HOME to a folder that you can write"));
  struct stat status {};
  if (stat(folder.c_str(), &status) != 0 || status.st_uid != geteuid() ||
      (status.st_mode & (S_IWGRP | S_IWOTH)))
    throw Error(concat("other users can write to the cache '", folder.string(),
                       "'; remove it, or set XDG_CACHE_HOME to a folder of your own"));
  return folder;
}

} // namespace costream::runtime
