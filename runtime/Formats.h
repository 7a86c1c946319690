// The file formats of ports.
#pragma once

#include "runtime/Files.h"
#include "runtime/Ports.h"

namespace costream::runtime {

enum class FileFormat : uint8_t { Raw, Text, Csv, Xml };

std::unique_ptr<PortReader> makeRawReader(std::unique_ptr<InputFile> file, const Layout &token);
std::unique_ptr<PortReader> makeTextReader(std::unique_ptr<InputFile> file, const Layout &token,
                                           FileFormat format);
std::unique_ptr<PortWriter> makeWriter(std::unique_ptr<OutputFile> file, const Layout &token,
                                       FileFormat format);

} // namespace costream::runtime
