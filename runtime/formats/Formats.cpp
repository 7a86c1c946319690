#include "runtime/formats/Formats.h"

#include "runtime/Error.h"
#include "runtime/Tokens.h"

#include <algorithm>
#include <filesystem>
#include <sstream>

namespace costream::runtime {
namespace {

constexpr FileFormat Formats[] = {
    {"bin", "", readRaw, writeRaw},
    {"txt", "", readTable, writeText},
    {"csv", "", readTable, writeText},
    {"tsv", "", readTable, writeText},
    {"xml", "", readXml, writeText},
    {"npy", "", readNpy, writeNpy},
    {"wav", "", readWav, writeWav},
    {"cf32", " fc32 cfile ", readRadio, writeRadio},
    {"ci16", " cs16 sc16 ", readRadio, writeRadio},
    {"ci8", " cs8 sc8 ", readRadio, writeRadio},
    {"cu8", "", readRadio, writeRadio},
    {"sigmf-meta", " sigmf-data sigmf ", readSigmf, writeSigmf, sigmfFilesOf},
    {"pgm", "", nullptr, writePicture},
    {"ppm", "", nullptr, writePicture},
};

} // namespace

std::unique_ptr<InputFile> Opening::openInput(const std::string &file) const {
  opened.push_back(file);
  return std::make_unique<InputFile>(file, options.latency);
}

std::unique_ptr<OutputFile> Opening::openOutput(const std::string &file) const {
  auto output = std::make_unique<OutputFile>(file, role);
  if (!output->partialPath().empty())
    opened.push_back(output->partialPath());
  return output;
}

std::unique_ptr<OutputFile> Opening::openRewritable() const {
  std::unique_ptr<OutputFile> file = openOutput(path);
  if (!file->canRewrite())
    throw UsageError(concat("a .", format.name, " file starts with its length, so it cannot go to ",
                            file->name(), "; name a file with --out, or use raw data"));
  return file;
}

const FileFormat *findFormat(std::string name) {
  name = toLower(name);
  for (const FileFormat &format : Formats)
    if (name == format.name ||
        std::string_view(format.otherNames).find(concat(" ", name, " ")) != std::string::npos)
      return &format;
  return nullptr;
}

const FileFormat *findFormatOf(const std::string &path) {
  const std::string extension = std::filesystem::path(path).extension();
  return extension.empty() ? nullptr : findFormat(extension.substr(1));
}

std::string listFormats() {
  std::string text;
  for (const FileFormat &format : Formats)
    text += concat(text.empty() ? "" : ", ", format.name);
  return text;
}

std::string toLower(std::string_view text) {
  std::string lower(text);
  std::ranges::transform(text, lower.begin(), [](unsigned char c) { return std::tolower(c); });
  return lower;
}

std::vector<std::string> splitNames(const std::string &names) {
  std::vector<std::string> list;
  std::istringstream stream(names);
  for (std::string name; std::getline(stream >> std::ws, name, ',');)
    list.push_back(name);
  return list;
}

std::vector<std::string> numberNamesOf(const Port &port) {
  std::vector<std::string> names = splitNames(port.fieldNames);
  return std::ssize(names) == scalarCount(port.token) ? names : std::vector<std::string>();
}

std::string describe(const Port &port) {
  std::string text;
  for (const Field &field : port.token.fields)
    text += concat(text.empty() ? "" : ", ", field.count, " x ", nameOf(field.type));
  return concat("the port '", port.name, port.isInput ? "' takes " : "' gives ", text);
}

int64_t interleaveOf(const Port &port, const Options &options) {
  return scalarCount(port.token) == 1 ? options.interleave : 1;
}

} // namespace costream::runtime
