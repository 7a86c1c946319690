// What the readers of tables and of XML share: a window on the text, and the token being filled.
#pragma once

#include "runtime/formats/Formats.h"
#include "runtime/formats/Numerals.h"

#include <span>

#include <iconv.h>

namespace costream::runtime {

/// No line need fit in memory, but one cell, tag or comment must fit in this.
constexpr size_t TextWindowSize = 1 << 20;

/// A file's text as UTF-8, with '\n' at the end of every line.
class TextSource {
public:
  explicit TextSource(std::unique_ptr<InputFile> file) : file_(std::move(file)) {}

  std::string_view pending() const { return {text_.data() + position_, text_.size() - position_}; }
  void consume(size_t size) { position_ += size; }
  /// Adds what the file has next.
  void refill();
  bool ended() const { return file_->ended(); }
  const InputFile &file() const { return *file_; }

private:
  void decode();
  void append(std::string_view text);

  std::unique_ptr<InputFile> file_;
  std::string bytes_; ///< Not decoded yet.
  bool hasBegun_ = false;
  std::unique_ptr<void, decltype(&iconv_close)> fromUtf16_{nullptr, iconv_close};
  char last_ = '\n';
  std::string text_;
  size_t position_ = 0;
};

class TextReader : public PortReader {
public:
  int64_t readSome(std::byte *tokens, int64_t count) final;
  bool ended() const final { return ended_; }
  std::optional<int64_t> remaining() const final;
  void checkEnd() const final;

protected:
  explicit TextReader(const Opening &opening);

  /// Consumes text while `wantsTokens`, or until it needs more. Both throw `BadText`.
  virtual void scan() = 0;
  /// The file has ended, and `scan` has had all of it.
  virtual void finish() = 0;

  bool wantsTokens() const { return next_ < end_; }
  /// The type and the place of the token's next number.
  Scalar nextType() const { return port_.token.fields[field_].type; }
  std::byte *nextNumber() { return token_.data() + offset_; }
  /// That number has been stored.
  void advance();
  /// Between two tokens, whole ones may go straight to the start of `room`.
  std::span<std::byte> room() const { return {next_, end_}; }
  void fill(int64_t bytes) { next_ += bytes; }
  std::string locate(int64_t line, const std::string &sentence) const;

  const Port port_;
  const int64_t width_; ///< Numbers in a token.
  TextSource source_;
  int64_t line_ = 1;

private:
  void read();

  std::vector<std::byte> token_;
  size_t field_ = 0;
  int64_t element_ = 0;
  int64_t offset_;
  int64_t numbers_ = 0; ///< In `token_` so far.
  std::byte *next_ = nullptr;
  std::byte *end_ = nullptr;
  bool ended_ = false;
  std::string problem_;
};

} // namespace costream::runtime
