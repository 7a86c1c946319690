// Which file, in which format, the flags give to each port. Everything here throws `UsageError`.
#pragma once

#include "runtime/formats/Formats.h"

namespace costream::runtime {

struct Binding {
  size_t port;
  std::string path;
  const FileFormat *format = nullptr;
};

/// Under `--bench`, only the ports that a flag names get a file.
std::vector<Binding> bindInputs(List<Port> ports, const Options &options);
std::vector<Binding> bindOutputs(List<Port> ports, const Options &options);

/// Refuses files that would destroy one another.
void checkPlaces(const std::vector<std::string> &inputs, const std::vector<std::string> &outputs);

} // namespace costream::runtime
