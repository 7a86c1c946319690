// Any bytes, read in the format that $FORMAT names, give tokens and perhaps an `Error`. Neither
// depends on how many tokens are asked for at a time. The last two bytes choose the port and flags.
#include "runtime/Error.h"
#include "runtime/Ports.h"
#include "tests/fuzz/Fuzzing.h"
#include "tests/runtime/Scratch.h"

#include <array>

#include <unistd.h>

namespace costream::runtime {
namespace {

constexpr Field Floats[] = {{Scalar::F32}};
constexpr Field Ints[] = {{Scalar::I32}};
constexpr Field Bytes[] = {{Scalar::U8}};
constexpr Field Longs[] = {{Scalar::U64}};
constexpr Field Pairs[] = {{Scalar::F32, 0, 2}};
constexpr Field Stereo[] = {{Scalar::I16, 0, 2}};
constexpr Field Rows[] = {{Scalar::F64, 0, 6}};
constexpr Field Padded[] = {{Scalar::I8}, {Scalar::F64, 8, 2}};
constexpr Port Ports[] = {
    {"in", true, {4, Floats}, "", "", "x"},    {"in", true, {4, Ints}, "", "", "x"},
    {"in", true, {1, Bytes}, "", "", "x"},     {"in", true, {8, Longs}, "", "", "x"},
    {"in", true, {8, Pairs}, "", "", "re,im"}, {"in", true, {4, Stereo}, "", "", "l,r"},
    {"in", true, {48, Rows}, "", "", "row"},   {"in", true, {24, Padded}, "", "", "tag,a,b"}};

/// A header may promise more samples than a fuzzer has time for, as that of silent ADPCM does.
constexpr size_t MostBytes = 1 << 20;
/// What a pipe holds with nobody reading.
constexpr size_t PipeCapacity = 1 << 16;

struct Outcome {
  std::string tokens;
  std::string error;
};

Outcome readAll(const Port &port, const Options &options, int64_t tokensAtOnce) {
  Outcome outcome;
  try {
    const PortFiles files({&port, 1}, options);
    PortReader &reader = *files.reader(0);
    const std::optional<int64_t> most = reader.remaining();
    int64_t total = 0;
    while (!reader.ended()) {
      if (outcome.tokens.size() > MostBytes)
        return {};
      std::vector<std::byte> tokens(tokensAtOnce * port.token.size);
      const int64_t count = reader.readSome(tokens.data(), tokensAtOnce);
      outcome.tokens.append(reinterpret_cast<const char *>(tokens.data()), count * port.token.size);
      total += count;
    }
    require(total <= most.value_or(total), "there are more tokens than the reader foresaw");
    reader.warnings();
    reader.checkEnd();
  } catch (const Error &error) {
    outcome.error = error.what();
  }
  return outcome;
}

void readFromPipe(std::string_view contents, const Port &port, Options options) {
  std::array<int, 2> ends{};
  require(pipe(ends.data()) == 0, "cannot make a pipe");
  contents = contents.substr(0, PipeCapacity);
  require(write(ends[1], contents.data(), contents.size()) == std::ssize(contents),
          "cannot fill the pipe");
  close(ends[1]);
  options.inputs = {concat("/dev/fd/", ends[0])};
  readAll(port, options, 100);
  close(ends[0]);
}

void test(const std::string &format, std::string_view contents, uint8_t shape, uint8_t flags) {
  static const Scratch scratch;
  const Port &port = Ports[shape % std::size(Ports)];
  Options options{.inputs = {scratch.write("in." + format, contents)},
                  .inputFormat = format,
                  .interleave = flags & 1 ? 2 : 1,
                  .columns = flags & 2 ? "I,Q" : "",
                  .decimalMark = std::array<char, 4>{0, 0, '.', ','}[flags >> 2 & 3]};
  if (format == "sigmf-meta")
    scratch.write("in.sigmf-data", contents);
  if (flags & 16)
    return readFromPipe(contents, port, options);

  const Outcome whole = readAll(port, options, 4096);
  const Outcome pieces = readAll(port, options, 1 + (flags >> 5));
  require(whole.tokens == pieces.tokens, "the tokens depend on the size of a read");
  require(whole.error == pieces.error, whole.error + "\nbut in small reads:\n" + pieces.error);
}

} // namespace
} // namespace costream::runtime

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  const char *format = std::getenv("FORMAT");
  costream::require(format, "set FORMAT to a format's name, such as npy");
  if (size >= 2)
    costream::runtime::test(format, {reinterpret_cast<const char *>(data), size - 2},
                            data[size - 2], data[size - 1]);
  return 0;
}
