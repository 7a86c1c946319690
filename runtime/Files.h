// Files, pipes and devices as streams of bytes. Everything here throws `Error`.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

namespace costream::runtime {

/// Follows the name of an output file until it is complete.
constexpr const char *PartialSuffix = ".partial";

/// Whether `path` is "-", a pipe or a device: something with no extension and no old contents.
bool isStream(const std::string &path);
bool isStandardOutput(const std::string &path);

class InputFile {
public:
  /// "-" is standard input.
  explicit InputFile(const std::string &path);
  ~InputFile();
  InputFile(const InputFile &) = delete;
  InputFile &operator=(const InputFile &) = delete;

  /// Reads up to `size` bytes. Gives fewer at the end, or if a pipe is silent or slow.
  int64_t readSome(std::byte *to, int64_t size);
  bool ended() const { return ended_; }
  /// Known only for a regular file.
  std::optional<int64_t> remaining() const;
  /// For messages.
  const std::string &name() const { return name_; }

private:
  int64_t readRegular(std::byte *to, int64_t size);
  int64_t readAt(std::byte *to, int64_t size, int64_t position) const;
  int64_t readStream(std::byte *to, int64_t size);

  std::string name_;
  int descriptor_;
  std::optional<int64_t> size_;
  int64_t position_ = 0;
  bool ended_ = false;
};

class OutputFile {
public:
  /// "-" is standard output. A regular file is written under another name until `commit`.
  explicit OutputFile(const std::string &path);
  ~OutputFile();
  OutputFile(const OutputFile &) = delete;
  OutputFile &operator=(const OutputFile &) = delete;

  void write(const void *bytes, int64_t size);
  void flush();
  void commit();
  /// Empty for a stream.
  const std::string &partialPath() const { return partialPath_; }

private:
  int createPartial(const std::string &path);
  bool ownsPartial() const;
  /// Gives false, and leaves `errno` set, if it fails.
  bool writeThrough(const char *bytes, int64_t size) const;

  std::string name_;
  std::string finalPath_;
  std::string partialPath_;
  int descriptor_;
  std::string buffer_;
};

} // namespace costream::runtime
