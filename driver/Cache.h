// What `costreamc run` and `--cached` have built, in $XDG_CACHE_HOME/costreamc.
#pragma once

#include "driver/Build.h"

namespace costream::driver {

/// The path of the executable or library, which is built first unless the cache has it.
///
/// The key is the generated code itself with the toolchain, so no change to an included file, a
/// flag or `costreamc` can leave a stale program. With `--link` it always builds, since nothing
/// says which headers those files include; the result is then part of the key, because a process
/// never loads one path twice.
///
/// If the cache cannot take a program that is about to run, the path is one in memory.
std::string cachedBuild(const std::vector<GeneratedFile> &files, const StreamGraph &graph,
                        const Request &request, const Toolchain &toolchain, Diagnostics &diags);

} // namespace costream::driver
