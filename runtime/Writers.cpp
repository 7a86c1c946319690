// Writes tokens in each format.
#include "runtime/Formats.h"
#include "runtime/Tokens.h"

#include <algorithm>

namespace costream::runtime {
namespace {

class RawWriter final : public PortWriter {
public:
  RawWriter(std::unique_ptr<OutputFile> file, const Layout &token)
      : file_(std::move(file)), token_(token), packedSize_(packedSize(token)) {}

  void write(const std::byte *tokens, int64_t count) override {
    if (packedSize_ != token_.size) {
      packed_.resize(count * packedSize_);
      pack(token_, tokens, packed_.data(), count);
      tokens = packed_.data();
    }
    file_->write(tokens, count * packedSize_);
  }

  void flush() override { file_->flush(); }
  void commit() override { file_->commit(); }

private:
  std::unique_ptr<OutputFile> file_;
  Layout token_;
  int64_t packedSize_;
  std::vector<std::byte> packed_;
};

/// A line for each token or, in the original compiler's XML, an element for each scalar.
class TextWriter final : public PortWriter {
public:
  TextWriter(std::unique_ptr<OutputFile> file, const Layout &token, FileFormat format)
      : file_(std::move(file)), token_(token), format_(format) {
    if (format_ == FileFormat::Xml)
      put("<stream>\n");
  }

  void write(const std::byte *tokens, int64_t count) override {
    for (; count > 0; --count, tokens += token_.size) {
      text_.clear();
      forEachScalar(token_, [&](Scalar type, int64_t offset) { append(type, tokens + offset); });
      text_.back() = '\n';
      put(text_);
    }
  }

  void flush() override { file_->flush(); }

  void commit() override {
    if (format_ == FileFormat::Xml)
      put("</stream>\n");
    file_->commit();
  }

private:
  void append(Scalar type, const std::byte *scalar) {
    if (format_ != FileFormat::Xml) {
      appendNumber(text_, type, scalar);
      text_ += format_ == FileFormat::Csv ? ',' : ' ';
      return;
    }
    std::string element = nameOf(type);
    std::replace(element.begin(), element.end(), ' ', '_');
    text_.append("    <").append(element).append(">");
    appendNumber(text_, type, scalar);
    text_.append("</").append(element).append(">\n");
  }

  void put(std::string_view text) { file_->write(text.data(), std::ssize(text)); }

  std::unique_ptr<OutputFile> file_;
  Layout token_;
  FileFormat format_;
  std::string text_;
};

} // namespace

std::unique_ptr<PortWriter> makeWriter(std::unique_ptr<OutputFile> file, const Layout &token,
                                       FileFormat format) {
  if (format == FileFormat::Raw)
    return std::make_unique<RawWriter>(std::move(file), token);
  return std::make_unique<TextWriter>(std::move(file), token, format);
}

} // namespace costream::runtime
