#include "driver/Build.h"

#include "driver/Error.h"
#include "driver/System.h"
#include "ir/Diagnostics.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <filesystem>

namespace costream::driver {
namespace {

namespace fs = std::filesystem;

// The build tree and an installed tree both have these, relative to the real `costreamc`.
constexpr std::string_view runtimeHeaders = "include";
constexpr std::string_view runtimeLibraries[] = {"runtime/libcostream_runtime.a",
                                                 "runtime/libcostream_runtime_io.a"};
constexpr std::string_view systemLibraries[] = {"-lOpenCL", "-ldl", "-pthread"};

/// Lists the files in a folder that `--emit-dir` wrote, and so may replace.
constexpr std::string_view manifestName = ".costreamc-files";

std::vector<std::string> findCompiler() {
  const char *variable = std::getenv("CXX");
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(variable ? variable : "", words);
  if (variable && findProgram(variable)) // A path with spaces in it.
    words = {variable};
  std::vector<std::string> command(words.begin(), words.end());
  if (command.empty())
    command = {"c++"};

  std::optional<std::string> path = findProgram(command.front());
  if (!path && words.empty())
    fail("no C++ compiler found, and one is needed to build the program; install one (on Debian "
         "or Ubuntu, `sudo apt install g++`), set CXX to one, or use `costreamc run --interpret`");
  if (!path)
    fail("cannot find the C++ compiler '{}' that CXX names; set CXX to a C++20 compiler such as "
         "g++, or unset it",
         command.front());
  command.front() = *path;
  return command;
}

/// The `--link` files and all that follows them, as absolute paths and linker flags.
std::vector<std::string> linkInputs(const Request &request, const Toolchain &toolchain) {
  std::vector<std::string> inputs;
  for (const std::string &file : request.link) {
    if (!fs::is_regular_file(file))
      fail("cannot find the file '{}' that --link names", file);
    inputs.push_back(absolutePath(file));
  }
  llvm::append_range(inputs, toolchain.libraries);
  inputs.insert(inputs.end(), std::begin(systemLibraries), std::end(systemLibraries));
  return inputs;
}

/// Gives the object file. A C++ compiler would otherwise take C for C++, and mangle its names.
std::string compileC(const std::string &source, const Toolchain &toolchain,
                     const Workspace &workspace, size_t number) {
  std::string object = fmt::format("linked{}.o", number);
  std::vector<std::string> command = toolchain.compiler;
  command.insert(command.end(), {"-O2", "-x", "c", "-c", source, "-o", object});
  if (std::optional<std::string> log = workspace.run(command))
    fail("cannot compile '{}':\n{}", source, llvm::StringRef(*log).rtrim().str());
  return object;
}

void reportUndefinedFunctions(const StreamGraph &graph, llvm::StringRef log, Diagnostics &diags) {
  for (const auto &function : graph.functions) {
    // As GNU ld, gold, and then lld and mold put it.
    const std::string &name = function->name;
    if (!function->body && (log.contains("undefined reference to `" + name + "'") ||
                            log.contains("undefined reference to '" + name + "'") ||
                            log.contains("undefined symbol: " + name + "\n")))
      diags.error(function->location,
                  "'{}' is declared but never defined; give it a body, or name a file that defines "
                  "it (as extern \"C\", in C++) with --link=FILE",
                  name);
  }
}

} // namespace

Toolchain Toolchain::find() {
  fs::path home = fs::read_symlink("/proc/self/exe").parent_path();
  Toolchain toolchain{findCompiler(), home / runtimeHeaders};
  for (std::string_view library : runtimeLibraries) {
    if (!fs::exists(toolchain.libraries.emplace_back(home / library)))
      fail("the runtime library '{}' is missing; use costreamc where it was built or installed, "
           "or move the whole installed tree",
           toolchain.libraries.back());
  }
  return toolchain;
}

std::string buildExecutable(const std::vector<GeneratedFile> &files, const StreamGraph &graph,
                            const Request &request, const Toolchain &toolchain,
                            Diagnostics &diags) {
  Workspace workspace;
  for (const GeneratedFile &file : files)
    replaceFile(workspace.pathOf(file.name), file.contents);

  std::vector<std::string> command = toolchain.compiler;
  command.insert(command.end(), std::begin(hostCompilerFlags), std::end(hostCompilerFlags));
  command.insert(command.end(), {"-pipe", "-I", toolchain.includeDirectory,
                                 std::string(hostSourceName), "-o", "program"});
  for (const std::string &input : linkInputs(request, toolchain)) {
    fs::path path = input;
    command.push_back(
        path.extension() == ".c" ? compileC(input, toolchain, workspace, command.size()) : input);
    if (path.extension() == ".so" || llvm::StringRef(path.filename().string()).contains(".so."))
      command.insert(command.end(), {"-Xlinker", "-rpath", "-Xlinker", path.parent_path()});
  }

  if (std::optional<std::string> log = workspace.run(command)) {
    reportUndefinedFunctions(graph, *log, diags);
    if (diags.hasErrors())
      throw Diagnosed{};
    fail("the C++ compiler '{}' could not build the program. It needs C++20 and the OpenCL loader "
         "(on Debian or Ubuntu, ocl-icd-opencl-dev); set CXX to use another compiler. It said:\n{}",
         toolchain.compiler.front(), llvm::StringRef(*log).rtrim().str());
  }
  return readFile(workspace.pathOf("program"));
}

void emitSources(std::vector<GeneratedFile> files, const Request &request,
                 const Toolchain &toolchain) {
  fs::path folder = request.emitDirectory;
  files.push_back(generateCMakeLists({fs::path(request.output).filename(),
                                      toolchain.includeDirectory, linkInputs(request, toolchain)}));
  std::error_code error;
  fs::create_directories(folder, error);
  if (error)
    fail("cannot create the folder '{}': {}", folder.string(), error.message());

  std::string before = fs::exists(folder / manifestName) ? readFile(folder / manifestName) : "";
  std::string manifest;
  for (const GeneratedFile &file : files) {
    manifest += file.name + "\n";
    if (fs::exists(folder / file.name) && !llvm::is_contained(llvm::split(before, '\n'), file.name))
      fail("--emit-dir would overwrite '{}', which costreamc did not write; name another folder",
           (folder / file.name).string());
  }
  replaceFile(folder / manifestName, manifest);
  for (const GeneratedFile &file : files)
    replaceFile(folder / file.name, file.contents);
}

} // namespace costream::driver
