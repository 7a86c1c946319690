// Reads rows of numbers: those of named columns, or else all of them in turn.
#include "runtime/Error.h"
#include "runtime/Tokens.h"
#include "runtime/formats/PlainRows.h"
#include "runtime/formats/Rows.h"
#include "runtime/formats/TextReader.h"

#include <algorithm>
#include <utility>

namespace costream::runtime {
namespace {

constexpr int64_t MaxPlainColumns = 1 << 14;

class TableReader final : public TextReader {
public:
  explicit TableReader(const Opening &opening)
      : TextReader(opening), options_(opening.options),
        isSpreadsheet_(opening.format.name != std::string_view("txt")) {}

  std::vector<std::string> warnings() const override {
    std::vector<std::string> warnings;
    if (dialect_)
      for (const BadText &warning : dialect_->warnings)
        warnings.push_back(locate(warning.line, warning.reason));
    return warnings;
  }

private:
  /// What has been seen of a row.
  struct Row {
    int64_t cells = 0;
    int64_t numbers = 0;
  };

  /// An empty row since the last numbers.
  struct Gap {
    int64_t line = 0;
    bool hasSeparators = false;
  };

  void scan() override {
    if (!dialect_ && !begin())
      return;
    do
      takePlainRows();
    while (wantsTokens() && (dialect_->columns.empty() ? takeCell() : takeNamedRow()));
  }

  bool begin() {
    const std::string_view text = source_.pending();
    if (text.size() != surveyed_ || source_.ended())
      dialect_ = findDialect(text, source_.ended(), port_, options_);
    surveyed_ = text.size();
    if (!dialect_)
      return false;
    if (isSpreadsheet_ && dialect_->start == 0 &&
        startsWithColumnNumbers(rowsOf(text), dialect_->separator))
      dialect_->warnings.push_back({"this row is read as data; if it only numbers the columns, "
                                    "remove it (in pandas, header=False)",
                                    rowsOf(text)[0].line});
    skipBytes(dialect_->start);
    return true;
  }

  void skipBytes(size_t size) {
    line_ += std::ranges::count(source_.pending().substr(0, size), '\n');
    source_.consume(size);
  }

  /// Once the first rows have shown what one holds, and have had their checks.
  void takePlainRows() {
    if (rows_ < 2 || row_.cells > 0 || gap_.line > 0 || first_.numbers % width_ != 0 ||
        first_.numbers > MaxPlainColumns)
      return;
    if (!plainRows_)
      plainRows_.emplace(*dialect_, port_.token, first_.numbers / width_);
    const PlainRows::Count count = plainRows_->read(source_.pending(), room());
    fill(count.rows * plainRows_->rowSize());
    source_.consume(count.characters);
    line_ += count.rows;
  }

  bool takeCell() {
    const std::optional<Cell> cell = firstCell(source_.pending(), dialect_->separator);
    if (!cell)
      return false;
    if (!cell->text.empty()) {
      if (row_.cells > row_.numbers)
        throw emptyCell();
      takeNumber(cell->text);
      ++row_.cells;
      ++row_.numbers;
    } else if (cell->isQuoted && cell->endsRow && row_.cells == 0) {
      throw emptyCell(); // How a table of one column saves it.
    } else if (dialect_->separator != Blanks && (row_.cells > 0 || !cell->endsRow)) {
      ++row_.cells;
    }
    if (cell->endsRow)
      endRow(/*isComment=*/source_.pending().substr(0, cell->length).find('#') !=
             std::string::npos);
    skipBytes(cell->length);
    return true;
  }

  void takeNumber(std::string_view text) {
    dialect_->numerals.parse(text, nextType(), nextNumber());
    advance();
  }

  void endRow(bool isComment = false) {
    const Row row = std::exchange(row_, {});
    if (row.numbers == 0) {
      if (!isComment)
        noteEmptyRow(/*hasSeparators=*/row.cells > 0);
      return;
    }
    if (first_.numbers == 0)
      first_ = row;
    checkGap(/*isOneColumn=*/first_.numbers == 1);
    if (row.numbers != first_.numbers || rows_ == 0)
      checkLength(row);
    if (++rows_ == 2 && isSpreadsheet_ && first_.numbers != width_)
      dialect_->warnings.push_back(
          {concat("each row has ", first_.numbers, " numbers and a token has ", width_,
                  ", so they are read in turn"),
           line_});
  }

  /// Rows hold whole tokens, or all hold the same part of one.
  void checkLength(const Row &row) const {
    if ((row.cells == first_.cells && row.numbers < first_.numbers) ||
        (row.cells == width_ && row.numbers < width_))
      throw emptyCell();
    if (first_.numbers % width_ == 0 ? row.numbers % width_ != 0
                                     : row.numbers != first_.numbers || width_ % row.numbers != 0)
      throw BadText{concat("this row has ", row.numbers, row.numbers == 1 ? " number" : " numbers",
                           ", but ",
                           rows_ > 0 && width_ % row.numbers == 0 && first_.numbers < width_
                               ? concat("the first has ", first_.numbers)
                               : concat("a token has ", width_))};
  }

  bool takeNamedRow() {
    cells_.clear();
    size_t length = 0;
    for (bool hasEnded = false; !hasEnded;) {
      const std::optional<Cell> cell =
          firstCell(source_.pending().substr(length), dialect_->separator);
      if (!cell)
        return false;
      cells_.push_back(cell->text);
      length += cell->length;
      hasEnded = cell->endsRow;
    }
    const bool hasSeparators = cells_.size() > 1;
    while (!cells_.empty() && cells_.back().empty())
      cells_.pop_back();
    if (!cells_.empty())
      takeColumns();
    else
      noteEmptyRow(hasSeparators);
    skipBytes(length);
    return true;
  }

  void takeColumns() {
    // Blanks cannot show which cell is missing.
    if (cells_.size() > dialect_->headingColumns ||
        (cells_.size() < dialect_->headingColumns && dialect_->separator == Blanks))
      throw BadText{concat("this row has ", cells_.size(), " cells, but the heading has ",
                           dialect_->headingColumns)};
    for (const size_t column : dialect_->columns) {
      if (column >= cells_.size() || cells_[column].empty())
        throw emptyCell();
      takeNumber(cells_[column]);
    }
    first_.numbers = width_;
    ++rows_;
    checkGap(/*isOneColumn=*/false);
  }

  void noteEmptyRow(bool hasSeparators) {
    if (gap_.line == 0 || hasSeparators > gap_.hasSeparators)
      gap_ = {line_, hasSeparators};
  }

  /// A spreadsheet saves a missing token as an empty row, but people space out numbers so too.
  void checkGap(bool isOneColumn) {
    const Gap gap = std::exchange(gap_, {});
    if (gap.line > 0 && (isOneColumn || gap.hasSeparators) && !std::exchange(hasWarnedOfGap_, true))
      dialect_->warnings.push_back({"this and any later empty rows are skipped; if a value is "
                                    "missing, write nan or a number",
                                    gap.line});
  }

  static BadText emptyCell() {
    return {"a cell is empty; fill it in, or remove its row or column"};
  }

  void finish() override {
    if (!source_.pending().empty())
      throw BadText{"a quote is never closed"};
  }

  Options options_;
  bool isSpreadsheet_;
  size_t surveyed_ = 0;
  std::optional<Dialect> dialect_;
  std::optional<PlainRows> plainRows_;
  Row row_;
  Row first_;
  int64_t rows_ = 0;
  Gap gap_;
  bool hasWarnedOfGap_ = false;
  std::vector<std::string_view> cells_;
};

} // namespace

std::unique_ptr<PortReader> readTable(const Opening &opening) {
  return std::make_unique<TableReader>(opening);
}

} // namespace costream::runtime
