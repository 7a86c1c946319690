// Files of records of one size, which is every format but text once its header is dealt with.
#pragma once

#include "runtime/formats/Formats.h"
#include "runtime/formats/Recoder.h"

namespace costream::runtime {

/// How a file holds each token.
struct Encoding {
  Record record;
  Scaling scaling = Scaling::Value;
  std::string typeName;     ///< As the format spells it.
  bool mayEndInPad = false; ///< A zero byte may make the file's size even.
};

/// What a file has besides its records.
struct Wrapping {
  /// Is given the size of the records so far, or nothing for a pipe. Its length must not change.
  std::function<std::string(std::optional<int64_t> bytes)> header;
  bool padsToEvenSize = false;
  int64_t tokensPerSample = 1;
  std::unique_ptr<OutputFile> companion; ///< Complete already, and committed along with it.
};

/// Bytes to pass over, then bytes to read.
struct Excerpt {
  int64_t skipped;
  int64_t size;
};

/// Those parts of `file`. It is an error if the file is shorter.
std::unique_ptr<ByteSource> excerptsOf(std::unique_ptr<ByteSource> file,
                                       std::vector<Excerpt> excerpts);

/// `rate` is in tokens a second.
std::unique_ptr<PortReader> readRecords(std::unique_ptr<ByteSource> source, const Port &port,
                                        const Encoding &encoding,
                                        std::optional<double> rate = std::nullopt);
std::unique_ptr<PortWriter> writeRecords(std::unique_ptr<OutputFile> file, const Port &port,
                                         const Encoding &encoding, Wrapping wrapping = {});

} // namespace costream::runtime
