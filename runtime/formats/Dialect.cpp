#include "runtime/formats/Dialect.h"

#include "runtime/Error.h"
#include "runtime/Tokens.h"
#include "runtime/formats/Cells.h"
#include "runtime/formats/Formats.h"

#include <algorithm>
#include <span>

namespace costream::runtime {
namespace {

using Cells = std::vector<std::string_view>;

constexpr size_t npos = std::string_view::npos;
/// A comma in a file that has one of the first two is inside a number.
constexpr char Separators[] = {';', '\t', ',', Blanks};
constexpr size_t MaxRows = 500;
constexpr size_t MaxCells = 1 << 16;
/// A first row whose end has not come is judged by this many cells.
constexpr size_t CellsToJudge = 4;

bool isDigit(char c) { return c >= '0' && c <= '9'; }
bool isLetter(unsigned char c) { return std::isalpha(c) || c > '~'; }
bool has(std::string_view text, std::string_view any) { return text.find_first_of(any) != npos; }

/// Whether a word that is no number is how some tool marks a missing one.
bool marksGap(std::string_view word) {
  constexpr std::string_view Gaps[] = {"na",   "n/a", "n.a.",    "<na>", "null",
                                       "none", "nil", "missing", "\\n"};
  return std::ranges::count(Gaps, toLower(word)) > 0 || word.starts_with('#') ||
         std::ranges::none_of(word, [](char c) { return isLetter(c) || isDigit(c) || c == '%'; });
}

/// Whether a word may be a mistyped number, such as O.5 or 12V.
bool resemblesNumber(std::string_view word) {
  for (size_t index = 1; index < word.size(); ++index)
    if (isDigit(word[index]) && has(word.substr(index - 1, 1), ".,"))
      return true;
  return !std::isalpha(static_cast<unsigned char>(word[0])) && word[0] != '_' &&
         std::ranges::any_of(word, isDigit);
}

bool isHeading(const Cells &cells) {
  bool hasName = false;
  for (const std::string_view cell : cells) {
    if (cell.empty())
      continue;
    if (mayBeNumber(cell) || std::ranges::any_of(cell, [](unsigned char c) { return c < '\t'; }))
      return false;
    hasName |= !marksGap(cell) && !resemblesNumber(cell);
  }
  return hasName;
}

/// Whether a cell is a word, a date or a time, which no one would take for a number of the table.
bool isLabel(std::string_view cell) {
  const auto marks =
      std::ranges::count_if(cell, [](char c) { return c == '-' || c == '/' || c == '.'; });
  return !mayBeNumber(cell) && !marksGap(cell) &&
         (std::ranges::none_of(cell, isDigit) || has(cell, ":") ||
          (marks >= 2 && cell.size() >= 8 && isDigit(cell[0])));
}

bool areNumbers(const Cells &cells) {
  return !cells.empty() &&
         std::ranges::all_of(cells, [](auto cell) { return cell.empty() || mayBeNumber(cell); });
}

struct Row {
  std::string_view text; ///< From its start to the end of all that is known.
  int64_t line;

  /// As far as they are known, and without the empty ones at the end.
  Cells cells(char separator) const {
    Cells cells;
    for (std::string_view rest = text; cells.size() < MaxCells;) {
      const std::optional<Cell> cell = firstCell(rest, separator);
      if (cell)
        cells.push_back(cell->text);
      if (!cell || cell->endsRow)
        break;
      rest.remove_prefix(cell->length);
    }
    while (!cells.empty() && cells.back().empty())
      cells.pop_back();
    return cells;
  }

  /// The row as one cell.
  std::string_view whole() const {
    const std::optional<Cell> cell = firstCell(text, '\n');
    return cell ? cell->text : text;
  }

  /// What makes numbers of it, if anything does.
  std::optional<char> separator() const {
    for (const char separator : Separators) {
      const std::optional<Cell> first = firstCell(text, separator);
      if (first && (separator == Blanks || !first->endsRow) && areNumbers(cells(separator)))
        return separator;
    }
    return std::nullopt;
  }
};

/// The line end that is not in quotes.
size_t findRowEnd(std::string_view text) {
  size_t index = text.find_first_of(text.starts_with('#') ? "\n" : "\"\n");
  for (; index != npos && text[index] == '"'; index = text.find_first_of("\"\n", index + 1))
    if (const size_t close = text.find('"', index + 1);
        close != npos && (index == 0 || has(text.substr(index - 1, 1), ",;\t\"")))
      index = close;
  return index;
}

/// Excel takes a first line such as "sep=;" for advice.
size_t lengthOfHint(std::string_view text) {
  return text.starts_with("sep=") ? text.find('\n') + 1 : 0;
}

/// The first rows that hold anything.
std::vector<Row> rowsOf(std::string_view text) {
  std::vector<Row> rows;
  int64_t line = 1 + (lengthOfHint(text) > 0);
  for (text.remove_prefix(lengthOfHint(text)); !text.empty() && rows.size() < MaxRows;) {
    const Row row{text, line};
    const size_t end = findRowEnd(text);
    if (end == npos) {
      if (const auto separator = row.separator();
          separator && row.cells(*separator).size() >= CellsToJudge)
        rows.push_back(row);
      break;
    }
    if (row.whole().find_first_not_of(" \t,;") != npos || text.starts_with('"'))
      rows.push_back(row);
    line += std::ranges::count(text.substr(0, end + 1), '\n');
    text.remove_prefix(end + 1);
  }
  return rows;
}

class Survey {
public:
  Survey(std::string_view text, const Port &port, const Options &options)
      : text_(text), rows_(rowsOf(text)), port_(port), width_(scalarCount(port.token)),
        options_(options),
        names_(options.columns.empty() ? numberNamesOf(port) : splitNames(options.columns)) {
    dialect_.numerals.mark = options.decimalMark;
    while (first_ < rows_.size() && !rows_[first_].separator())
      ++first_;
  }

  std::optional<Dialect> run(bool isAll) {
    if (!options_.columns.empty() && std::ssize(names_) != width_)
      throw BadText{concat("--columns names ", names_.size(), " columns, but ", describe(port_))};
    const bool isNamed = findNames() || (options_.columns.empty() && findLabels());
    if (first_ == rows_.size() && !isAll && rows_.size() < MaxRows)
      return std::nullopt;
    if (!isNamed && nameRow_ == npos && !options_.columns.empty())
      throw BadText{concat("no heading has the columns ", quote(options_.columns))};
    if (!isNamed && !rows_.empty()) {
      if (first_ == rows_.size())
        refuseText();
      chooseSeparator();
      findHeading();
    }
    chooseMark();
    dialect_.start = lengthOfHint(text_);
    if (first_ > 0) {
      const std::string_view heading = rows_[first_ - 1].text;
      dialect_.start = heading.data() - text_.data() + findRowEnd(heading) + 1;
    }
    return std::move(dialect_);
  }

private:
  std::span<const Row> data() const { return std::span(rows_).subspan(first_); }
  bool isIntegral() const {
    return std::ranges::none_of(port_.token.fields, isFloat, &Field::type);
  }

  /// Looks for a heading that names each of the token's numbers.
  bool findNames() {
    for (size_t index = 0; index < first_; ++index) {
      for (const char separator : Separators) {
        const Cells heading = rows_[index].cells(separator);
        std::vector<size_t> columns = columnsIn(heading);
        // Words with spaces between may be a title, unless the next row has as many.
        if (columns.empty() || (heading.size() == 1 && separator != Blanks) ||
            (separator == Blanks && heading.size() > 1 && index + 1 < rows_.size() &&
             rows_[index + 1].cells(separator).size() != heading.size()))
          continue;
        if (heading.size() == 1 && first_ < rows_.size()) { // Its separator is still to be found.
          nameRow_ = index;
          return false;
        }
        takeColumns(index, separator, heading, std::move(columns));
        return true;
      }
    }
    return false;
  }

  /// Looks for a heading over rows in which all but a token's numbers are labels.
  bool findLabels() {
    if (first_ < rows_.size() || rows_.size() < 2)
      return false;
    for (const char separator : {';', '\t', ','}) {
      const Cells heading = rows_[0].cells(separator);
      std::vector<Cells> body;
      for (const Row &row : std::span(rows_).subspan(1))
        body.emplace_back(row.cells(separator)).resize(heading.size());
      std::vector<size_t> columns;
      for (size_t column = 0; column < heading.size(); ++column)
        if (!isLabel(body[0][column]) || std::ranges::any_of(body, [&](const Cells &cells) {
              return mayBeNumber(cells[column]);
            }))
          columns.push_back(column);
      if (isHeading(heading) && std::ssize(columns) == width_ && heading.size() > columns.size()) {
        takeColumns(0, separator, heading, std::move(columns));
        return true;
      }
    }
    return false;
  }

  std::vector<size_t> columnsIn(const Cells &heading) const {
    std::vector<size_t> columns;
    for (const std::string &name : names_) {
      auto matches = [wanted = toLower(name)](std::string_view cell) {
        return toLower(cell) == wanted;
      };
      if (std::ranges::count_if(heading, matches) != 1)
        return {};
      columns.push_back(std::ranges::find_if(heading, matches) - heading.begin());
    }
    return columns;
  }

  void takeColumns(size_t heading, char separator, const Cells &names,
                   std::vector<size_t> columns) {
    const size_t count = names.size();
    dialect_.separator = separator;
    dialect_.headingColumns = count;
    dialect_.columns = std::move(columns);
    first_ = heading + 1;
    if (count > 1 && first_ < rows_.size()) { // A row of units.
      const Cells below = rows_[first_].cells(separator);
      first_ += isHeading(below) && std::ranges::none_of(below, [](auto cell) {
                  return !cell.empty() && (marksGap(cell) || resemblesNumber(cell));
                });
    }
    if (first_ > 1)
      warnOfSkipped();
    std::string read;
    for (const size_t column : dialect_.columns)
      read += concat(read.empty() ? "" : ", ", quote(names[column]));
    if (count > dialect_.columns.size() && options_.columns.empty())
      dialect_.warnings.push_back(
          {concat("only ", read, " of these ", count, " columns is read; --columns chooses others"),
           rows_[heading].line});
  }

  void chooseSeparator() {
    auto isWide = [](const Row &row) {
      const std::optional<char> separator = row.separator();
      return separator && (separator != Blanks || row.cells(Blanks).size() > 1);
    };
    const auto wide = std::ranges::find_if(data(), isWide);
    char &separator = dialect_.separator;
    separator = wide == data().end() ? Blanks : *wide->separator();
    if (separator == ',' && width_ == 1 && commasAreInsideNumbers(*wide))
      separator = Blanks;
    else if (separator == Blanks && wide != data().end())
      checkBlanks(*wide);
    // Typed tables line their columns up with any mixture of tabs and spaces.
    else if (separator == '\t' &&
             (data().size() < 2 || std::ranges::count(wide->cells('\t'), "") > 0 ||
              std::ranges::any_of(data(), [](const Row &row) { return has(row.whole(), " "); })))
      separator = Blanks;
  }

  /// For a token of one number: whether rows such as 1,5 are one number each, or two.
  bool commasAreInsideNumbers(const Row &example) const {
    if (options_.decimalMark == ',' && mayBeNumber(example.whole()))
      return true;
    const size_t cells = example.cells(',').size();
    bool isRagged = false;
    bool hasLeadingZero = false;
    for (const Row &row : data()) {
      const std::string_view whole = row.whole();
      if (!row.separator())
        continue;
      if (whole.ends_with(',') ||
          !(isIntegral() ? plainNumber(whole, '.').has_value() : mayBeNumber(whole)))
        return false;
      const Cells parts = row.cells(',');
      isRagged |= parts.size() != cells;
      hasLeadingZero |=
          parts.size() > 1 && parts[1].size() > 1 && parts[1][0] == '0' && isDigit(parts[1][1]);
    }
    if (first_ > 0 && rows_[first_ - 1].line + 1 == rows_[first_].line)
      return rows_[first_ - 1].cells(',').size() != cells;
    if (isRagged || hasLeadingZero)
      return true;
    if (cells == 2 && !options_.decimalMark)
      throw BadText{concat(quote(example.whole()),
                           " may be two numbers, or one with a comma inside; give "
                           "--decimal=point to split it, or --decimal=comma"),
                    example.line};
    return false;
  }

  void checkBlanks(const Row &example) const {
    auto isOneNumber = [](const Row &row) {
      std::string grouped(row.whole());
      std::ranges::replace(grouped, ' ', '\'');
      return mayBeNumber(grouped);
    };
    auto isSingle = [](const Row &row) { return row.cells(Blanks).size() == 1; };
    if (width_ == 1 && std::ranges::all_of(data(), isOneNumber) &&
        (std::ranges::any_of(data(), isSingle) || (first_ > 0 && isSingle(rows_[first_ - 1]))))
      throw BadText{
          concat(quote(example.whole()), " may be one number; remove the spaces between thousands"),
          example.line};
    for (const Row &row : data())
      if (!options_.decimalMark && has(row.whole(), ",") && row.separator() == Blanks &&
          !isSingle(row))
        throw BadText{"this row has both commas and spaces; keep one kind of separator, or give "
                      "--decimal=comma",
                      row.line};
  }

  /// The numbers start below the last row of names. A bad row after that is an error like any
  /// other.
  void findHeading() {
    const size_t numbers = rows_[first_].cells(dialect_.separator).size();
    auto namesIn = [&](const Row &row) {
      if (dialect_.separator != Blanks)
        return row.cells(dialect_.separator);
      for (const char separator : {';', '\t', ','})
        if (row.cells(separator).size() > 1 &&
            (numbers > 1 || separator != ',' || !has(row.whole(), " ")))
          return row.cells(separator);
      return numbers > 1 ? row.cells(Blanks) : Cells{row.whole()};
    };
    if (nameRow_ != npos) // Only its unit may follow the name of a single column.
      first_ = nameRow_ + 1 + has(rows_[nameRow_ + 1].whole().substr(0, 1), "([");
    while (first_ > 0 && !isHeading(namesIn(rows_[first_ - 1])))
      --first_;
    if (first_ == 0)
      return;
    const Row &heading = rows_[first_ - 1];
    const size_t columns = namesIn(heading).size();
    if (columns == 1 && first_ > 1 && rows_[first_ - 2].line + 1 == heading.line &&
        std::ranges::any_of(heading.whole(), isDigit) && namesIn(rows_[first_ - 2]).size() == 1)
      throw BadText{
          concat(quote(heading.whole()), " is below a heading, but is not a number; correct it"),
          heading.line};
    if (columns == numbers && int64_t(columns) < width_)
      throw BadText{concat("this table has too few columns: ", describe(port_)), heading.line};
    if (columns == numbers && int64_t(columns) > width_)
      throw BadText{concat("the heading has ", columns, " columns, but a token has ", width_,
                           "; choose among them with --columns"),
                    heading.line};
    if (columns > numbers && dialect_.separator != Blanks && heading.line + 1 == rows_[first_].line)
      throw BadText{
          concat("the heading has ", columns, " columns, but this row has ", numbers, " numbers"),
          rows_[first_].line};
    if (first_ > 1 || (columns == 1 ? nameRow_ != 0 : columns != numbers))
      warnOfSkipped();
  }

  void warnOfSkipped() {
    dialect_.warnings.push_back(
        {concat(quote(rows_[0].whole()),
                first_ > 1 ? concat(" and the lines to ", rows_[first_ - 1].line, " are") : " is",
                " taken for a heading, and skipped"),
         rows_[0].line});
  }

  /// No row is all numbers, so name a cell that is none, in the first row that has some.
  [[noreturn]] void refuseText() const {
    for (const Row &row : rows_) {
      for (const char separator : Separators) {
        const Cells cells = row.cells(separator);
        if (std::ranges::none_of(cells, mayBeNumber))
          continue;
        BadText bad =
            notNumber(*std::ranges::find_if_not(cells, mayBeNumber), port_.token.fields[0].type);
        throw BadText{bad.reason + ", or choose columns by their headings with --columns",
                      row.line};
      }
    }
    throw BadText{notNumber(rows_[0].whole(), port_.token.fields[0].type).reason, rows_[0].line};
  }

  void chooseMark() {
    Numerals &numerals = dialect_.numerals;
    bool hasPoint = false;
    bool hasWholeNumber = false;
    for (const Row &row : data()) {
      const Cells cells = row.cells(dialect_.separator);
      for (size_t column = 0; column < cells.size() && !numerals.mark; ++column) {
        if (!dialect_.columns.empty() && std::ranges::count(dialect_.columns, column) == 0)
          continue;
        numerals.learn(cells[column]);
        hasPoint |= has(cells[column], ".");
        hasWholeNumber |= !has(cells[column], ".,");
      }
    }
    // Numbers printed with three decimals all have their point, and those with thousands do not.
    if (dialect_.separator == ',' || (hasPoint && !hasWholeNumber))
      numerals.presumed = '.';
    else if (!isIntegral())
      numerals.presumed = dialect_.separator == ';' ? ',' : '.';
  }

  std::string_view text_;
  std::vector<Row> rows_;
  const Port &port_;
  int64_t width_;
  const Options &options_;
  std::vector<std::string> names_;
  size_t first_ = 0;      ///< The first row of numbers.
  size_t nameRow_ = npos; ///< The row that names a table's only column.
  Dialect dialect_;
};

} // namespace

std::optional<Dialect> findDialect(std::string_view text, bool isAll, const Port &port,
                                   const Options &options) {
  return Survey(text, port, options).run(isAll);
}

} // namespace costream::runtime
