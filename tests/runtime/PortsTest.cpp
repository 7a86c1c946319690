#include "tests/runtime/Ports.h"
#include "runtime/Format.h"
#include "runtime/Random.h"
#include "runtime/Workers.h"

#include <gmock/gmock.h>

#include <cstring>

namespace costream::runtime {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

Options parse(std::vector<const char *> arguments) {
  arguments.insert(arguments.begin(), "test");
  return parseOptions(int(arguments.size()), arguments.data()).value();
}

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

TEST_F(Ports, WrongFilesAreNamed) {
  EXPECT_THAT(refusal(Int, "a.bin", "12345"), HasSubstr("after 1 of its 4 bytes"));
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
  EXPECT_THAT(bind(out, scratch.path("./a.bin.partial")), HasSubstr("is also an input"));
  EXPECT_THAT(bind(out, out), HasSubstr("give each its own file"));
  EXPECT_THAT(bind("-", "/dev/stdout"), HasSubstr("give each its own file"));
  EXPECT_THAT(bind(in, ""), HasSubstr("is also an input"));
  fs::create_symlink(in, scratch.path("soft.bin"));
  fs::create_hard_link(in, scratch.path("hard.bin"));
  for (const char *link : {"soft.bin", "hard.bin"})
    EXPECT_THAT(bind(scratch.path(link), ""), HasSubstr("is also an input"));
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

TEST(Workers, DoEachPieceOnceAndPassOnAFailure) {
  Workers workers;
  std::vector<int> visits(1000);
  const Workers::Job visit = [&](int64_t begin, int64_t end) {
    std::for_each(visits.begin() + begin, visits.begin() + end, [](int &count) { ++count; });
  };
  for (int round = 1; round <= 2000; ++round)
    workers.share(1000, round % 700 + 1, visit);
  EXPECT_THAT(visits, testing::Each(2000));
  EXPECT_EQ(failureOf([&] { workers.share(9, 1, [](int64_t, int64_t) { throw Error("no"); }); }),
            "1: no");
  EXPECT_EQ(failureOf([&] { workers.share(1000, 1, visit); }), "no failure");
}

TEST(Options, CountsAreDecimalAndChecked) {
  EXPECT_EQ(parse({"-i", "010"}).iterations, 10);
  EXPECT_EQ(parse({"--iterations=inf"}).iterations, Forever);
  EXPECT_EQ(parse({"--latency=20"}).latency.count(), 20'000);
  EXPECT_EQ(parse({"--latency=0.5s"}).latency.count(), 500'000);
  EXPECT_EQ(parse({"--in-rate=2.4M"}).inputRate, 2.4e6);
  EXPECT_THAT(parse({"--in", "-", "--in", "b=x,y.bin"}).inputs, ElementsAre("-", "b=x,y.bin"));
  for (const char *flag : {"-i-1", "-i99999999999999999999", "--expansion=0", "--threads=0",
                           "--device=fast", "--bench=disk", "--in-format=mp3", "--latency=soon",
                           "--latency=-1", "--out-rate=0", "--decimal=dot", "--what", "stray"})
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
