#include "runtime/Ports.h"

#include "runtime/Bindings.h"
#include "runtime/Error.h"
#include "runtime/Signals.h"
#include "runtime/formats/Formats.h"

#include <algorithm>

namespace costream::runtime {
namespace {

/// As a shell reports a command that Ctrl-C ended.
constexpr int InterruptedStatus = 130;

class MeteredReader final : public PortReader {
public:
  MeteredReader(std::unique_ptr<PortReader> reader, Meter &meter)
      : reader_(std::move(reader)), meter_(meter), whole_(reader_->remaining().value_or(0)) {}

  int64_t readSome(std::byte *tokens, int64_t count) override {
    count = reader_->readSome(tokens, count);
    meter_.tokens += count;
    if (whole_ > 0)
      meter_.fraction = 1 - double(reader_->remaining().value_or(0)) / double(whole_);
    return count;
  }
  bool ended() const override { return reader_->ended(); }
  std::optional<int64_t> remaining() const override { return reader_->remaining(); }
  void checkEnd() const override { reader_->checkEnd(); }
  std::vector<std::string> warnings() const override { return reader_->warnings(); }
  bool skip(int64_t count) override { return reader_->skip(count); }

private:
  std::unique_ptr<PortReader> reader_;
  Meter &meter_;
  int64_t whole_;
};

class MeteredWriter final : public PortWriter {
public:
  MeteredWriter(std::unique_ptr<PortWriter> writer, Meter &meter)
      : writer_(std::move(writer)), meter_(meter) {}

  void write(const std::byte *tokens, int64_t count) override {
    writer_->write(tokens, count);
    meter_.tokens += count;
  }
  void flush() override { writer_->flush(); }
  void commit() override { writer_->commit(); }
  std::vector<std::string> warnings() const override { return writer_->warnings(); }
  WriterPlace *place() override { return writer_->place(); }

private:
  std::unique_ptr<PortWriter> writer_;
  Meter &meter_;
};

void warn(const std::vector<std::string> &warnings) {
  for (const std::string &warning : warnings)
    std::fprintf(stderr, "warning: %s\n", warning.c_str());
}

} // namespace

PortFiles::PortFiles(List<Port> ports, const Options &options, Role role)
    : meters_(ports.size()), readers_(ports.size()), writers_(ports.size()),
      printStream_(role == Role::Owner ? stdout : nullptr),
      isFinite_(options.iterations.value_or(Forever) != Forever) {
  const std::vector<Binding> inputs = bindInputs(ports, options);
  const std::vector<Binding> outputs = bindOutputs(ports, options);
  // Wrong names are refused before any file is made.
  std::vector<std::string> written;
  for (const Binding &output : outputs)
    std::ranges::copy(output.format->filesWritten(output.path), std::back_inserter(written));
  if (!options.trace.empty())
    written.push_back(options.trace);

  std::optional<double> iterationsPerSecond;
  for (const Binding &input : inputs) {
    const Port &port = ports[input.port];
    const FileFormat &format = *input.format;
    std::unique_ptr<PortReader> reader =
        format.read({input.path, format, port, options, filesRead_});
    const std::optional<double> rate =
        options.inputRate ? *options.inputRate * double(interleaveOf(port, options))
                          : reader->rate();
    if (rate && !iterationsPerSecond && port.repetitions > 0)
      iterationsPerSecond = *rate / double(port.repetitions);
    isFinite_ |= reader->remaining().has_value();
    readers_[input.port] = std::make_unique<MeteredReader>(std::move(reader), meters_[input.port]);
  }
  checkPlaces(filesRead_, written);

  for (const Binding &output : outputs) {
    const Port &port = ports[output.port];
    const FileFormat &format = *output.format;
    Opening opening{output.path, format, port, options, partialFiles_, options.outputRate, role};
    if (!opening.rate && iterationsPerSecond)
      opening.rate =
          *iterationsPerSecond * double(port.repetitions) / double(interleaveOf(port, options));
    writers_[output.port] =
        std::make_unique<MeteredWriter>(format.write(opening), meters_[output.port]);
    if (isStandardOutput(output.path))
      printStream_ = stderr;
  }
}

int PortFiles::commit() {
  // A full disk shows here, before any old file is replaced.
  for (const auto &writer : writers_)
    if (writer)
      writer->flush();
  for (const auto &reader : readers_) {
    if (reader) {
      reader->checkEnd();
      warn(reader->warnings());
    }
  }
  for (const auto &writer : writers_) {
    if (writer) {
      writer->commit();
      warn(writer->warnings());
    }
  }
  if (!interrupted() || !isFinite_)
    return 0;
  warn({"interrupted; the output covers only the input that had been read"});
  return InterruptedStatus;
}

std::string PortFiles::describePartialFiles() const {
  std::string text;
  for (const std::string &path : partialFiles_)
    text += concat(text.empty() ? "the output so far is in '" : " and '", path, "'");
  return text;
}

} // namespace costream::runtime
