// Writes WAV, and past 4 GiB its extension RF64 (EBU Tech 3306).
//
// The header is not libsndfile's, which refuses pipes, and which lets a file grow into RF64 only
// in the extensible form that simple readers reject.
#include "runtime/Error.h"
#include "runtime/Tokens.h"
#include "runtime/formats/Samples.h"

#include <cmath>

namespace costream::runtime {
namespace {

constexpr uint32_t UnknownSize = UINT32_MAX;

template <typename... Numbers>
std::string bytesOf(Numbers... numbers) {
  return (std::string(reinterpret_cast<const char *>(&numbers), sizeof numbers) + ...);
}

std::string chunk(const char *name, const std::string &contents) {
  return concat(name, bytesOf(uint32_t(contents.size())), contents);
}

std::string headerFor(const Sample &sample, uint32_t rate, std::optional<int64_t> dataSize) {
  const auto frameSize = uint16_t(sample.numbers * sizeOf(sample.type));
  const uint64_t data = dataSize.value_or(0);
  const uint64_t frames = data / frameSize;
  const std::string format =
      bytesOf(uint16_t(isFloat(sample.type) ? 3 : 1), uint16_t(sample.numbers), rate,
              rate * frameSize, frameSize, uint16_t(8 * sizeOf(sample.type)));
  auto chunksWith = [&](uint32_t frameCount) {
    return isFloat(sample.type)
               ? chunk("fmt ", format + bytesOf(uint16_t{0})) + chunk("fact", bytesOf(frameCount))
               : chunk("fmt ", format);
  };
  if (!dataSize)
    return concat("RIFF", bytesOf(UnknownSize), "WAVE", chunksWith(UnknownSize), "data",
                  bytesOf(UnknownSize));

  // A chunk of junk keeps the place of RF64's sizes.
  const std::string small = concat("WAVE", chunk("JUNK", std::string(28, 0)), chunksWith(frames),
                                   "data", bytesOf(uint32_t(data)));
  const uint64_t size = small.size() + data + data % 2;
  if (size < UnknownSize)
    return concat("RIFF", bytesOf(uint32_t(size)), small);
  return concat("RF64", bytesOf(UnknownSize), "WAVE",
                chunk("ds64", bytesOf(size, data, frames, uint32_t{0})), chunksWith(UnknownSize),
                "data", bytesOf(UnknownSize));
}

/// WAV's bytes are unsigned, and its wider integers signed.
Scalar storedType(Scalar type) {
  switch (type) {
  case Scalar::I8: return Scalar::U8;
  case Scalar::U16: return Scalar::I16;
  case Scalar::U32:
  case Scalar::I64:
  case Scalar::U64: return Scalar::I32;
  default: return type;
  }
}

} // namespace

std::unique_ptr<PortWriter> writeWav(const Opening &opening) {
  Sample sample = sampleOf(opening);
  sample.type = storedType(sample.type);
  const Encoding encoding = encodingFor(sample, opening);
  if (!opening.rate)
    throw UsageError(
        "a WAV file states its samples a second; give --out-rate, or the input's --in-rate");
  const double rate = std::round(*opening.rate);
  const int64_t frameSize = sample.numbers * sizeOf(sample.type);
  if (rate < 1 || rate * double(frameSize) > INT32_MAX || frameSize > UINT16_MAX)
    throw UsageError(concat("a WAV file cannot hold ", int64_t(std::min(rate, 1e18)),
                            " samples of ", frameSize,
                            " bytes a second; give another --out-rate, or use SigMF"));
  auto header = [=](std::optional<int64_t> bytes) {
    return headerFor(sample, uint32_t(rate), bytes);
  };
  return writeRecords(opening.openOutput(opening.path), opening.port, encoding,
                      {.header = header,
                       .padsToEvenSize = true,
                       .tokensPerSample = interleaveOf(opening.port, opening.options)});
}

} // namespace costream::runtime
