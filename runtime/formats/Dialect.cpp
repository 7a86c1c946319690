#include "runtime/formats/Dialect.h"

#include "runtime/Error.h"
#include "runtime/Tokens.h"
#include "runtime/formats/Formats.h"
#include "runtime/formats/Rows.h"

#include <algorithm>
#include <span>

namespace costream::runtime {
namespace {

constexpr size_t npos = std::string_view::npos;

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
    const bool hasHeading = first_ > 0 && rows_[first_ - 1].line + 1 == rows_[first_].line;
    bool isRagged = false;
    bool hasLeadingZero = false;
    for (const Row &row : data()) {
      const std::string_view whole = row.whole();
      if (!row.separator())
        continue;
      if (whole.ends_with(',') ||
          !(isIntegral() && !hasHeading ? plainNumber(whole, '.').has_value() : mayBeNumber(whole)))
        return false;
      const Cells parts = row.cells(',');
      isRagged |= parts.size() != cells;
      hasLeadingZero |=
          parts.size() > 1 && parts[1].size() > 1 && parts[1][0] == '0' && isDigit(parts[1][1]);
    }
    if (hasHeading)
      return rows_[first_ - 1].cells(',').size() != cells;
    if (isRagged || hasLeadingZero)
      return true;
    if (!options_.decimalMark && (cells == 2 || data().size() > 1 || has(example.whole(), ".")))
      throw BadText{concat(quote(example.whole()),
                           " may be one number or several; give "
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
                      "--decimal",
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
    // R puts a quoted name, by default a number, before each row, and no heading above those.
    const bool hasRowNames = columns + 1 == numbers && rows_[first_].text.starts_with('"');
    if ((hasRowNames || (columns > numbers && dialect_.separator != Blanks)) &&
        heading.line + 1 == rows_[first_].line)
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
    bool hasComma = false;
    bool hasWholeNumber = false;
    for (const Row &row : data()) {
      const Cells cells = row.cells(dialect_.separator);
      for (size_t column = 0; column < cells.size() && !numerals.mark; ++column) {
        if (!dialect_.columns.empty() && std::ranges::count(dialect_.columns, column) == 0)
          continue;
        numerals.learn(cells[column]);
        hasPoint |= has(cells[column], ".");
        hasComma |= has(cells[column], ",");
        hasWholeNumber |= !has(cells[column], ".,");
      }
    }
    // Numbers printed with three decimals all have their point, and those with thousands do not.
    if (dialect_.separator == ',' || (hasPoint && !hasWholeNumber))
      numerals.presumed = '.';
    else if (!isIntegral())
      numerals.presumed = dialect_.separator == ';' ? ',' : '.';
    if (!numerals.mark && numerals.presumed == ',' && hasComma && hasWholeNumber)
      dialect_.warnings.push_back(
          {"the commas are taken for decimal marks; if they mark thousands, give --decimal=point",
           rows_[first_].line});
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
