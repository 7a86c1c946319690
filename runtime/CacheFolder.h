// The user's cache, which the compiler and its programs share.
#pragma once

#include <filesystem>

namespace costream::runtime {

/// Creates it if need be. What lies there gets run, so this throws `Error` if anyone else could put
/// something there.
std::filesystem::path openCacheFolder();

} // namespace costream::runtime
