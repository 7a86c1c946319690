#include "runtime/Ports.h"

#include "runtime/Error.h"
#include "runtime/Formats.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include <strings.h>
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

FileFormat formatOf(const Binding &binding, const Direction &direction) {
  constexpr std::pair<const char *, FileFormat> Formats[] = {{".bin", FileFormat::Raw},
                                                             {".txt", FileFormat::Text},
                                                             {".csv", FileFormat::Csv},
                                                             {".xml", FileFormat::Xml}};
  const std::string extension = binding.format.empty()
                                    ? std::filesystem::path(binding.path).extension().string()
                                    : "." + binding.format;
  for (const auto &[name, format] : Formats)
    if (strcasecmp(extension.c_str(), name) == 0)
      return format;
  if (isStream(binding.path))
    return FileFormat::Raw;
  throw UsageError(concat("cannot tell the format of '", binding.path,
                          "'; use the extension .bin, .txt, .csv or .xml, or give ", direction.flag,
                          "-format"));
}

/// Refuses files that would destroy one another. An output may replace an input, since it does so
/// only once the run has succeeded.
void checkPlaces(const std::vector<Binding> &inputs, const std::vector<Binding> &outputs,
                 const std::string &trace) {
  std::set<std::string> read;
  int standardInputs = 0;
  for (const Binding &input : inputs) {
    read.insert(placeOf(input.path == "-" ? "/dev/stdin" : input.path));
    standardInputs += input.path == "-";
  }
  if (standardInputs > 1)
    throw UsageError("two input ports use '-'; give each its own file");

  std::set<std::string> written;
  auto claim = [&](const std::string &path) {
    const std::string place = placeWritten(path);
    if (place.empty())
      return;
    const std::string partial = place + PartialSuffix;
    if (!written.insert(place).second || !written.insert(partial).second)
      throw UsageError(concat("two outputs use '", path, "'; give each its own file"));
    if (read.contains(partial))
      throw UsageError(concat("'", path, "' is first written as '", partial,
                              "', which is an input; rename that file"));
  };
  for (const Binding &output : outputs)
    claim(output.path);
  if (trace.empty())
    return;
  claim(trace);
  if (!isStream(trace) && read.contains(placeOf(trace)))
    throw UsageError(concat("--trace would replace the input '", trace, "'; name another file"));
}

} // namespace

PortFiles::PortFiles(List<Port> ports, const Options &options)
    : readers_(ports.size()), writers_(ports.size()), quiet_(options.quiet) {
  Binder inputs(ports, In);
  Binder outputs(ports, Out);
  for (const std::string &argument : options.inputs)
    inputs.bind(argument);
  for (const std::string &argument : options.outputs)
    outputs.bind(argument);
  if (options.bench == Options::Bench::Off) {
    inputs.bindDefaults();
    outputs.bindDefaults();
  }
  const std::vector<Binding> inputBindings = inputs.take(options.inputFormat);
  const std::vector<Binding> outputBindings = outputs.take(options.outputFormat);
  checkPlaces(inputBindings, outputBindings, options.trace);
  for (const Binding &binding : outputBindings)
    formatOf(binding, Out); // Refuse a wrong name before any file is made.

  for (const Binding &binding : inputBindings) {
    auto file = std::make_unique<InputFile>(binding.path);
    const FileFormat format = formatOf(binding, In);
    const Layout &token = ports[binding.port].token;
    readers_[binding.port] = format == FileFormat::Raw
                                 ? makeRawReader(std::move(file), token)
                                 : makeTextReader(std::move(file), token, format);
  }
  for (const Binding &binding : outputBindings) {
    auto file = std::make_unique<OutputFile>(binding.path);
    if (!file->partialPath().empty())
      partialFiles_.push_back(file->partialPath());
    if (isStandardOutput(binding.path))
      printStream_ = stderr;
    writers_[binding.port] =
        makeWriter(std::move(file), ports[binding.port].token, formatOf(binding, Out));
  }
}

void PortFiles::commit() {
  // A full disk shows here, before any old file is replaced.
  for (const auto &writer : writers_)
    if (writer)
      writer->flush();
  for (const auto &reader : readers_) {
    if (!reader)
      continue;
    reader->checkEnd();
    if (const std::string heading = reader->describeHeading(); !heading.empty() && !quiet_)
      std::fprintf(stderr, "note: %s\n", heading.c_str());
  }
  for (const auto &writer : writers_)
    if (writer)
      writer->commit();
}

std::string PortFiles::describePartialFiles() const {
  std::string text;
  for (const std::string &path : partialFiles_)
    text += concat(text.empty() ? "the output so far is in '" : " and '", path, "'");
  return text;
}

} // namespace costream::runtime
