// Recordings of signals: which ports they fit, and SigMF's names for their types.
#pragma once

#include "runtime/formats/Binary.h"

namespace costream::runtime {

/// What a recording holds for one instant.
struct Sample {
  Scalar type;
  int64_t numbers = 1; ///< Its channels, counting I and Q as two.
  Storage storage;
  std::string typeName;
  bool mayEndInPad = false; ///< As for an `Encoding`.
};

/// The sample of one channel that a name such as "ci16_le" or "cu8" stands for.
std::optional<Sample> parseDatatype(const std::string &name);
std::string datatypeOf(Scalar type, bool isComplex);

/// The sample that an output port gives, in its own type.
Sample sampleOf(const Opening &opening);

/// How the port's tokens lie in a file of such samples. Throws, naming both types, if the two do
/// not fit.
Encoding encodingFor(const Sample &sample, const Opening &opening);

/// `rate` is in samples a second.
std::unique_ptr<PortReader> readSamples(std::unique_ptr<ByteSource> source, const Sample &sample,
                                        std::optional<double> rate, const Opening &opening);

} // namespace costream::runtime
