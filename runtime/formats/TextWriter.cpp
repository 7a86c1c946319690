// Writes a line for each token or, in the original compiler's XML, an element for each number.
#include "runtime/Error.h"
#include "runtime/Tokens.h"
#include "runtime/formats/Formats.h"

#include <algorithm>

namespace costream::runtime {
namespace {

constexpr int64_t NumbersPerPiece = 1 << 13;
constexpr int64_t PiecesPerRound = 64;

class TextWriter final : public PortWriter {
public:
  TextWriter(std::unique_ptr<OutputFile> file, const Layout &token, std::string_view format)
      : file_(std::move(file)), token_(token), isXml_(format == "xml"),
        tokensPerPiece_(NumbersPerPiece / scalarCount(token) + 1) {
    for (const Field &field : token.fields) {
      std::string element = nameOf(field.type);
      std::ranges::replace(element, ' ', '_');
      const Frame &frame = frames_.emplace_back(
          isXml_ ? Frame{concat("    <", element, ">"), concat("</", element, ">\n")}
                 : Frame{"", format == "csv"   ? ","
                             : format == "tsv" ? "\t"
                                               : " "});
      longestToken_ +=
          field.count * int64_t(frame.before.size() + MaxNumberLength + frame.after.size());
    }
    if (isXml_)
      put("<stream>\n");
  }

  void write(const std::byte *tokens, int64_t count) override {
    while (count > 0) {
      const int64_t round = std::min(count, PiecesPerRound * tokensPerPiece_);
      workers_.share(round, tokensPerPiece_, [&](int64_t begin, int64_t end) {
        spell(pieces_[begin / tokensPerPiece_], tokens + begin * token_.size, end - begin);
      });
      for (int64_t piece = 0; piece * tokensPerPiece_ < round; ++piece)
        put(pieces_[piece]);
      tokens += round * token_.size;
      count -= round;
    }
  }

  void flush() override { file_->flush(); }

  void commit() override {
    if (isXml_)
      put("</stream>\n");
    file_->commit();
  }

private:
  /// What surrounds each number of a field.
  struct Frame {
    std::string before;
    std::string after;
  };

  void spell(std::string &text, const std::byte *tokens, int64_t count) const {
    text.resize(count * longestToken_);
    char *end = text.data();
    for (; count > 0; --count, tokens += token_.size) {
      auto frame = frames_.begin();
      for (const Field &field : token_.fields) {
        for (int64_t index = 0; index < field.count; ++index) {
          end = std::ranges::copy(frame->before, end).out;
          end = spellNumber(end, field.type, tokens + field.offset + index * sizeOf(field.type));
          end = std::ranges::copy(frame->after, end).out;
        }
        ++frame;
      }
      end[-1] = '\n';
    }
    text.resize(end - text.data());
  }

  void put(std::string_view text) { file_->write(text.data(), std::ssize(text)); }

  std::unique_ptr<OutputFile> file_;
  Layout token_;
  bool isXml_;
  int64_t tokensPerPiece_;
  std::vector<Frame> frames_;
  int64_t longestToken_ = 0;
  std::string pieces_[PiecesPerRound];
  Workers workers_;
};

} // namespace

std::unique_ptr<PortWriter> writeText(const Opening &opening) {
  return std::make_unique<TextWriter>(opening.openOutput(opening.path), opening.port.token,
                                      opening.format.name);
}

} // namespace costream::runtime
