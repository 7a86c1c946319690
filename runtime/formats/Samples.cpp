#include "runtime/formats/Samples.h"

#include "runtime/Error.h"
#include "runtime/Tokens.h"

#include <algorithm>

namespace costream::runtime {
namespace {

/// By `Scalar`. SigMF has no integers of 64 bits.
constexpr const char *TypeNames[] = {"i8",  "u8",    "i16",   "u16", "i32",
                                     "u32", nullptr, nullptr, "f32", "f64"};

/// Why numbers cannot go from the one type to the other, or null.
const char *objectionTo(Scalar from, Scalar to, bool isInput) {
  if (!TypeNames[int(from)] || !TypeNames[int(to)])
    return "integers of 64 bits have no full scale; use a narrower port, or .bin or .npy";
  // Rounding floats to a file's integers is what asking for such a file means.
  if (isFloat(to) || (isFloat(from) ? !isInput : sizeOf(from) <= sizeOf(to)))
    return nullptr;
  return isInput ? "that would lose bits, so give the port floats, or convert the file"
                 : "that would lose bits, so give the port floats, or choose a wider format";
}

} // namespace

std::optional<Sample> parseDatatype(const std::string &name) {
  for (const auto &typeName : TypeNames)
    for (const char *kind : {"r", "c"})
      for (const std::string_view order : {"", "_le", "_be"})
        if (typeName && name == concat(kind, typeName, order))
          return Sample{
              Scalar(&typeName - TypeNames), *kind == 'c' ? 2 : 1, {order == "_be"}, name};
  return std::nullopt;
}

std::string datatypeOf(Scalar type, bool isComplex) {
  const char *name = TypeNames[int(type)];
  return concat(isComplex ? "c" : "r", name ? name : "i32", sizeOf(type) > 1 ? "_le" : "");
}

Sample sampleOf(const Opening &opening) {
  const Port &port = opening.port;
  const Field *widest = std::ranges::max_element(port.token.fields, {}, &Field::type);
  return {widest->type,
          scalarCount(port.token) * interleaveOf(port, opening.options),
          {},
          concat(opening.format.name, " samples")};
}

Encoding encodingFor(const Sample &sample, const Opening &opening) {
  const Port &port = opening.port;
  auto refuse = [&](const std::string &advice) {
    throw Error(concat(opening.path == "-" ? "the pipe" : concat("'", opening.path, "'"), " holds ",
                       sample.typeName, " (", sample.numbers, " x ", nameOf(sample.type), "), but ",
                       describe(port), "; ", advice),
                port.isInput ? 1 : 2);
  };
  const int64_t width = scalarCount(port.token);
  if (sample.numbers != width * interleaveOf(port, opening.options))
    refuse(width == 1 ? concat("if it carries a sample's numbers in turn, give --interleave=",
                               sample.numbers)
                      : "a token must have one number for each channel, or two for I and Q");
  for (const Field &field : port.token.fields)
    if (const char *objection = port.isInput ? objectionTo(sample.type, field.type, true)
                                             : objectionTo(field.type, sample.type, false))
      refuse(objection);
  return {Record::uniform(sample.type, width, sample.storage), Scaling::FullScale, sample.typeName,
          sample.mayEndInPad};
}

std::unique_ptr<PortReader> readSamples(std::unique_ptr<ByteSource> source, const Sample &sample,
                                        std::optional<double> rate, const Opening &opening) {
  if (rate)
    *rate *= double(interleaveOf(opening.port, opening.options));
  return readRecords(std::move(source), opening.port, encodingFor(sample, opening), rate);
}

std::unique_ptr<PortReader> readRadio(const Opening &opening) {
  return readSamples(opening.openInput(opening.path), *parseDatatype(opening.format.name),
                     std::nullopt, opening);
}

std::unique_ptr<PortWriter> writeRadio(const Opening &opening) {
  const Encoding encoding = encodingFor(*parseDatatype(opening.format.name), opening);
  return writeRecords(opening.openOutput(opening.path), opening.port, encoding,
                      {.tokensPerSample = interleaveOf(opening.port, opening.options)});
}

} // namespace costream::runtime
