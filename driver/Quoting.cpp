#include "driver/Quoting.h"

#include <llvm/Support/JSON.h>

namespace costream::driver {
namespace {

std::string asUtf8(const std::string &text) {
  return llvm::json::isUTF8(text) ? text : llvm::json::fixUTF8(text);
}

} // namespace

std::string quoteForJson(const std::string &text) {
  return llvm::formatv("{0}", llvm::json::Value(asUtf8(text)));
}

std::string quoteForDot(const std::string &text) {
  std::string quoted = "\"";
  for (char c : asUtf8(text)) {
    if (c == '"' || c == '\\')
      quoted += {'\\', c};
    else if (c == '\n')
      quoted += "\\n";
    else if (c == '&') // Graphviz reads HTML entities even in a quoted string.
      quoted += "&amp;";
    else
      quoted += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
  }
  return quoted + '"';
}

} // namespace costream::driver
