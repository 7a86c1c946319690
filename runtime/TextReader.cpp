// Reads numbers as text, a character at a time, so that no line need fit in memory. Where a file
// could mean two things, as with a decimal comma or a spare column, it is refused.
#include "runtime/Error.h"
#include "runtime/Formats.h"
#include "runtime/Tokens.h"

#include <algorithm>
#include <cstring>

#include <strings.h>

namespace costream::runtime {
namespace {

constexpr size_t ChunkSize = 1 << 16;
constexpr size_t MaxWordSize = 1200; ///< More than the exact expansion of any `double`.
constexpr std::string_view ByteOrderMark = "\xEF\xBB\xBF";

bool isBlank(char c) { return c == ' ' || c == '\t' || c == '\f' || c == '\v'; }

/// Whether a word that is no number may be a column's name, and is not how tools mark a gap.
bool looksLikeName(const std::string &word) {
  for (const char *gap : {"NA", "N/A", "<NA>", "null", "None", "nil", "missing", "\\N"})
    if (strcasecmp(word.c_str(), gap) == 0)
      return false;
  const auto isLetter = [](unsigned char c) { return std::isalpha(c) || c > '~'; };
  const auto isDigit = [](unsigned char c) { return std::isdigit(c); };
  if (word[0] == '#' || std::none_of(word.begin(), word.end(), isLetter))
    return false;
  return std::isalpha(static_cast<unsigned char>(word[0])) || word[0] == '_' ||
         std::none_of(word.begin(), word.end(), isDigit);
}

std::string printable(const std::string &word) {
  std::string text = word.substr(0, 40);
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return std::iscntrl(c); }, '?');
  return text;
}

class TextReader final : public PortReader {
public:
  TextReader(std::unique_ptr<InputFile> file, const Layout &token, FileFormat format)
      : file_(std::move(file)), layout_(token), format_(format), width_(scalarCount(token)),
        token_(token.size) {}

  int64_t readSome(std::byte *tokens, int64_t count) override {
    next_ = tokens;
    bool mayWait = true;
    while (next_ < tokens + count * layout_.size && !ended_) {
      if (position_ < chunk_.size()) {
        take(chunk_[position_++]);
      } else if (file_->ended()) {
        finish();
      } else if (mayWait) {
        mayWait = refill();
      } else {
        break;
      }
    }
    return (next_ - tokens) / layout_.size;
  }

  bool ended() const override { return ended_; }

  std::optional<int64_t> remaining() const override {
    const std::optional<int64_t> bytes = file_->remaining();
    if (!bytes)
      return std::nullopt;
    // Each number takes a digit and a separator.
    return (*bytes + std::ssize(chunk_) - int64_t(position_)) / (2 * width_) + 2;
  }

  void checkEnd() const override {
    if (!problem_.empty())
      throw Error(problem_);
  }

  std::string describeHeading() const override {
    if (headingLine_ == 0)
      return {};
    return concat(file_->name(), ": ",
                  headingLine_ == 1 ? "line 1 is" : concat("lines 1 to ", headingLine_, " are"),
                  " skipped as a heading, from '", printable(firstName_), "'");
  }

private:
  /// What has been seen of the current line.
  struct Row {
    int64_t cells = 0;
    char separator = 0;     ///< Between its cells so far: ',', ';' or ' '.
    char mark = 0;          ///< The last comma or semicolon.
    int64_t marks = 0;      ///< How many of those have come since the last cell.
    bool tabbed = false;    ///< A tab has come since the last cell.
    bool onlyDigits = true; ///< Digits, signs and commas, as in a number with a decimal comma.
    bool isHeading = false;
    bool inQuotes = false;
    bool inComment = false;
  };

  /// Gives whether the file may have more at once.
  bool refill() {
    chunk_.resize(ChunkSize);
    chunk_.resize(file_->readSome(reinterpret_cast<std::byte *>(chunk_.data()), ChunkSize));
    position_ = 0;
    return chunk_.size() == ChunkSize;
  }

  void take(char c) {
    const bool endsLine = c == '\r' || c == '\n';
    const bool completesLineEnd = c == '\n' && previous_ == '\r';
    previous_ = c;
    if (completesLineEnd)
      return;
    if (endsLine) {
      endWord();
      endRow();
    } else if (c == '\0') {
      stop("this is not plain text; save it as UTF-8, or give --in-format=bin for raw data");
    } else if (format_ == FileFormat::Xml) {
      takeXml(c);
    } else if (!row_.inComment) {
      takeInRow(c);
    }
  }

  void takeXml(char c) {
    if (inTag_) {
      if (tag_.size() < 3)
        tag_ += c;
      inTag_ = c != '>' || (tag_ == "!--" && dashes_ < 2); // A comment ends only at "-->".
      dashes_ = c == '-' ? dashes_ + 1 : 0;
    } else if (c == '<' || isBlank(c)) {
      endWord();
      inTag_ = c == '<';
      tag_.clear();
    } else {
      extendWord(c);
    }
  }

  void takeInRow(char c) {
    const bool isMark = c == ',' || c == ';';
    const bool isTab = c == '\t';
    if (c == '"') {
      row_.inQuotes = !row_.inQuotes;
      if (!row_.inQuotes && word_.empty() && width_ == 1)
        valueIsMissing_ = true;
    } else if (isBlank(c) && word_ == "#" && row_.marks == 0) { // Unlike a spreadsheet's #N/A.
      row_.inComment = true;
    } else if (isBlank(c) && (row_.inQuotes || (row_.isHeading && !isTab))) {
      if (!word_.empty())
        extendWord(c);
    } else if (row_.inQuotes || !(isMark || isBlank(c))) {
      extendWord(c);
    } else {
      endWord();
      row_.marks += isMark;
      row_.tabbed |= isTab;
      row_.mark = isMark ? c : row_.mark;
    }
    const bool continuesNumber = (c >= '0' && c <= '9') || c == ',' || (c == '-' && !row_.cells);
    row_.onlyDigits &= continuesNumber || (isBlank(c) && row_.marks == 0);
  }

  void extendWord(char c) {
    word_ += c;
    if (word_ == ByteOrderMark)
      word_.clear();
    else if (word_.size() > MaxWordSize)
      stop(concat("'", printable(word_), "...' is too long for a number"));
  }

  void endWord() {
    while (!word_.empty() && isBlank(word_.back()))
      word_.pop_back();
    if (word_ == "#")
      word_.clear();
    if (word_.empty() || ended_)
      return;
    if (format_ == FileFormat::Csv && numbers_ == 0 && row_.cells == 0)
      row_.isHeading = !wordIsNumber() && looksLikeName(word_);
    if (row_.isHeading) {
      takeName();
    } else {
      if (checkSeparator())
        storeNumber();
      ++row_.cells;
    }
    row_.marks = 0;
    row_.tabbed = false;
    word_.clear();
  }

  void takeName() {
    const int64_t separators = std::max<int64_t>(row_.marks, row_.tabbed);
    if (separators > 0 && wordIsNumber())
      stop("this row mixes text and numbers; remove the text");
    // An unnamed column, such as a table's index, counts too.
    row_.cells += separators + (row_.cells == 0);
    if (firstName_.empty())
      firstName_ = word_;
  }

  bool wordIsNumber() const {
    std::byte scratch[sizeof(double)];
    return parseNumber(word_, Scalar::F64, scratch);
  }

  bool checkSeparator() {
    const char separator = row_.marks > 0 ? row_.mark : ' ';
    if (row_.marks > (row_.cells > 0) || valueIsMissing_)
      stop("a cell is empty before this number; fill it in, or remove its row or column");
    else if (row_.cells > 1 && separator != row_.separator)
      stop("the separators differ; use one kind, and write decimals with a point");
    else if (numbers_ == 0 && headingColumns_ > width_)
      stop(concat("the heading has ", headingColumns_, " columns, but a token has ", width_,
                  "; remove the other columns, or the heading to read every number in turn"));
    row_.separator = separator;
    return !ended_;
  }

  void storeNumber() {
    const Field &field = layout_.fields[field_];
    if (!parseNumber(word_, field.type, &token_[field.offset + element_ * sizeOf(field.type)])) {
      stop(concat("'", printable(word_), "' is not a number of type ", nameOf(field.type),
                  "; write plain numbers such as ", isFloat(field.type) ? "-1234.5" : "123"));
      return;
    }
    ++numbers_;
    if (++element_ < field.count)
      return;
    element_ = 0;
    if (++field_ < layout_.fields.size())
      return;
    field_ = 0;
    next_ = std::copy(token_.begin(), token_.end(), next_);
  }

  void endRow() {
    if (row_.isHeading) {
      if (line_ == headingLine_ + 1 && row_.cells == headingColumns_)
        stop("the row below the heading is not numbers; correct it, or keep one heading");
      headingColumns_ = row_.cells;
      headingLine_ = line_;
      valueIsMissing_ = false;
    } else if (format_ != FileFormat::Xml && row_.cells > 0) {
      checkRow();
    }
    row_ = {};
    ++line_;
  }

  void checkRow() {
    if (row_.cells == 2 && row_.separator == ',' && row_.onlyDigits && width_ == 1 &&
        isFloat(layout_.fields[0].type))
      stop("this may be two numbers, or one with a decimal comma; put a space after the comma, or "
           "write decimals with a point");
    else if (format_ == FileFormat::Csv && row_.cells % width_ != 0 && width_ % row_.cells != 0)
      stop(concat("this row has ", row_.cells, " numbers, but a token has ", width_));
  }

  void finish() {
    endWord();
    endRow();
    --line_;
    if (numbers_ % width_ != 0)
      stop(concat("the input ends inside a token, after ", numbers_ % width_, " of its ", width_,
                  " numbers"));
    else if (inTag_)
      stop("the input ends inside a tag");
    ended_ = true;
  }

  void stop(const std::string &problem) {
    if (!ended_)
      problem_ = concat(file_->name(), ", line ", line_, ": ", problem);
    ended_ = true;
  }

  std::unique_ptr<InputFile> file_;
  Layout layout_;
  FileFormat format_;
  int64_t width_; ///< Numbers in a token.

  std::string chunk_;
  size_t position_ = 0;
  char previous_ = 0;
  int64_t line_ = 1;
  Row row_;
  std::string word_;
  bool valueIsMissing_ = false; ///< A table of one column saves an empty cell as "".
  bool inTag_ = false;
  std::string tag_; ///< Its first few characters.
  int dashes_ = 0;
  std::string firstName_;
  int64_t headingLine_ = 0; ///< The last line of titles and headings.
  int64_t headingColumns_ = 0;

  std::vector<std::byte> token_; ///< The one being read, as far as `field_` and `element_`.
  size_t field_ = 0;
  int64_t element_ = 0;
  int64_t numbers_ = 0;
  std::byte *next_ = nullptr;
  bool ended_ = false;
  std::string problem_;
};

} // namespace

std::unique_ptr<PortReader> makeTextReader(std::unique_ptr<InputFile> file, const Layout &token,
                                           FileFormat format) {
  return std::make_unique<TextReader>(std::move(file), token, format);
}

} // namespace costream::runtime
