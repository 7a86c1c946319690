// The functions of a program's native kernels, and the files that they are compiled in.
#pragma once

#include "codegen/Generate.h"
#include "codegen/Kernel.h"

#include <map>

namespace costream {

/// The parameters of a `runtime::NativeFunction`, in parentheses.
constexpr std::string_view nativeParameters =
    "(void *state, NativeContext &context,\n"
    "    const void *const *inputs, void *const *outputs, long count)";

/// What the plan says of one kernel: see `runtime::NativeKernel`.
struct NativeKernel {
  struct Step {
    std::string run;
    int64_t items = 0;
  };

  std::string name; ///< For traces.
  std::string run;  ///< Empty if it has only steps.
  std::vector<Step> steps;
  std::vector<Kernel::Port> ports;
  double cycles = 0;
  int64_t leastTiles = 1;
  int64_t scratchBytes = 0;
  std::optional<int64_t> numbers; ///< In the native tables.
  Kernel::Port states;            ///< For a scan, as are its two functions.
  std::string summarise;
  std::string carry;
};

/// The functions for one kind of vector instructions.
class NativeCode {
public:
  NativeCode(Vectors vectors, TablePool &tables) : vectors_(vectors), tables_(tables) {}

  /// Gives the function's name. Equal functions are defined once.
  std::string define(std::string_view name, std::string_view comment, std::string_view parameters,
                     const std::string &body);
  /// An expression for a copy of `bytes` among the tables.
  std::string addTable(std::span<const std::byte> bytes);

  /// Several, if there is enough code to be worth compiling on several cores.
  std::vector<GeneratedFile> files() const;

private:
  struct Function {
    std::string declaration;
    std::string definition;
  };

  Vectors vectors_;
  TablePool &tables_;
  std::map<std::string, std::string> namesByCode_;
  std::vector<Function> functions_;
};

/// A file that defines `code` in the namespace of `vectors`, and is compiled for them.
GeneratedFile makeNativeFile(Vectors vectors, std::string_view stem, std::string_view includes,
                             std::string_view code, std::vector<std::string> flags);

/// A C++ expression that says whether the CPU that runs it has them.
std::string printSupportTest(Vectors vectors);

} // namespace costream
