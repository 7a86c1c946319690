// The machine's OpenCL devices, for `costreamc devices`.
#pragma once

#include <cstdio>

namespace costream::runtime {

/// Lists the devices by the numbers that `--device` takes, and says what is wrong if a GPU is
/// present but out of reach. Gives whether there is any device. It loads the OpenCL drivers, and
/// some of those load an LLVM of their own.
/// With `measures`, it renews and shows the speeds of each, and the host's. Throws `Error`.
bool listDevices(std::FILE *stream, bool measures);

} // namespace costream::runtime
