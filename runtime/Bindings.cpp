#include "runtime/Bindings.h"

#include "runtime/Error.h"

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

  void bindDefaults(const Options &options) {
    for (Binding &binding : bindings_) {
      if (!binding.path.empty())
        continue;
      if (!belongsToMain(binding)) {
        binding.path = ports_[binding.port].file;
        // Text is only the default, which an extension such as .wav overrides.
        if (ports_[binding.port].format != std::string_view("txt") || !findFormatOf(binding.path))
          binding.format = findFormat(ports_[binding.port].format);
      } else if (portsOfMain() > 1) {
        throw UsageError(concat(describe(binding), " needs a file; give ", direction_.flag, " ",
                                ports_[binding.port].name, "=FILE"));
      } else if (options.isLaunched && options.ranks != Options::Ranks::Off &&
                 !direction_.isInput) {
        throw UsageError(concat(describe(binding),
                                " needs a file; give --out FILE, since mpirun drops what it "
                                "cannot write to standard output"));
      } else if (!options.isLaunched && isatty(direction_.standardStream)) {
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
      binding.format = chooseFormat(binding, format);
    return std::move(bindings_);
  }

private:
  const FileFormat *chooseFormat(const Binding &binding, const std::string &flag) const {
    for (const FileFormat *format : {findFormat(flag), binding.format, findFormatOf(binding.path),
                                     isStream(binding.path) ? findFormat("bin") : nullptr}) {
      if (format && direction_.isInput && !format->read)
        throw UsageError(concat(format->name, " is only for outputs; convert '", binding.path,
                                "' to raw data or .npy"));
      if (format)
        return format;
    }
    throw UsageError(concat("cannot tell the format of '", binding.path, "'; give ",
                            direction_.flag, "-format, or use one of the extensions ",
                            listFormats()));
  }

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
    binder.bindDefaults(options);
  std::vector<Binding> bindings =
      binder.take(direction.isInput ? options.inputFormat : options.outputFormat);
  if (direction.isInput && std::ranges::count(bindings, "-", &Binding::path) > 1)
    throw UsageError("two input ports use '-'; give each its own file");
  return bindings;
}

/// Whether both lead to one regular file, by any link or redirection.
bool isSameFile(const std::string &input, const std::string &output) {
  struct stat read {};
  struct stat written {};
  return (input == "-" ? fstat(STDIN_FILENO, &read) : stat(input.c_str(), &read)) == 0 &&
         (output == "-" ? fstat(STDOUT_FILENO, &written) : stat(output.c_str(), &written)) == 0 &&
         S_ISREG(read.st_mode) && read.st_dev == written.st_dev && read.st_ino == written.st_ino;
}

} // namespace

std::vector<Binding> bindInputs(List<Port> ports, const Options &options) {
  return bind(ports, options, In);
}

std::vector<Binding> bindOutputs(List<Port> ports, const Options &options) {
  return bind(ports, options, Out);
}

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

} // namespace costream::runtime
