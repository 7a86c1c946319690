// Writes Netpbm's PGM and PPM pictures, with a token for each row.
#include "runtime/Error.h"
#include "runtime/formats/Binary.h"

namespace costream::runtime {

std::unique_ptr<PortWriter> writePicture(const Opening &opening) {
  const bool hasColour = opening.format.name == std::string_view("ppm");
  const int64_t pixelSize = hasColour ? 3 : 1;
  const Layout &row = opening.port.token;
  if (row.fields.size() != 1 || row.fields[0].type != Scalar::U8 || row.size % pixelSize != 0)
    throw UsageError(concat("a .", opening.format.name, " file holds rows of pixels of ", pixelSize,
                            " x unsigned char, a row for each token, but ",
                            describe(opening.port)));
  auto header = [=](std::optional<int64_t> bytes) {
    constexpr size_t MaxDigits = 19;
    const std::string height = std::to_string(*bytes / row.size);
    return concat(hasColour ? "P6\n" : "P5\n", row.size / pixelSize,
                  std::string(MaxDigits + 1 - height.size(), ' '), height, "\n255\n");
  };
  return writeRecords(opening.openRewritable(), opening.port, {Record::packed(row)},
                      {.header = header});
}

} // namespace costream::runtime
