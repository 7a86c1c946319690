// Where nodes run, how threads share them, and the stages that follow.

#include "partition/Balance.h"
#include "partition/Lockstep.h"
#include "partition/Work.h"
#include "schedule/Schedule.h"
#include "tests/Source.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>

namespace costream {
namespace {

using testing::ElementsAre;

/// Operators A, B, C and so on in a row between two ports, each with the state `int s`.
std::string chain(const std::vector<std::string> &works, const std::string &globals = "") {
  std::string text = globals + "composite Main(input stream<int x> In, output stream<int x> Out) {";
  std::string adds;
  std::string parts;
  for (size_t index = 0; index < works.size(); ++index) {
    const char name = static_cast<char>('A' + index);
    adds += fmt::format("add {}();", name);
    parts +=
        fmt::format("composite {0}(input stream<int x> In, output stream<int x> Out) {{"
                    "Out = {0}(In) {{ int s; work {{ int x = In[0].x; {1}; Out[0].x = x; }} }}; }}",
                    name, works[index]);
  }
  return text + "Out = pipeline(In) {" + adds + "}; }" + parts;
}

const std::string serial = "x = s = s * s + x";
const std::string light = "x++";
const std::string heavy = "for (int i = 0; i < 20; i++) x = x * x + i";

/// 'D' or 'H' for each operator.
std::string sidesOf(const std::string &text) {
  const Source source(text);
  const Partition regions = partition(source.graph, source.rates, {});
  std::string sides;
  for (size_t node = 0; node < source.graph.nodes.size(); ++node)
    if (source.graph.nodes[node].op)
      sides += regions.regions[regions.regionOf[node]].kind == Region::Kind::Host ? 'H' : 'D';
  return sides;
}

TEST(Sides, LightWorkStaysOnlyBetweenHostOperators) {
  EXPECT_EQ(sidesOf(chain({light, serial, light, serial, heavy, serial, light})), "DHHHDHD");
}

TEST(Sides, KernelsHaveNoEffectsPointersOrHugeLocals) {
  for (const std::string work : {"print(x)", "x = random() * 9", "*(char *)&x = 1", "x = f(x)",
                                 "g = x", "int t[100000]; t[x] = 1"})
    EXPECT_EQ(sidesOf(chain({work}, "int g; int f(int n) { return n ? f(n - 1) : 0; }")), "H")
        << work;
  EXPECT_EQ(sidesOf(chain({"x += e"}, "extern int e;")), "D");
}

TEST(Fusion, OperatorsKeepTheirLoopsOnceTheKernelsAreLong) {
  // The serial operators make each filter a kernel of its own.
  const Source source(R"(
    composite Pair(input stream<int x> In, output stream<int x> Out) {
      param int n;
      stream<int x> S;
      S = Filter(In) {
        work { for (int i = 0; i < 200; i++) S[0].x += In[i].x * (i + n); }
        window { In sliding(200, 1); }
      };
      Out = Serial(S) { int s; work { Out[0].x = s = s * s + S[0].x; } };
    }
    composite Main(input stream<int x> In, output stream<int x> Out) {
      Out = pipeline(In) { for (int n = 0; n < 60; n++) add Pair(n); };
    })");
  const Partition regions = partition(source.graph, source.rates, {});
  auto kindOfFilter = [&](int n) { return regions.regions[regions.regionOf[1 + 2 * n]].kind; };
  EXPECT_EQ(kindOfFilter(0), Region::Kind::Tiled);
  EXPECT_EQ(kindOfFilter(59), Region::Kind::Looped);
}

TEST(Lockstep, HoldsTheNodesBetweenThoseThatShareAGlobal) {
  // Node 0 is the port.
  const Source source(chain({"g = x", heavy, "x = g", heavy, "h = x", "x = h"}, "int g, h;"));
  EXPECT_THAT(findLockstepSets(source.graph),
              testing::UnorderedElementsAre(ElementsAre(1, 2, 3), ElementsAre(5, 6)));
}

TEST(Lockstep, MergesSetsThatWouldWaitForEachOther) {
  const Source source(chain({"g = x", "h = x", "x = g", "x = h"}, "int g, h;"));
  EXPECT_THAT(findLockstepSets(source.graph), ElementsAre(ElementsAre(1, 2, 3, 4)));
}

TEST(Work, GrowsWithTheTripsOfLoops) {
  auto workOf = [](const std::string &loop) {
    return estimateWork(Source(chain({"int i, j;" + loop + " x = x * x + 1"})).op("A").work);
  };
  const double base = workOf("for (i = 0; i < 100; i++)");
  EXPECT_NEAR(workOf("for (i = 1000; i > 0; i -= 2)") / base, 5, 0.2);
  EXPECT_NEAR(workOf("for (i = 0; i < 30; i++) for (j = 0; j < 100; j++)") / base, 30, 1);
}

TEST(Work, CountsLoopsWhoseBoundsDependOnEachOther) {
  auto workOf = [](const std::string &bound) {
    const Source source(chain({"for (int i = 0; i < 2000; i++) for (int j = i; j < " + bound +
                               " && j < 2000; j++) x = x * x + 1"}));
    return estimateWork(source.graph, source.rates)[1];
  };
  EXPECT_LT(workOf("i + 2"), 1e5);
  EXPECT_GT(workOf("(In[0].x & 2047)"), 1e6);
}

TEST(Schedule, ATransferTakesAStageOfItsOwn) {
  const Source source(chain({heavy, serial, serial}));
  const Schedule result = schedule(source.graph, partition(source.graph, source.rates, {}));
  EXPECT_THAT(result.stages, ElementsAre(0, 2, 4, 5, 6));
  EXPECT_THAT(result.slots, testing::UnorderedElementsAre(3, 3, 2, 2));
}

WeightedGraph path(std::vector<double> weights) {
  WeightedGraph graph{std::move(weights)};
  for (int vertex = 1; vertex < std::ssize(graph.weights); ++vertex)
    graph.links.push_back({vertex - 1, vertex, 4});
  return graph;
}

double heaviestPart(const WeightedGraph &graph, int parts) {
  std::vector<double> loads(parts);
  const std::vector<int> partOf = balance(graph, std::vector<double>(parts, 1));
  for (size_t vertex = 0; vertex < partOf.size(); ++vertex)
    loads.at(partOf[vertex]) += graph.weights[vertex];
  return *std::max_element(loads.begin(), loads.end());
}

TEST(Balance, EightUnequalTasksFillTwoThreads) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<double> weights(8);
    for (double &weight : weights)
      weight = static_cast<double>(10 + random() % 90);
    const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
    EXPECT_GE(total / heaviestPart(path(weights), 2), 1.85) << testing::PrintToString(weights);
  }
}

TEST(Balance, CutsALongPathOnceForEachPart) {
  const std::vector<int> partOf = balance(path(std::vector<double>(400, 1)), {1, 1, 1, 1});
  EXPECT_EQ(std::inner_product(partOf.begin() + 1, partOf.end(), partOf.begin(), 0, std::plus(),
                               std::not_equal_to()),
            3);
}

TEST(Balance, PartsFollowTheirShares) {
  const WeightedGraph graph = path(std::vector<double>(60, 1));
  const std::vector<double> shares{4, 1, 1};
  const Quality quality = qualityOf(graph, shares, balance(graph, shares));
  EXPECT_NEAR(quality.loads[0], 40, 1);
  EXPECT_LE(quality.imbalance, 1.03);
  EXPECT_EQ(quality.cut, 8);
}

TEST(Balance, BaselinesIgnoreTheLinks) {
  const WeightedGraph graph = path({1, 5, 2, 2});
  EXPECT_THAT(balance(graph, {1, 1}, Partitioner::Greedy), ElementsAre(1, 0, 1, 1));
  EXPECT_THAT(balance(graph, {1, 1}, Partitioner::RoundRobin), ElementsAre(0, 1, 0, 1));
  const Quality quality = qualityOf(graph, {1, 1}, {0, 1, 0, 1});
  EXPECT_DOUBLE_EQ(quality.imbalance, 1.4);
  EXPECT_EQ(quality.cut, 12);
}

TEST(Parts, NoKernelSpansTwoOfThem) {
  const Source source(chain({heavy, heavy, heavy, heavy}));
  auto kernelsOf = [&](const Settings &settings) {
    std::vector<std::vector<NodeId>> kernels;
    for (const Region &region : partition(source.graph, source.rates, settings).regions)
      if (region.kind != Region::Kind::Host)
        kernels.push_back(region.nodes);
    return kernels;
  };
  EXPECT_THAT(kernelsOf({}), ElementsAre(ElementsAre(1, 2, 3, 4)));
  EXPECT_THAT(kernelsOf({.parts = 2}), ElementsAre(ElementsAre(1, 2), ElementsAre(3, 4)));
  EXPECT_EQ(kernelsOf({.parts = 2, .partitioner = Partitioner::RoundRobin}).size(), 4);
}

TEST(Balance, CopesQuietlyWithExtremeWeightsAndTinyGraphs) {
  testing::internal::CaptureStdout();
  for (int parts = 1; parts <= 12; ++parts) {
    EXPECT_EQ(heaviestPart(path({0, 0, 1e30, 0, 0, 0, 0, 0, 0}), parts), 1e30);
    EXPECT_EQ(heaviestPart(path({5}), parts), 5);
    EXPECT_EQ(heaviestPart({std::vector<double>(12, 1)}, parts), (12 + parts - 1) / parts);
  }
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "");
}

} // namespace
} // namespace costream
