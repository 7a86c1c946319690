// The executables that `costreamc run` has built, in $XDG_CACHE_HOME/costreamc.
#pragma once

#include "driver/Build.h"

namespace costream::driver {

/// The path of the program's executable, which is built first unless the cache has it.
///
/// The key is the generated code itself with the toolchain, so no change to an included file, a
/// flag or `costreamc` can leave a stale program. With `--link` it always builds, since nothing
/// says which headers those files include.
std::string cachedExecutable(const std::vector<GeneratedFile> &files, const StreamGraph &graph,
                             const Request &request, const Toolchain &toolchain,
                             Diagnostics &diags);

} // namespace costream::driver
