// Which vector instructions native kernels are built for.
#pragma once

#include "ir/Settings.h"

namespace costream::driver {

/// What `--vectors` takes on this kind of machine.
std::vector<std::string_view> vectorNames();

/// Those in `names`, widest first; or else the widest that this CPU has. Many CPUs lack AVX-512, so
/// a program that `mayMove` to another machine then gets AVX2 as well.
std::vector<Vectors> chooseVectors(const std::vector<std::string> &names, bool mayMove);

} // namespace costream::driver
