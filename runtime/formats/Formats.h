// The file formats of ports.
#pragma once

#include "runtime/Files.h"
#include "runtime/Ports.h"

namespace costream::runtime {

struct FileFormat;

/// A port, and the file that it is about to get.
struct Opening {
  std::string path;
  const FileFormat &format;
  const Port &port;
  const Options &options;
  /// Gains the path of each input, or of each partial output.
  std::vector<std::string> &opened;
  /// For an output: its samples a second, if they are known.
  std::optional<double> rate;
  Role role = Role::Owner;

  std::unique_ptr<InputFile> openInput(const std::string &file) const;
  std::unique_ptr<OutputFile> openOutput(const std::string &file) const;
  /// Opens `path` for a format that states its length first, and so cannot go to a pipe.
  std::unique_ptr<OutputFile> openRewritable() const;
};

struct FileFormat {
  const char *name;
  const char *otherNames; ///< Each between spaces. Every name is an extension too.
  std::unique_ptr<PortReader> (*read)(const Opening &); ///< Null if it is only written.
  std::unique_ptr<PortWriter> (*write)(const Opening &);
  std::vector<std::string> (*filesWritten)(const std::string &path) = [](const std::string &path) {
    return std::vector{path};
  };
};

/// Both ignore case, and give null if there is no such format.
const FileFormat *findFormat(std::string name);
const FileFormat *findFormatOf(const std::string &path);
/// Their names, for messages.
std::string listFormats();

std::string toLower(std::string_view text);
std::vector<std::string> splitNames(const std::string &names);
/// The name of each number in the port's token, or none if a field holds several.
std::vector<std::string> numberNamesOf(const Port &port);
/// Such as "the port 'In' takes 2 x float".
std::string describe(const Port &port);
/// The port's tokens in one sample of a recording.
int64_t interleaveOf(const Port &port, const Options &options);

std::unique_ptr<PortReader> readRaw(const Opening &opening);
std::unique_ptr<PortReader> readRadio(const Opening &opening);
std::unique_ptr<PortReader> readSigmf(const Opening &opening);
std::unique_ptr<PortReader> readWav(const Opening &opening);
std::unique_ptr<PortReader> readNpy(const Opening &opening);
std::unique_ptr<PortReader> readTable(const Opening &opening);
std::unique_ptr<PortReader> readXml(const Opening &opening);

std::unique_ptr<PortWriter> writeRaw(const Opening &opening);
std::unique_ptr<PortWriter> writeRadio(const Opening &opening);
std::unique_ptr<PortWriter> writeSigmf(const Opening &opening);
std::unique_ptr<PortWriter> writeWav(const Opening &opening);
std::unique_ptr<PortWriter> writeNpy(const Opening &opening);
std::unique_ptr<PortWriter> writePicture(const Opening &opening);
std::unique_ptr<PortWriter> writeText(const Opening &opening);

/// The data and the metadata of the recording that `path` names.
std::vector<std::string> sigmfFilesOf(const std::string &path);

} // namespace costream::runtime
