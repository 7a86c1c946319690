#include "runtime/Ports.h"

#include "runtime/Error.h"
#include "runtime/Signals.h"
#include "runtime/formats/Formats.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include <sys/stat.h>
#include <unistd.h>

namespace costream::runtime {
namespace {

/// What the flags and messages of inputs and outputs differ in.
struct Direction {
  bool isInput;
  const char *noun;
  const char *flag;
  int standardStream;
};
constexpr Direction In{true, "input", "--in", STDIN_FILENO};
constexpr Direction Out{false, "output", "--out", STDOUT_FILENO};

/// As a shell reports a command that Ctrl-C ended.
constexpr int InterruptedStatus = 130;

struct Binding {
  size_t port;
  std::string path;
  std::string format; ///< Empty if the path decides.
};

bool isIdentifier(std::string_view text) {
  return !text.empty() && std::all_of(text.begin(), text.end(),
                                      [](unsigned char c) { return std::isalnum(c) || c == '_'; });
}

/// The same name for every path that leads to one file.
std::string placeOf(const std::string &path) {
  std::error_code ignored;
  return std::filesystem::weakly_canonical(std::filesystem::absolute(path), ignored);
}

/// Likewise for an output, or nothing if several may share it.
std::string placeWritten(const std::string &path) {
  if (isStream(path))
    return isStandardOutput(path) ? "-" : "";
  return placeOf(path);
}

/// Gives a file to each port of one direction.
class Binder {
public:
  Binder(List<Port> ports, const Direction &direction) : ports_(ports), direction_(direction) {
    for (size_t port = 0; port < ports.size(); ++port)
      if (ports[port].isInput == direction.isInput)
        bindings_.push_back({.port = port});
  }

  /// Takes `[PORT=]FILE`.
  void bind(const std::string &argument) {
    if (bindings_.empty())
      throw UsageError(
          concat("this program has no ", direction_.noun, " port; remove ", direction_.flag));
    const size_t equals = argument.find('=');
    const bool named = equals != std::string::npos && isIdentifier(argument.substr(0, equals));
    Binding &binding = named ? find(argument.substr(0, equals)) : findSole();
    if (!binding.path.empty())
      throw UsageError(concat(describe(binding), " is given two files; keep one"));
    binding.path = named ? argument.substr(equals + 1) : argument;
    if (binding.path.empty())
      throw UsageError(concat(direction_.flag, " needs a file name"));
  }

  void bindDefaults() {
    for (Binding &binding : bindings_) {
      if (!binding.path.empty())
        continue;
      if (!belongsToMain(binding)) {
        binding.path = ports_[binding.port].file;
        // Text is only the default, which an extension such as .wav overrides.
        if (ports_[binding.port].format != std::string_view("txt") || !findFormatOf(binding.path))
          binding.format = ports_[binding.port].format;
      } else if (portsOfMain() > 1) {
        throw UsageError(concat(describe(binding), " needs a file; give ", direction_.flag, " ",
                                ports_[binding.port].name, "=FILE"));
      } else if (isatty(direction_.standardStream)) {
        throw UsageError(concat(describe(binding), " needs a file; give ", direction_.flag,
                                " FILE, or use a pipe"));
      } else {
        binding.path = "-";
      }
    }
  }

  /// The ports that have a file. `format` overrides theirs, unless it is empty.
  std::vector<Binding> take(const std::string &format) {
    std::erase_if(bindings_, [](const Binding &binding) { return binding.path.empty(); });
    for (Binding &binding : bindings_)
      if (!format.empty())
        binding.format = format;
    return std::move(bindings_);
  }

private:
  bool belongsToMain(const Binding &binding) const { return !*ports_[binding.port].file; }

  int64_t portsOfMain() const {
    return std::count_if(bindings_.begin(), bindings_.end(),
                         [&](const Binding &binding) { return belongsToMain(binding); });
  }

  std::string describe(const Binding &binding) const {
    return concat("the ", direction_.noun, " port '", ports_[binding.port].name, "'");
  }

  std::string names() const {
    std::string text;
    for (const Binding &binding : bindings_)
      text += concat(text.empty() ? "" : ", ", ports_[binding.port].name);
    return text;
  }

  /// Instances of one `FileReader` or `FileWriter` share a name, and are bound in turn.
  Binding &find(const std::string &name) {
    Binding *found = nullptr;
    for (Binding &binding : bindings_)
      if (name == ports_[binding.port].name && (!found || !found->path.empty()))
        found = &binding;
    if (!found)
      throw UsageError(concat("there is no ", direction_.noun, " port '", name, "'; the ports are ",
                              names(), " (write ./ before a file name that holds '=')"));
    return *found;
  }

  Binding &findSole() {
    for (Binding &binding : bindings_)
      if (bindings_.size() == 1 || (portsOfMain() == 1 && belongsToMain(binding)))
        return binding;
    throw UsageError(concat("say which port the file is for, as in ", direction_.flag,
                            " PORT=FILE; the ports are ", names()));
  }

  List<Port> ports_;
  Direction direction_;
  std::vector<Binding> bindings_;
};

std::vector<Binding> bind(List<Port> ports, const Options &options, const Direction &direction) {
  Binder binder(ports, direction);
  for (const std::string &argument : direction.isInput ? options.inputs : options.outputs)
    binder.bind(argument);
  if (options.bench == Options::Bench::Off)
    binder.bindDefaults();
  std::vector<Binding> bindings =
      binder.take(direction.isInput ? options.inputFormat : options.outputFormat);
  if (direction.isInput && std::ranges::count(bindings, "-", &Binding::path) > 1)
    throw UsageError("two input ports use '-'; give each its own file");
  return bindings;
}

const FileFormat &formatOf(const Binding &binding, const Direction &direction) {
  if (const FileFormat *format =
          binding.format.empty() ? findFormatOf(binding.path) : findFormat(binding.format))
    return *format;
  if (isStream(binding.path))
    return *findFormat("bin");
  throw UsageError(concat("cannot tell the format of '", binding.path, "'; give ", direction.flag,
                          "-format, or use one of the extensions ", listFormats()));
}

/// Whether both lead to one regular file, by any link or redirection.
bool isSameFile(const std::string &input, const std::string &output) {
  struct stat read {};
  struct stat written {};
  return (input == "-" ? fstat(STDIN_FILENO, &read) : stat(input.c_str(), &read)) == 0 &&
         (output == "-" ? fstat(STDOUT_FILENO, &written) : stat(output.c_str(), &written)) == 0 &&
         S_ISREG(read.st_mode) && read.st_dev == written.st_dev && read.st_ino == written.st_ino;
}

/// Refuses files that would destroy one another.
void checkPlaces(const std::vector<std::string> &inputs, const std::vector<std::string> &outputs) {
  std::set<std::string> written;
  for (const std::string &output : outputs) {
    const std::string place = placeWritten(output);
    const std::string partial = place + PartialSuffix;
    if (!place.empty() && (!written.insert(place).second || !written.insert(partial).second))
      throw UsageError(concat("two outputs use '", output, "'; give each its own file"));
    for (const std::string &input : inputs) {
      if (isSameFile(input, output))
        throw UsageError(
            concat(output == "-" ? "standard output" : concat("the output '", output, "'"),
                   " is also an input, which it would destroy; name another file"));
      if (!isStream(output) && isSameFile(input, partial))
        throw UsageError(concat("'", output, "' is first written as '", partial,
                                "', which is an input; rename that file"));
    }
  }
}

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

private:
  std::unique_ptr<PortWriter> writer_;
  Meter &meter_;
};

void warn(const std::vector<std::string> &warnings) {
  for (const std::string &warning : warnings)
    std::fprintf(stderr, "warning: %s\n", warning.c_str());
}

} // namespace

PortFiles::PortFiles(List<Port> ports, const Options &options)
    : meters_(ports.size()), readers_(ports.size()), writers_(ports.size()),
      isFinite_(options.iterations.value_or(Forever) != Forever) {
  const std::vector<Binding> inputs = bind(ports, options, In);
  const std::vector<Binding> outputs = bind(ports, options, Out);
  // Wrong names are refused before any file is made.
  std::vector<std::string> written;
  for (const Binding &output : outputs)
    std::ranges::copy(formatOf(output, Out).filesWritten(output.path), std::back_inserter(written));
  if (!options.trace.empty())
    written.push_back(options.trace);

  std::vector<std::string> read;
  std::optional<double> iterationsPerSecond;
  for (const Binding &input : inputs) {
    const Port &port = ports[input.port];
    const FileFormat &format = formatOf(input, In);
    if (!format.read)
      throw UsageError(concat(format.name, " is only for outputs; convert '", input.path,
                              "' to raw data or .npy"));
    std::unique_ptr<PortReader> reader = format.read({input.path, format, port, options, read});
    const std::optional<double> rate =
        options.inputRate ? *options.inputRate * double(interleaveOf(port, options))
                          : reader->rate();
    if (rate && !iterationsPerSecond && port.repetitions > 0)
      iterationsPerSecond = *rate / double(port.repetitions);
    isFinite_ |= reader->remaining().has_value();
    readers_[input.port] = std::make_unique<MeteredReader>(std::move(reader), meters_[input.port]);
  }
  checkPlaces(read, written);

  for (const Binding &output : outputs) {
    const Port &port = ports[output.port];
    const FileFormat &format = formatOf(output, Out);
    Opening opening{output.path, format, port, options, partialFiles_, options.outputRate};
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
