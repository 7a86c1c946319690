#include "runtime/Ports.h"

#include "runtime/Error.h"
#include "runtime/Format.h"
#include "runtime/Random.h"
#include "tests/runtime/Scratch.h"

#include <gmock/gmock.h>

#include <cstring>

namespace costream::runtime {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

struct Padded {
  int8_t tag;
  double weights[2];
};

constexpr Field FloatFields[] = {{Scalar::F32}};
constexpr Field IntFields[] = {{Scalar::I32}};
constexpr Field PairFields[] = {{Scalar::F32, 0, 2}};
constexpr Field PaddedFields[] = {{Scalar::I8}, {Scalar::F64, 8, 2}};
constexpr Layout Float{4, FloatFields}, Int{4, IntFields}, Pair{8, PairFields},
    PaddedToken{sizeof(Padded), PaddedFields};

Options parse(std::vector<const char *> arguments) {
  arguments.insert(arguments.begin(), "test");
  return parseOptions(int(arguments.size()), arguments.data()).value();
}

/// The exit status and the message of what `action` throws.
template <typename Action>
std::string failureOf(Action action) {
  try {
    action();
  } catch (const Error &error) {
    return concat(error.status, ": ", error.what());
  }
  return "no failure";
}

class Ports : public testing::Test {
protected:
  template <typename T>
  std::vector<T> read(const Layout &token, const std::string &name, std::string_view contents) {
    const Port ports[] = {{"in", true, token}};
    PortFiles files(ports, {.inputs = {scratch.write(name, contents)}});
    std::string bytes(4 * contents.size() + token.size, 0);
    const int64_t count = files.reader(0)->read(reinterpret_cast<std::byte *>(bytes.data()),
                                                std::ssize(bytes) / token.size, token.size);
    files.commit();
    return valuesOf<T>(bytes.substr(0, count * token.size));
  }

  std::string refusal(const Layout &token, const std::string &name, std::string_view contents) {
    return failureOf([&] { read<char>(token, name, contents); });
  }

  template <typename T>
  std::string write(const Layout &token, const std::string &name, const std::vector<T> &values) {
    const Port ports[] = {{"out", false, token}};
    PortFiles files(ports, {.outputs = {scratch.path(name)}});
    files.writer(0)->write(reinterpret_cast<const std::byte *>(values.data()),
                           int64_t(values.size() * sizeof(T)) / token.size);
    files.commit();
    return scratch.read(name);
  }

  Scratch scratch;
};

TEST_F(Ports, EachFormatSpellsATokenItsOwnWay) {
  const std::vector<Padded> tokens{{-3, {0.5, 1e100}}};
  EXPECT_EQ(write(PaddedToken, "a.bin", tokens), "\xFD" + bytesOf(std::vector{0.5, 1e100}));
  EXPECT_EQ(write(PaddedToken, "a.txt", tokens), "-3 0.5 1e+100\n");
  EXPECT_EQ(write(PaddedToken, "a.CSV", tokens), "-3,0.5,1e+100\n");
  EXPECT_EQ(write(Int, "a.xml", std::vector{7}), "<stream>\n    <int>7</int>\n</stream>\n");
  for (const char *name : {"a.bin", "a.txt", "a.CSV"}) {
    const std::vector<Padded> back = read<Padded>(PaddedToken, name, scratch.read(name));
    ASSERT_EQ(back.size(), 1);
    EXPECT_EQ(back[0].tag, -3);
    EXPECT_THAT(back[0].weights, ElementsAre(0.5, 1e100));
  }
}

TEST_F(Ports, FloatsSurviveEveryFormat) {
  RandomStream random(1, 1);
  std::vector<float> values{0.0F, -0.0F, INFINITY, -INFINITY, 1e-45F};
  while (values.size() < 20'000)
    values.push_back(std::ldexp(float(random.next() - 0.5), int(random.nextBits() % 270) - 145));
  for (const char *name : {"a.bin", "a.txt", "a.csv", "a.xml"})
    EXPECT_EQ(bytesOf(read<float>(Float, name, write(Float, name, values))), bytesOf(values));
}

TEST_F(Ports, LargeFileIsReadInOrderByManyThreads) {
  std::vector<int32_t> values(1'000'003);
  for (size_t index = 0; index < values.size(); ++index)
    values[index] = int32_t(index);
  EXPECT_TRUE(read<int32_t>(Int, "a.bin", bytesOf(values)) == values);
}

TEST_F(Ports, TextIsReadAsPeopleSaveIt) {
  for (const char *text : {"1.5,2\n3,4\n", "1.5,2\r\n3,4", "1.5,2\r3,4\r", "\uFEFF1.5,2\n3,4\n",
                           "1.5;2\n3;4\n", "1.5\t2\n3\t4\n", "\"1.5\",\"2\"\n\" 3\",\"4\"\n",
                           "1.5 , +2,,\n\n,\n3,4e0\n", "1.5,2,3,4", "re,im\n1.5,2\n3,4\n",
                           "Run 7, May\n\nre (V),im (V)\n1.5,2\n3,4\n", "# x\n1.5,2 # y\n3,4\n"})
    EXPECT_THAT(read<float>(Pair, "a.csv", text), ElementsAre(1.5, 2, 3, 4)) << text;
  EXPECT_THAT(read<int32_t>(Int, "a.txt", "010 3.0 1e+02 0xFFFFFFFF"), ElementsAre(10, 3, 100, -1));
  EXPECT_THAT(read<float>(Float, "a.txt", "1e-60"), ElementsAre(0));
  EXPECT_THAT(read<int32_t>(Int, "a.xml", "<?xml version='1.0'?><!-- a > 1 --><s><int>5</int></s>"),
              ElementsAre(5));
}

TEST_F(Ports, TextThatCouldMeanTwoThingsIsRefused) {
  EXPECT_THAT(refusal(Float, "a.txt", "1\n2,5\n"), HasSubstr("line 2: this may be two numbers"));
  EXPECT_THAT(refusal(Pair, "a.csv", "1,5;2,5\n"), HasSubstr("the separators differ"));
  EXPECT_THAT(refusal(Pair, "a.csv", "1,,2\n"), HasSubstr("a cell is empty"));
  EXPECT_THAT(refusal(Pair, "a.csv", "0,1,2\n1,3,4\n"), HasSubstr("has 3 numbers"));
  EXPECT_THAT(refusal(Float, "a.csv", "time,volts\n0.1,2\n"), HasSubstr("heading has 2 columns"));
  EXPECT_THAT(refusal(Float, "a.csv", ",volts\n0,2.5\n"), HasSubstr("heading has 2 columns"));
  EXPECT_THAT(refusal(Float, "a.csv", "NA\n2\n"), HasSubstr("'NA' is not a number"));
  EXPECT_THAT(refusal(Float, "a.csv", "a,1\nb,2\n"), HasSubstr("mixes text and numbers"));
  EXPECT_THAT(refusal(Float, "a.csv", "volts\nabout 1\n2\n"), HasSubstr("below the heading"));
  EXPECT_THAT(refusal(Float, "a.csv", "#DIV/0!\n2\n"), HasSubstr("'#DIV/0!' is not a number"));
  EXPECT_THAT(refusal(Float, "a.csv", "1\n\"\"\n2\n"), HasSubstr("a cell is empty"));
}

TEST_F(Ports, FirstRowIsNeverDroppedUnseen) {
  for (const std::string gap : {"None", "missing", "<NA>", "?", "-", "--", ".", "1.2.3", "12V"})
    EXPECT_THAT(refusal(Float, "a.csv", gap + "\n2\n"), HasSubstr("' is not a number")) << gap;
  EXPECT_THAT(refusal(Float, "a.txt", "volts\n2\n"), HasSubstr("'volts' is not a number"));
  EXPECT_THAT(refusal(Pair, "a.csv", "gap\t1\n2\t3\n"), HasSubstr("mixes text and numbers"));
  EXPECT_THAT(refusal(Float, "a.csv", "time\tvolts\n0\t2\n"), HasSubstr("heading has 2 columns"));
  EXPECT_THAT(read<float>(Pair, "a.csv", "re (V)\tim (V)\n1\t2\n"), ElementsAre(1, 2));

  testing::internal::CaptureStderr();
  EXPECT_THAT(read<float>(Float, "a.csv", "O.5\n2\n"), ElementsAre(2));
  EXPECT_THAT(testing::internal::GetCapturedStderr(),
              HasSubstr("line 1 is skipped as a heading, from 'O.5'"));
}

TEST_F(Ports, BadInputIsNamed) {
  EXPECT_THAT(refusal(Int, "a.txt", "1\r\n2.5"),
              HasSubstr("line 2: '2.5' is not a number of type int"));
  EXPECT_THAT(refusal(Int, "a.txt", "2147483648"), HasSubstr("not a number of type int"));
  EXPECT_THAT(refusal(Float, "a.txt", "1e39"), HasSubstr("not a number of type float"));
  EXPECT_THAT(refusal(Pair, "a.txt", "1 2 3"), HasSubstr("ends inside a token"));
  EXPECT_THAT(refusal(Int, "a.bin", "12345"), HasSubstr("after 1 of its 4 bytes"));
  EXPECT_THAT(refusal(Int, "a.txt",
                      {"\xFF\xFE"
                       "1\0",
                       4}),
              HasSubstr("save it as UTF-8"));
  EXPECT_THAT(refusal(Int, "a.wave", "1"), HasSubstr("2: cannot tell the format"));
}

TEST_F(Ports, OldOutputStaysUntilTheRunSucceeds) {
  const Port ports[] = {{"out", false, Int}};
  const int32_t token = 5;
  {
    const PortFiles files(ports, {.outputs = {scratch.write("a.txt", "old")}});
    files.writer(0)->write(reinterpret_cast<const std::byte *>(&token), 1);
  }
  EXPECT_EQ(scratch.read("a.txt"), "old");
  EXPECT_EQ(scratch.read("a.txt.partial"), "5\n");
  EXPECT_EQ(write(Int, "a.txt", std::vector{6}), "6\n");
  EXPECT_FALSE(scratch.has("a.txt.partial"));
}

TEST_F(Ports, RunDoesNotPublishAnotherRunsOutput) {
  const Port ports[] = {{"out", false, Int}};
  const Options options{.outputs = {scratch.write("a.txt", "old")}};
  PortFiles first(ports, options);
  const PortFiles second(ports, options);
  EXPECT_THAT(failureOf([&] { first.commit(); }), HasSubstr("give each run its own output"));
  EXPECT_EQ(scratch.read("a.txt"), "old");
}

TEST_F(Ports, FilesDoNotDestroyOneAnother) {
  const Port ports[] = {{"in", true, Int}, {"out", false, Int}};
  const std::string in = scratch.write("a.bin.partial", "1234"), out = scratch.path("b.bin");
  auto bind = [&](const std::string &output, const std::string &trace) {
    Options options{.inputs = {in}, .outputs = {output}};
    options.inputFormat = options.outputFormat = "bin";
    options.trace = trace;
    return failureOf([&] { PortFiles(ports, options); });
  };
  EXPECT_THAT(bind(scratch.path("a.bin"), ""), HasSubstr("which is an input"));
  EXPECT_THAT(bind(out, scratch.path("./a.bin.partial")), HasSubstr("would replace the input"));
  EXPECT_THAT(bind(out, out), HasSubstr("give each its own file"));
  EXPECT_THAT(bind("-", "/dev/stdout"), HasSubstr("give each its own file"));
  EXPECT_EQ(bind(in, out), "no failure");
  EXPECT_EQ(scratch.read("a.bin.partial"), "1234");
}

TEST_F(Ports, OutputKeepsItsLinkAndItsPermissions) {
  fs::permissions(scratch.write("real.txt", "old"), fs::perms(0600));
  fs::create_symlink("real.txt", scratch.path("link.txt"));
  write(Int, "link.txt", std::vector{6});
  EXPECT_EQ(scratch.read("real.txt"), "6\n");
  EXPECT_EQ(fs::status(scratch.path("real.txt")).permissions(), fs::perms(0600));
}

TEST_F(Ports, WrongBindingsSayWhatToGive) {
  const Port ports[] = {{"left", false, Int}, {"right", false, Int}};
  auto bind = [&](std::vector<std::string> outputs) {
    return failureOf([&] { PortFiles(ports, {.outputs = std::move(outputs)}); });
  };
  const std::string file = scratch.path("a.bin");
  EXPECT_THAT(bind({file}), HasSubstr("2: say which port"));
  EXPECT_THAT(bind({"left=" + file}), HasSubstr("give --out right=FILE"));
  EXPECT_THAT(bind({"lift=" + file}), HasSubstr("the ports are left, right"));
  EXPECT_THAT(bind({"left=" + file, "right=" + file}), HasSubstr("give each its own file"));
  EXPECT_FALSE(scratch.has("a.bin.partial"));
  EXPECT_EQ(bind({"left=/dev/null", "right=/dev/null"}), "no failure");

  const Port reader[] = {{"s", true, Int, "no such file.txt", "txt"}};
  EXPECT_THAT(failureOf([&] { PortFiles(reader, {}); }),
              HasSubstr("1: cannot open 'no such file.txt'"));
}

TEST(Options, CountsAreDecimalAndChecked) {
  EXPECT_EQ(parse({"-i", "010"}).iterations, 10);
  EXPECT_EQ(parse({"--iterations=inf"}).iterations, Forever);
  EXPECT_THAT(parse({"--in", "-", "--in", "b=x,y.bin"}).inputs, ElementsAre("-", "b=x,y.bin"));
  for (const char *flag : {"-i-1", "-i99999999999999999999", "--expansion=0", "--threads=0",
                           "--device=fast", "--bench=disk", "--in-format=wav", "--what", "stray"})
    EXPECT_THAT(failureOf([&] { parse({flag}); }), testing::StartsWith("2: ")) << flag;
}

TEST(Options, SetWritesExternVariables) {
  float gains[2] = {};
  const Extern externs[] = {{"gains", gains, Pair}};
  assignExterns(externs, parse({"--set", "gains=0.5,-2"}));
  EXPECT_THAT(gains, ElementsAre(0.5, -2));
  auto assign = [&](const char *text) {
    return failureOf([&] { assignExterns(externs, parse({"--set", text})); });
  };
  EXPECT_THAT(assign("gains=1"), HasSubstr("needs 2 numbers"));
  EXPECT_THAT(assign("gains=1,x"), HasSubstr("of type float"));
  EXPECT_THAT(assign("gain=1"), HasSubstr("it has gains"));
}

TEST(Format, RealsPrintAsPrintfDoes) {
  std::vector<double> numbers{0.0, -0.0, -1e-300, 0.9999995, 1e22, -1.7e308, HUGE_VAL};
  RandomStream random(2, 2);
  for (int count = 0; count < 100'000; ++count) {
    numbers.push_back(std::ldexp(random.next() - 0.5, count % 150 - 90));
    numbers.push_back(count / 128.0); // Every other one is a tie.
  }
  for (const double number : numbers) {
    char expected[400];
    std::snprintf(expected, sizeof expected, "%f", number);
    std::string text;
    appendReal(text, number);
    ASSERT_EQ(text, expected);
  }
}

} // namespace
} // namespace costream::runtime
