// SigMF 1.2: samples in NAME.sigmf-data, and JSON that describes them in NAME.sigmf-meta.
#include "runtime/Error.h"
#include "runtime/Tokens.h"
#include "runtime/formats/Samples.h"

#include <nlohmann/json.hpp>

#include <filesystem>

namespace costream::runtime {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::json;

constexpr int64_t MaxMetadataSize = 1 << 28;
constexpr int64_t MaxChannels = 1 << 20;
constexpr int MaxNesting = 256;

/// The library recurses when it copies or prints a value, and sets no limit of its own.
bool nestsTooDeeply(std::string_view json) {
  int depth = 0;
  bool isInString = false;
  for (size_t at = 0; at < json.size() && depth <= MaxNesting; ++at) {
    const char c = json[at];
    isInString ^= c == '"';
    if (isInString)
      at += c == '\\';
    else
      depth += int(c == '[' || c == '{') - int(c == ']' || c == '}');
  }
  return depth > MaxNesting;
}

class Metadata {
public:
  explicit Metadata(InputFile &file) : name_(file.name()) {
    if (file.remaining() > MaxMetadataSize)
      fail("it is larger than 256 MiB");
    const std::string text = file.read(MaxMetadataSize);
    if (nestsTooDeeply(text))
      fail(concat("it nests more than ", MaxNesting, " deep"));
    json_ = Json::parse(text);
    if (global().value("core:metadata_only", false) && !global().contains("core:dataset"))
      fail("it describes samples that are not included (core:metadata_only)");
    for (const Json &extension : global().value("core:extensions", Json::array()))
      if (!extension.value("optional", true))
        fail(concat("it requires the extension ", extension.at("name").dump()));
  }

  Sample sample() const {
    const Json &datatype = global().at("core:datatype");
    std::optional<Sample> sample = parseDatatype(datatype);
    if (!sample)
      fail(concat("core:datatype is ", datatype.dump(), ", and not one such as \"cf32_le\""));
    sample->numbers *= countIn(global(), "core:num_channels", 1, MaxChannels);
    return *sample;
  }

  std::optional<double> rate() const {
    const double rate = global().value("core:sample_rate", 0.0);
    return rate > 0 ? std::optional(rate) : std::nullopt;
  }

  std::string dataPath(const fs::path &usual) const {
    const fs::path name = global().value("core:dataset", usual.filename().string());
    if (name.has_parent_path())
      fail("core:dataset must name a file in the same folder");
    return (usual.has_parent_path() ? usual.parent_path() : name == "-" ? "." : "") / name;
  }

  /// The samples of a file that may have a header before each capture, and a trailer.
  std::vector<Excerpt> excerpts(int64_t fileSize, int64_t sampleSize) const {
    int64_t left = fileSize - countIn(global(), "core:trailing_bytes", 0, fileSize);
    int64_t start = countIn(global(), "core:offset", 0, INT64_MAX);
    std::vector<Excerpt> excerpts{{0, 0}};
    for (const Json &capture : json_.value("captures", Json::array())) {
      const int64_t header = countIn(capture, "core:header_bytes", 0, left);
      if (header == 0)
        continue;
      const int64_t samples = countIn(capture, "core:sample_start", 0, INT64_MAX) - start;
      if (samples < 0 || samples > (left - header) / sampleSize)
        fail("its captures are out of order, or lie outside the samples");
      excerpts.back().size = samples * sampleSize;
      excerpts.push_back({header, 0});
      left -= samples * sampleSize + header;
      start += samples;
    }
    excerpts.back().size = left;
    return excerpts;
  }

private:
  const Json &global() const { return json_.at("global"); }

  /// `least` if the key is absent.
  int64_t countIn(const Json &object, const char *key, int64_t least, int64_t most) const {
    const Json count = object.value(key, Json(least));
    if (!count.is_number_integer() || count.get<int64_t>() < least || count.get<int64_t>() > most)
      fail(
          concat(key, " is ", count.dump(), ", and not a whole number from ", least, " to ", most));
    return count;
  }

  [[noreturn]] void fail(const std::string &reason) const {
    throw Error(concat("cannot use ", name_, ": ", reason));
  }

  std::string name_;
  Json json_;
};

} // namespace

std::vector<std::string> sigmfFilesOf(const std::string &path) {
  const std::string extension = toLower(fs::path(path).extension().string());
  if (isStream(path))
    throw UsageError("a SigMF recording is two files, and cannot pass through a pipe; use a format "
                     "such as cf32");
  if (extension == ".sigmf")
    throw UsageError(concat("'", path,
                            "' names an archive; use a .sigmf-meta file, such as "
                            "`tar xf` takes out of one"));
  const bool isEither = extension == ".sigmf-data" || extension == ".sigmf-meta";
  const std::string base = path.substr(0, path.size() - (isEither ? extension.size() : 0));
  return {base + ".sigmf-data", base + ".sigmf-meta"};
}

std::unique_ptr<PortReader> readSigmf(const Opening &opening) {
  const std::vector<std::string> paths = sigmfFilesOf(opening.path);
  try {
    const Metadata metadata(*opening.openInput(paths[1]));
    const Sample sample = metadata.sample();
    std::unique_ptr<ByteSource> data = opening.openInput(metadata.dataPath(paths[0]));
    if (const std::optional<int64_t> size = data->remaining())
      data = excerptsOf(std::move(data),
                        metadata.excerpts(*size, sample.numbers * sizeOf(sample.type)));
    return readSamples(std::move(data), sample, metadata.rate(), opening);
  } catch (const Json::exception &error) {
    const std::string reason = error.what(); // After the library's own code for it.
    throw Error(concat("'", paths[1], "' is not SigMF metadata:", reason.substr(reason.find(' '))));
  }
}

std::unique_ptr<PortWriter> writeSigmf(const Opening &opening) {
  const Sample sample = sampleOf(opening);
  const Encoding encoding = encodingFor(sample, opening);
  const bool isComplex = sample.numbers == 2;
  Json global{{"core:datatype", datatypeOf(sample.type, isComplex)}, {"core:version", "1.2.0"}};
  if (sample.numbers > 2)
    global["core:num_channels"] = sample.numbers;
  if (opening.rate)
    global["core:sample_rate"] = *opening.rate;
  const Json capture{{"core:sample_start", 0}};
  const Json metadata{
      {"global", global}, {"captures", Json::array({capture})}, {"annotations", Json::array()}};

  const std::vector<std::string> paths = sigmfFilesOf(opening.path);
  std::unique_ptr<OutputFile> data = opening.openOutput(paths[0]);
  Wrapping wrapping{.tokensPerSample = interleaveOf(opening.port, opening.options),
                    .companion = opening.openOutput(paths[1])};
  const std::string text = metadata.dump(2) + "\n";
  wrapping.companion->write(text.data(), std::ssize(text));
  wrapping.companion->flush();
  return writeRecords(std::move(data), opening.port, encoding, std::move(wrapping));
}

} // namespace costream::runtime
