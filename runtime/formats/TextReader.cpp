#include "runtime/formats/TextReader.h"

#include "runtime/Error.h"
#include "runtime/Signals.h"
#include "runtime/Tokens.h"

#include <algorithm>
#include <utility>

namespace costream::runtime {

void TextSource::refill() {
  text_.erase(0, std::exchange(position_, 0));
  const size_t kept = bytes_.size();
  const int64_t size = std::min<int64_t>(file_->remaining().value_or(INT64_MAX), TextWindowSize);
  bytes_.resize(kept + size);
  bytes_.resize(kept + file_->readSome(reinterpret_cast<std::byte *>(&bytes_[kept]), size));
  decode();
  // After Ctrl-C, an unfinished line may end in half a number.
  if (ended() && !interrupted()) {
    if (!bytes_.empty())
      throw BadText{"the file ends inside a character"};
    if (last_ != '\n' && last_ != '\r')
      append("\n");
  }
}

void TextSource::decode() {
  if (!hasBegun_) {
    if (bytes_.size() < 3 && !ended() && (bytes_.empty() || bytes_[0] & 0x80))
      return;
    hasBegun_ = true;
    if (bytes_.starts_with(ByteOrderMark))
      bytes_.erase(0, ByteOrderMark.size());
    if (bytes_.starts_with("\xFF\xFE") || bytes_.starts_with("\xFE\xFF")) {
      const iconv_t converter = iconv_open("UTF-8", "UTF-16");
      if (intptr_t(converter) == -1)
        throw BadText{"this machine's C library cannot read UTF-16; save the file as UTF-8"};
      fromUtf16_.reset(converter);
    }
  }
  if (!fromUtf16_) {
    append(bytes_);
    bytes_.clear();
    return;
  }
  std::string text(2 * bytes_.size(), 0);
  char *from = bytes_.data(), *to = text.data();
  size_t left = bytes_.size(), room = text.size();
  if (iconv(fromUtf16_.get(), &from, &left, &to, &room) == size_t(-1) && errno == EILSEQ)
    throw BadText{"the UTF-16 after this line is damaged"};
  append({text.data(), to});
  bytes_.erase(0, bytes_.size() - left);
}

void TextSource::append(std::string_view text) {
  while (!text.empty()) {
    const bool completesLineEnd = last_ == '\r' && text[0] == '\n';
    const std::string_view piece = text.substr(0, std::min(text.find('\r'), text.size() - 1) + 1);
    text_ += piece.substr(completesLineEnd);
    last_ = piece.back();
    if (last_ == '\r')
      text_.back() = '\n';
    text.remove_prefix(piece.size());
  }
}

TextReader::TextReader(const Opening &opening)
    : port_(opening.port), width_(scalarCount(port_.token)),
      source_(opening.openInput(opening.path)), token_(port_.token.size),
      offset_(port_.token.fields[0].offset) {}

int64_t TextReader::readSome(std::byte *tokens, int64_t count) {
  next_ = tokens;
  end_ = tokens + count * port_.token.size;
  try {
    if (!ended_)
      read();
  } catch (const BadText &bad) {
    problem_ = locate(bad.line > 0 ? bad.line : line_, bad.reason);
    ended_ = true;
  }
  return (next_ - tokens) / port_.token.size;
}

void TextReader::read() {
  // Waiting for a pipe a second time would hold back the tokens of the first.
  for (bool mayWait = true; scan(), wantsTokens() && !source_.ended();
       mayWait = source_.file().remaining().has_value()) {
    if (!mayWait)
      return;
    if (source_.pending().size() > TextWindowSize)
      throw notNumber(source_.pending(), nextType());
    source_.refill();
  }
  if (!wantsTokens())
    return;
  ended_ = true;
  if (interrupted())
    return;
  finish();
  if (numbers_ > 0)
    throw BadText{
        concat("the input ends inside a token, after ", numbers_, " of its ", width_, " numbers"),
        line_ - 1};
}

void TextReader::advance() {
  const List<Field> fields = port_.token.fields;
  ++numbers_;
  if (++element_ < fields[field_].count) {
    offset_ += sizeOf(fields[field_].type);
    return;
  }
  element_ = 0;
  if (++field_ == fields.size()) {
    field_ = 0;
    numbers_ = 0;
    next_ = std::copy(token_.begin(), token_.end(), next_);
  }
  offset_ = fields[field_].offset;
}

std::optional<int64_t> TextReader::remaining() const {
  const std::optional<int64_t> bytes = source_.file().remaining();
  if (!bytes)
    return std::nullopt;
  // Each number takes a digit and a separator.
  return (*bytes + std::ssize(source_.pending())) / (2 * width_) + 2;
}

void TextReader::checkEnd() const {
  if (!problem_.empty())
    throw Error(problem_);
}

std::string TextReader::locate(int64_t line, const std::string &sentence) const {
  return concat(source_.file().name(), ", line ", line, ": ", sentence);
}

} // namespace costream::runtime
