#include "runtime/Error.h"
#include "tests/runtime/LibraryRun.h"
#include "tests/runtime/Scratch.h"
#include "tests/runtime/TestGraph.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <thread>

#include <sys/stat.h>

namespace costream::runtime {
namespace {

using Kind = Node::Kind;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

Tokens ramp(size_t count) {
  Tokens tokens(count);
  std::iota(tokens.begin(), tokens.end(), 0);
  return tokens;
}

/// Input, operator, output, one token at a time.
TestGraph filter(const TestOperator &op, int64_t extraPeek = 0) {
  TestGraph graph;
  const int in = graph.add(Kind::Input), middle = graph.add(op), out = graph.add(Kind::Output);
  graph.connect(in, middle, 1, extraPeek);
  graph.connect(middle, out);
  return graph;
}

/// The tests of `Sides` run with their operator on the host, and in a kernel.
class Sides : public testing::TestWithParam<int64_t> {};
INSTANTIATE_TEST_SUITE_P(Executor, Sides, testing::Values(0, 1));

TEST_P(Sides, FiniteInputGivesEveryFiringThatItsTokensAllow) {
  const TestGraph graph = filter({.firingsPerTile = 5 * GetParam()}, 1);
  EXPECT_THAT(graph.run({{1, 2, 3, 4}}).outputs, ElementsAre(Tokens{5, 8, 11}));
  EXPECT_THAT(graph.run({{1, 2, 3, 4}}, {"-i", "2"}).outputs, ElementsAre(Tokens{5, 8}));
  EXPECT_THAT(graph.run({{1, 2, 3, 4}}, {"-i", "0"}).outputs, ElementsAre(Tokens{}));
  EXPECT_THAT(graph.run({{1}}).outputs, ElementsAre(Tokens{}));
  EXPECT_THAT(graph.run({Tokens{}}).outputs, ElementsAre(Tokens{}));
}

TEST_P(Sides, FaultNamesItsSiteAndLeavesTheOutputBeforeIt) {
  const TestGraph graph = filter({.firingsPerTile = GetParam(), .faultsOn = 40});
  for (const char *flag : {"--expansion=1", "--expansion=7", "--expansion=1000"}) {
    const Outcome outcome = graph.run({ramp(100)}, {flag});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_THAT(outcome.messages, StartsWith("test.cos:1: error: bad value\nnote: "));
    EXPECT_THAT(outcome.outputs, ElementsAre(ramp(40)));
  }
  EXPECT_EQ(graph.run({ramp(40)}).status, 0);
}

TEST_P(Sides, InputFromAPipeComesOutBeforeThePipeCloses) {
  const Scratch scratch;
  const std::string in = scratch.path("in"), out = scratch.path("out");
  ASSERT_EQ(mkfifo(in.c_str(), 0600), 0);
  ASSERT_EQ(mkfifo(out.c_str(), 0600), 0);
  std::vector<std::string> answers;
  std::jthread partner([&] {
    std::ofstream ask(in);
    std::ifstream listen(out);
    for (const char *line : {"1 2\n", "3\n", "4\n"}) {
      ask << line << std::flush;
      std::getline(listen, answers.emplace_back());
    }
  });
  const Outcome outcome =
      filter({.firingsPerTile = 5 * GetParam()}, 1)
          .run({}, {"--out=" + out, "--in=" + in, "--in-format=txt", "--out-format=txt"});
  partner.join();
  EXPECT_EQ(outcome.messages, "");
  EXPECT_THAT(answers, ElementsAre("5", "8", "11"));
}

TEST(Executor, PrintsThatRunAheadWaitForAnEarlierFault) {
  // The wide window gives the printer ten tokens more than its iteration needs.
  TestGraph graph;
  const int source = graph.add({}), printer = graph.add({.prints = true}), wide = graph.add({}),
            failing = graph.add({.faultsOn = 572});
  graph.connect(source, printer);
  graph.connect(source, wide, 1, 10);
  graph.connect(wide, failing);
  for (const char *flag : {"--expansion=1", "--expansion=50"}) {
    const Outcome outcome = graph.run({}, {"-i50", flag});
    EXPECT_EQ(outcome.status, 1);
    EXPECT_EQ(outcome.prints, "1:0\n1:1\n1:2\n");
  }
}

TEST(Executor, SourcesFireAsOftenAsOthersNeed) {
  TestGraph graph;
  const int in = graph.add(Kind::Input, 6), source = graph.add({.repetitions = 3, .prints = true}),
            sum = graph.add({.repetitions = 6}), out = graph.add(Kind::Output, 6);
  graph.connect(in, sum);
  graph.connect(source, sum, 2);
  graph.connect(sum, out);
  for (const char *flag : {"--expansion=1", "--expansion=9"}) {
    const Outcome outcome = graph.run({Tokens(7, 10)}, {flag});
    EXPECT_THAT(outcome.outputs, ElementsAre(Tokens{10, 11, 11, 12, 12, 13, 13}));
    EXPECT_EQ(outcome.prints, "1:0\n1:1\n1:2\n1:3\n");
  }
}

TEST(Executor, PartWithNoInputRunsForTheIterationsThatTheInputCompletes) {
  TestGraph graph;
  const int in = graph.add(Kind::Input, 2), out = graph.add(Kind::Output, 2);
  graph.add({.prints = true});
  graph.connect(in, out);
  const Outcome outcome = graph.run({ramp(5)});
  EXPECT_THAT(outcome.outputs, ElementsAre(ramp(5)));
  EXPECT_EQ(outcome.prints, "2:0\n2:1\n");
}

TEST(Executor, ProgramWithNoInputRunsOneIterationInOrder) {
  TestGraph graph;
  const int source = graph.add({.repetitions = 2, .prints = true}),
            sink = graph.add({.prints = true});
  graph.connect(source, sink, 1, 1);
  EXPECT_EQ(graph.run({}).prints, "0:0\n0:1\n0:2\n1:8\n");
  EXPECT_EQ(graph.run({}, {"-i2", "--threads=2"}).prints, "0:0\n0:1\n0:2\n1:8\n0:3\n0:4\n1:20\n");
}

TEST(Executor, EndlessInputStopsWhenNothingReadsIt) {
  TestGraph graph;
  const int in = graph.add(Kind::Input), zeros = graph.add(Kind::Input), sum = graph.add({}),
            out = graph.add(Kind::Output);
  graph.connect(in, sum);
  graph.connect(zeros, sum);
  graph.connect(sum, out);
  EXPECT_THAT(graph.run({ramp(9)}, {"--in=p1=/dev/zero"}).outputs, ElementsAre(ramp(9)));
}

TEST(Executor, RoutersDealAndCollectByTheirWeights) {
  TestGraph graph;
  const int in = graph.add(Kind::Input, 3), split = graph.add(Kind::Split),
            copy = graph.add(Kind::Duplicate), join = graph.add(Kind::Join),
            out = graph.add(Kind::Output, 4);
  graph.connect(in, split);
  graph.connect(split, copy);
  graph.connect(copy, join);
  graph.connect(split, join, 2);
  graph.connect(copy, join);
  graph.connect(join, out, 4);
  EXPECT_THAT(graph.run({ramp(8)}).outputs, ElementsAre(Tokens{0, 1, 2, 0, 3, 4, 5, 3}));
  EXPECT_EQ(graph.run({ramp(30000)}).outputs, graph.expected({ramp(30000)}).outputs);
}

TEST(Executor, IterationTooLargeForMemoryRunsInPieces) {
  constexpr int64_t Huge = 1'000'000'000'000;
  TestGraph graph;
  const int in = graph.add(Kind::Input, Huge), host = graph.add({.repetitions = Huge / 1000}),
            kernel = graph.add({.repetitions = Huge / 100, .firingsPerTile = 3}),
            out = graph.add(Kind::Output, Huge / 100);
  graph.connect(in, host);
  graph.connect(host, kernel, 10, 2);
  graph.connect(kernel, out);
  const Tokens input = ramp(2'500'007);
  const Outcome expected = graph.expected({input}, 1);
  EXPECT_EQ(graph.run({input}).outputs, expected.outputs);
  EXPECT_EQ(graph.run({input}, {"--expansion=5"}).outputs, expected.outputs);
}

TEST(Executor, BenchPrintsOneJsonObject) {
  for (const char *mode : {"--bench=resident", "--bench=host"}) {
    const Outcome outcome = filter({.firingsPerTile = 5}, 1).run({}, {mode, "--expansion=100000"});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.prints,
                testing::MatchesRegex(R"(\{"device": ".*"input_tokens_per_second": )"
                                      R"([1-9].*"expansion": 100000,.*\})"
                                      "\n"));
  }
}

TEST(Executor, TraceShowsEveryStage) {
  const Scratch scratch;
  filter({.firingsPerTile = 5}, 1).run({ramp(50)}, {"--trace=" + scratch.path("trace.json")});
  for (const char *span : {"read", "upload from n0", "n1", "download to n2", "write"})
    EXPECT_THAT(scratch.read("trace.json"), HasSubstr(concat(R"("name":")", span, R"(","ts":)")));
}

TEST(Executor, MissingDeviceIsAnError) {
  const Outcome outcome = filter({.firingsPerTile = 5}, 1).run({ramp(5)}, {"--device=99"});
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.messages, HasSubstr("`costreamc devices` lists them"));
}

/// A graph of any shape, with inputs of unequal length or else with sources.
class RandomCase {
public:
  RandomCase(unsigned seed, int devices) : random_(seed), hasSeveralDevices_(devices > 1) {
    const bool hasInputs = between(0, 3) > 0;
    for (int64_t count = between(1, 2); count > 0; --count) {
      const int64_t repetitions = between(1, 4);
      if (hasInputs) {
        const int port = graph_.add(Kind::Input, 12);
        graph_.connect(port, addOperator({.repetitions = repetitions}), 1, between(0, 3));
        inputs_.emplace_back();
      } else {
        addOperator({.repetitions = repetitions, .prints = true});
      }
    }
    for (int64_t count = between(2, 5); count > 0; --count)
      addInnerOperator(devices > 0);
    for (int64_t count = between(1, 2); count > 0; --count) {
      const auto [from, repetitions] = operators_[operators_.size() - count];
      graph_.connect(from, graph_.add(Kind::Output, repetitions * 2), 2);
    }
    graph_.overlap = between(0, 7) > 0;
  }

  /// Draws new input and flags, and compares.
  void check() {
    for (Tokens &input : inputs_) {
      input.resize(between(0, 3) > 0 ? between(0, 600) : between(0, 30));
      for (uint32_t &token : input)
        token = between(0, 9);
    }
    std::vector<std::string> flags{concat("--threads=", between(1, 3))};
    const int64_t iterations = inputs_.empty() || between(0, 3) == 0 ? between(0, 40) : 1000;
    if (iterations < 1000)
      flags.push_back(concat("-i", iterations));
    if (between(0, 3) > 0)
      flags.push_back(concat("--expansion=", between(1, 7)));
    if (hasSeveralDevices_) {
      flags.push_back(concat("--device=", Three));
      flags.push_back(between(0, 2) == 0
                          ? "--divide=graph"
                          : concat("--divide=2,", between(1, 9), ",", between(1, 3)));
    }
    SCOPED_TRACE(testing::PrintToString(flags));

    const Outcome expected = graph_.expected(inputs_, iterations);
    Outcome outcome = graph_.run(inputs_, flags);
    ASSERT_EQ(outcome.status, expected.status) << outcome.messages;
    EXPECT_THAT(outcome.messages, StartsWith(expected.messages));
    EXPECT_EQ(outcome.prints, expected.prints);
    for (size_t port = 0; port < expected.outputs.size(); ++port) {
      Tokens wanted = expected.outputs[port];
      if (expected.status != 0) // A failed run leaves some start of each output.
        wanted.resize(std::min(wanted.size(), outcome.outputs[port].size()));
      EXPECT_EQ(outcome.outputs[port], wanted);
    }
    if (iterations == 1000)
      checkAsLibrary(expected);
  }

private:
  static constexpr const char *Three = "cpu,cpu,cpu";

  void checkAsLibrary(const Outcome &expected) {
    const Outcome outcome = graph_.withPlan([&](const Plan &plan) {
      const bool withQueue = between(0, plan.kernels.size() > 0 ? 1 : 20) == 0;
      return runAsLibrary(plan, inputs_, random_, withQueue, hasSeveralDevices_ ? Three : nullptr);
    });
    ASSERT_EQ(outcome.status, expected.status);
    if (expected.status != 0) // With the ports out of step, another fault may come first.
      return;
    EXPECT_EQ(outcome.outputs, expected.outputs);
    EXPECT_EQ(outcome.prints, expected.prints);
  }

  int64_t between(int64_t least, int64_t most) {
    return least + int64_t(random_() % (most - least + 1));
  }

  int addOperator(const TestOperator &op) {
    operators_.emplace_back(graph_.add(op), op.repetitions);
    lastIsOnHost_ = op.firingsPerTile == 0;
    return operators_.back().first;
  }

  void addInnerOperator(bool usesDevice) {
    TestOperator op{.repetitions = between(1, 4)};
    if (between(0, 3) == 0)
      op.faultsOn = between(10, 400);
    if (usesDevice && between(0, 2) > 0) {
      op.firingsPerTile = op.faultsOn ? 1 : between(1, 20);
      op.looksBack = between(0, 1) * between(1, 70);
    } else {
      op.prints = between(0, 1);
      op.inLockstep = lastIsOnHost_ && between(0, 2) == 0;
    }
    const int64_t earlier = std::ssize(operators_);
    const int node = addOperator(op);
    for (int64_t count = between(1, 2); count > 0; --count) {
      const auto [from, repetitions] = operators_[between(0, earlier - 1)];
      const int64_t push = op.repetitions / std::gcd(op.repetitions, repetitions);
      graph_.connect(from, node, push, between(0, 1) * between(0, 40));
    }
  }

  std::mt19937 random_;
  bool hasSeveralDevices_;
  TestGraph graph_;
  std::vector<Tokens> inputs_;
  std::vector<std::pair<int, int64_t>> operators_; ///< Each with its repetitions.
  bool lastIsOnHost_ = false;
};

void checkRandomGraphs(unsigned graphs, int runsOfEach, int devices) {
  for (unsigned seed = 0; seed < graphs && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE(concat("seed ", seed));
    RandomCase sample(seed, devices);
    for (int run = 0; run < runsOfEach; ++run)
      sample.check();
  }
}

TEST(Executor, RandomHostGraphsAgreeWithTheReference) { checkRandomGraphs(500, 2, 0); }
TEST(Executor, RandomGraphsWithKernelsAgreeWithTheReference) { checkRandomGraphs(6, 15, 1); }
TEST(Executor, RandomGraphsOnSeveralDevicesAgreeWithTheReference) { checkRandomGraphs(5, 5, 3); }

} // namespace
} // namespace costream::runtime
