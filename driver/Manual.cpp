#include "driver/Manual.h"

#include <fmt/core.h>

namespace costream::driver {
namespace {

/// One line of plain text.
std::string escape(std::string_view text) {
  std::string line = "\\&";
  for (const char c : text)
    line += c == '-' ? "\\-" : c == '\\' ? "\\e" : std::string(1, c);
  return line;
}

} // namespace

std::string printManual(std::string_view version, const std::vector<ManualSection> &sections) {
  std::string text = fmt::format(R"(.TH COSTREAMC 1 "" "costreamc {}"
.nh
.ad l
.SH NAME
costreamc \- compile COStream dataflow programs for GPUs
.SH SYNOPSIS
.B costreamc
[\fICOMMAND\fR] \fIFILE.cos\fR [\fIOPTION\fR...]
.SH DESCRIPTION
Compiles a graph of stream operators to OpenCL kernels and native code, as an executable or a
shared library. An executable has flags of its own, which its \fB\-\-help\fR lists.
)",
                                 version);
  for (const ManualSection &section : sections) {
    text += fmt::format(".SH {}\n", section.title);
    for (const auto &[term, meaning] : section.entries)
      text += fmt::format(".TP\n\\fB{}\\fR\n{}\n", escape(term), escape(meaning));
  }
  return text + R"(.SH EXIT STATUS
0 for success, 1 for a fault in the program, its input or the machine, and 2 for wrong usage.
.SH SEE ALSO
The tutorial, the manual and the examples, in \fIshare/doc/costream\fR under the installation's
prefix.
)";
}

} // namespace costream::driver
