// Reads the original compiler's XML: the text of each innermost element is the next number.
#include "runtime/Tokens.h"
#include "runtime/formats/Cells.h"
#include "runtime/formats/TextReader.h"

#include <algorithm>

namespace costream::runtime {
namespace {

class XmlReader final : public TextReader {
public:
  explicit XmlReader(const Opening &opening) : TextReader(opening) {}

private:
  void scan() override {
    while (wantsTokens() && !source_.pending().empty()) {
      const std::string_view text = source_.pending();
      if (const char c = text[0]; isBlank(c) || c == '\n') {
        line_ += c == '\n';
        source_.consume(1);
      } else if (!(c == '<' ? takeTag(text) : takeNumber(text))) {
        return;
      }
    }
  }

  bool takeTag(std::string_view text) {
    const std::string_view close = text.starts_with("<!--") ? "-->" : ">";
    const size_t end = text.find(close);
    if (end == std::string_view::npos)
      return false;
    const std::string_view tag = text.substr(0, end + close.size());
    if (tag[1] != '!' && tag[1] != '?') {
      if (tag[1] != '/') {
        ++depth_;
        isEmpty_ = true;
      }
      if ((tag[1] == '/' || tag.ends_with("/>")) && --depth_ > 0 && isEmpty_)
        throw BadText{"this element is empty; fill in its number"};
    }
    line_ += std::ranges::count(tag, '\n');
    source_.consume(tag.size());
    return true;
  }

  bool takeNumber(std::string_view text) {
    const auto end =
        std::ranges::find_if(text, [](char c) { return c == '<' || c == '\n' || isBlank(c); });
    if (end == text.end())
      return false;
    const std::string_view word(text.begin(), end);
    if (!parseNumber(word, nextType(), nextNumber()))
      throw notNumber(word, nextType());
    advance();
    isEmpty_ = false;
    source_.consume(word.size());
    return true;
  }

  void finish() override {
    if (!source_.pending().empty() || depth_ > 0)
      throw BadText{"the input ends inside an element; check that the file is whole", line_ - 1};
  }

  int64_t depth_ = 0;
  bool isEmpty_ = false; ///< No number has come since the last element began.
};

} // namespace

std::unique_ptr<PortReader> readXml(const Opening &opening) {
  return std::make_unique<XmlReader>(opening);
}

} // namespace costream::runtime
