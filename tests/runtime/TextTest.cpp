#include "tests/runtime/Ports.h"

#include <unistd.h>

namespace costream::runtime {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Text = Ports;

std::string asUtf16(std::u16string_view text, bool bigEndian) {
  std::string bytes;
  for (const char16_t unit : text)
    bytes += bigEndian ? std::string{char(unit >> 8), char(unit)}
                       : std::string{char(unit), char(unit >> 8)};
  return bytes;
}

const std::string PairTables[] = {
    "1.5,2\n-3,4000\n",
    "1.5,2\r\n-3,4000",
    "1.5,2\r-3,4000\r",
    "\uFEFF1.5,2\n-3,4000\n",
    "1.5;2\n-3;4000\n",
    "1.5\t2\n-3\t4000\n",
    "  1.5 \t 2 \n\t-3\t\t4000\n",
    "\"1.5\",\"2\"\n\" -3\",\"4,000.0\"\n",
    "1.5 , +2,,\n\n-3,4e3\n,\n",
    "1.5,2,-3,4000",
    "# x\n1.5,2 # y\n#more\n\u22123,4000\n",
    "re,im\n1.5,2\n-3,4000\n",
    "I (V),Q (V)\n1.5,2\n-3,4000\n",
    "I (V)\tQ (V)\n1.5\t2\n-3\t4000\n",
    "Channel 1;Channel 2\n1,5;2\n-3;4000\n",
    "\"I\n(V)\",\"Q\n(V)\"\n1.5,2\n-3,4000\n",
    "left right\n1.5 2\n-3 4000\n",
    "IM, Re\n2,1.5\n4000,-3\n",
    "sep=;\n1,5;2\n-3;4.000,0\n",
    "1,500;2,000\n-3,000;4000,000\n",
    "1,5\t2\n-3\t4\u00A0000\n",
    "\"1,5\",2\n-3,4000\n",
    asUtf16(u"\uFEFF\u00B5V\tmV\r\n1,5\t2\r\n\u22123\t4000\r\n", false),
    asUtf16(u"\uFEFF1.5,2\n-3,4000", true),
};

TEST_F(Text, IsReadAsPeopleSaveIt) {
  for (const std::string &text : PairTables) {
    for (const char *name : {"a.csv", "a.txt"}) {
      ASSERT_EQ(refusal(Pair, name, text), "no failure") << text;
      EXPECT_THAT(read<float>(Pair, name, text), ElementsAre(1.5, 2, -3, 4000)) << text;
      EXPECT_THAT(warnings, IsEmpty()) << text;
    }
  }
  for (const char *text :
       {"1.5\n2\n0.25\n", "1.5 2\n0.25", "1.5, 2,\n.25\n", "x\n1.5\n2\n0.25\n\n", "1,5\n2\n0,25\n",
        "X\n1,5\n2,0\n0,25\n", "1,5;\n2;\n0,25;\n", "\uFF11\uFF0E\uFF15\n2\n0.25"})
    EXPECT_THAT(read<float>(Float, "a.csv", text), ElementsAre(1.5, 2, 0.25)) << text;
  EXPECT_THAT(read<float>(Float, "a.csv", "1,5\n0,0625\n"), ElementsAre(1.5, 0.0625));
  EXPECT_THAT(read<float>(Pair, "a.csv", "1.500;2.250\n"), ElementsAre(1.5, 2.25));
  EXPECT_THAT(read<float>(Pair, "a.csv", "re,im\n"), IsEmpty());
  EXPECT_THAT(read<int32_t>(Int, "a.txt", "010 3.0 1e+02 0xFFFFFFFF"), ElementsAre(10, 3, 100, -1));
  EXPECT_THAT(read<int32_t>(Int, "a.txt", "1,2\n100,200,300"), ElementsAre(1, 2, 100, 200, 300));
  EXPECT_THAT(read<int32_t>(Int, "a.txt", "7\n1,234,567\n"), ElementsAre(7, 1234567));
  EXPECT_THAT(read<float>(Float, "a.txt", "1e-60"), ElementsAre(0));
  EXPECT_THAT(read<int32_t>(Int, "a.xml", "<?xml version='1.0'?><!-- a > 1 --><s><int>5</int></s>"),
              ElementsAre(5));
}

TEST_F(Text, IsTheSameWhenAPipeBringsItByteByByte) {
  const Port ports[] = {{"in", true, Pair, "", "", "re,im"}};
  for (const std::string &text : PairTables) {
    int ends[2];
    ASSERT_EQ(pipe(ends), 0);
    const PortFiles files(
        ports, {.inputs = {concat("/dev/fd/", ends[0])}, .inputFormat = "csv", .latency = {}});
    std::vector<float> numbers(6);
    auto *tokens = reinterpret_cast<std::byte *>(numbers.data());
    int64_t count = 0;
    for (const char byte : text) {
      ASSERT_EQ(::write(ends[1], &byte, 1), 1);
      count += files.reader(0)->readSome(tokens + count * Pair.size, 3 - count);
    }
    close(ends[0]);
    close(ends[1]);
    count += files.reader(0)->read(tokens + count * Pair.size, 3 - count, Pair.size);
    EXPECT_EQ(failureOf([&] { files.reader(0)->checkEnd(); }), "no failure") << text;
    numbers.resize(2 * count);
    EXPECT_THAT(numbers, ElementsAre(1.5, 2, -3, 4000)) << text;
  }
}

TEST_F(Text, LongLinesAndLateDecimalsAreRead) {
  std::string line;
  std::string column;
  for (int count = 0; count < 600'000; ++count) {
    line += "1.5,";
    column += "0\r\n";
  }
  EXPECT_TRUE(read<float>(Float, "a.csv", line) == std::vector(600'000, 1.5F));
  EXPECT_EQ(read<float>(Float, "a.csv", column + "0,5\r\n").back(), 0.5);
  EXPECT_THAT(refusal(Float, "a.csv", column + "oops\r\n"), HasSubstr("line 600001: 'oops'"));
  EXPECT_THAT(refusal(Float, "a.txt", std::string(3'000'000, '1')), HasSubstr("is not a number"));
}

TEST_F(Text, RowsStayInOrderWhenThreadsShareThem) {
  std::vector<float> numbers;
  std::string table = "im;note;re\n";
  for (int row = 0; row < 200'000; ++row) {
    numbers.insert(numbers.end(), {float(row), float(row) + 0.5F});
    table += concat(row, ",5;", row % 30'011 == 7 ? "\"odd\nrow\"" : "plain", "; ", row, "\n");
  }
  EXPECT_TRUE(read<float>(Pair, "a.csv", table) == numbers);
  for (const char *bad : {"1,5;a;\n", "1,5;a\n", "1.5;a;2\n", "1,5;a;2;3\n", "1,5,5;a;2\n"})
    EXPECT_THAT(refusal(Pair, "a.csv", table + bad + "1;a;2\n"), HasSubstr("line 200009: ")) << bad;
}

TEST_F(Text, ColumnsAreChosenByName) {
  const char *table = "time,volts,note,x\n2024-01-31 12:00,1.5,\"a, \"\"b\"\"\nc\",7\n12:01,2,,8\n";
  EXPECT_THAT(read<float>(Float, "a.csv", table), ElementsAre(7, 8));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("only 'x' of these 4 columns is read")));
  EXPECT_THAT(read<float>(Float, "a.csv", "Day;Level\n30.01.2024;1,5\n31.01.2024;2\n"),
              ElementsAre(1.5, 2));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("only 'Level' of these 2 columns is read")));
  EXPECT_THAT(refusal(Float, "a.csv", "time,level\n0,1.5V\n"), HasSubstr("'1.5V' is not a number"));
  flags.columns = "Volts";
  EXPECT_THAT(read<float>(Float, "a.csv", table), ElementsAre(1.5, 2));
  EXPECT_THAT(warnings, IsEmpty());
  EXPECT_THAT(refusal(Float, "a.csv", "time,volts\n0,1\n1,\n"),
              HasSubstr("line 3: a cell is empty"));
  EXPECT_THAT(refusal(Float, "a.csv", "time,volts\n0,1,5\n"), HasSubstr("has 3 cells"));
  EXPECT_THAT(refusal(Float, "a.csv", "time,amps\n0,1\n"), HasSubstr("no heading has"));
}

TEST_F(Text, ThatCouldMeanTwoThingsIsRefused) {
  const std::tuple<Layout, const char *, const char *> cases[] = {
      {Float, "1,5\n2,5\n", "line 1: '1,5' may be one number or several"},
      {Int, "1,234\n5,678\n", "may be one number or several"},
      {Int, "1,234,567\n2,345,678\n", "may be one number or several"},
      {Int, "x\n1,5\n", "'1,5' is not a number of type int"},
      {Float, "7\n1,234\n", "'1,234' may have decimals or thousands"},
      {Int, "7\n1.000\n", "may have decimals or thousands"},
      {Pair, "7;1.234\n", "may have decimals or thousands"},
      {Float, "7\n1 234.5\n", "spaces between thousands"},
      {Pair, "1,5 2,5\n", "both commas and spaces"},
      {Pair, "1,5;2.5\n", "use one decimal mark"},
      {Pair, "1,,2\n", "a cell is empty"},
      {Pair, "1,2\n3,\n", "line 2: a cell is empty"},
      {Pair, "1\t2\n\t3\n4\t\n", "line 2: a cell is empty"},
      {Pair, "1 2\n3\n4\n", "line 2: this row has 1 number,"},
      {Pair, "a,b\n1,\n2,\n", "the heading has 2 columns"},
      {Pair, "1,\n2,\n", "line 1: a cell is empty"},
      {Pair, "re\n1\n2\n", "too few columns"},
      {Float, "1,2,3\n4,5,\n", "line 2: a cell is empty"},
      {Float, "1\n\"\"\n2\n", "line 2: a cell is empty"},
      {Float, "volts\n\"\"\n2\n", "line 2: a cell is empty"},
      {Pair, "0,1,2\n1,3,4\n", "has 3 numbers"},
      {Float, "time,volts\n0.1,2\n", "heading has 2 columns"},
      {Float, "time volts\n0.1 2\n", "heading has 2 columns"},
      {Float, "time\tvolts\n0\t2\n", "heading has 2 columns"},
      {Float, ",volts\n0,2.5\n", "heading has 2 columns"},
      {Float, "a,1\nb,2\n", "line 1: 'a' is not a number"},
      {Pair, "gap\t1\n2\t3\n", "line 1: 'gap' is not a number"},
      {Float, "volts\nabout 1\n2\n", "line 2: 'about 1' is below a heading"},
      {Float, "x\nerror\n2\n", "line 2: 'error' is"},
      {Float, "just words\n", "is not a number"},
  };
  for (const auto &[token, text, message] : cases)
    for (const char *name : {"a.csv", "a.txt"})
      EXPECT_THAT(refusal(token, name, text), HasSubstr(message)) << text;

  flags.decimalMark = ',';
  EXPECT_THAT(read<float>(Float, "a.csv", "1,5\n2,5\n"), ElementsAre(1.5, 2.5));
  EXPECT_THAT(read<float>(Pair, "a.txt", "1,5 2,5\n"), ElementsAre(1.5, 2.5));
  flags.decimalMark = '.';
  EXPECT_THAT(read<float>(Float, "a.csv", "1,5\n2,5\n"), ElementsAre(1, 5, 2, 5));
}

TEST_F(Text, NoRowIsDroppedUnseen) {
  for (const std::string first :
       {"NA", "None", "missing", "<NA>", "?", "-", "--", ".", "1.2.3", "12V", "O.5", "#DIV/0!"})
    EXPECT_THAT(refusal(Float, "a.csv", first + "\n2\n"),
                HasSubstr("line 1: '" + first + "' is not a number"));
  EXPECT_THAT(read<float>(Float, "a.txt", "volts\n2\n"), ElementsAre(2));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("line 1: 'volts' is taken for a heading")));
  EXPECT_THAT(read<float>(Float, "a.csv", "1\n\n2\n\n3\n"), ElementsAre(1, 2, 3));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("line 2: this and any later empty rows")));
  EXPECT_THAT(read<float>(Pair, "a.csv", "1,125;7\n"), ElementsAre(1.125, 7));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("taken for decimal marks")));
  EXPECT_THAT(read<float>(Float, "a.csv", "x\n\n2\n"), ElementsAre(2));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("line 2: this and any later empty rows")));
  EXPECT_THAT(read<float>(Pair, "a.csv", "1,2\n,\n3,4\n"), ElementsAre(1, 2, 3, 4));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("line 2: this and any later empty rows")));
  EXPECT_THAT(read<float>(Pair, "a.csv", "Run 7, May\nRate,48000\n\na,b\n(V),(V)\n1,2\n"),
              ElementsAre(1, 2));
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("and the lines to 5 are taken for a heading")));
}

TEST_F(Text, BadNumbersAreNamedWithTheirLine) {
  EXPECT_THAT(refusal(Int, "a.txt", "1\r\n2.5"),
              HasSubstr("line 2: '2.5' is not a number of type int"));
  EXPECT_THAT(refusal(Int, "a.txt", "2147483648"), HasSubstr("not a number of type int"));
  EXPECT_THAT(refusal(Float, "a.txt", "1e39"), HasSubstr("not a number of type float"));
  EXPECT_THAT(refusal(Pair, "a.txt", "1\n2\n3"),
              HasSubstr("line 3: the input ends inside a token"));
  EXPECT_THAT(refusal(Int, "a.txt", bytesOf(std::vector{1, 2})), HasSubstr("not plain text"));
  EXPECT_THAT(refusal(Int, "a.csv", "1\n\"2\n"), HasSubstr("line 2: a quote is never closed"));
  EXPECT_THAT(refusal(Int, "a.xml", "<s>\n<int>1</int>\n<int/></s>"),
              HasSubstr("line 3: this element is empty"));
  EXPECT_THAT(refusal(Int, "a.xml", "<s><int>12"), HasSubstr("ends inside an element"));
}

} // namespace
} // namespace costream::runtime
