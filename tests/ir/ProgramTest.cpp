// Rates, certain faults and the interpreter, on whole programs.

#include "frontend/Frontend.h"
#include "ir/CertainFaults.h"
#include "ir/Diagnostics.h"

#include <gmock/gmock.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/raw_ostream.h>

#include <climits>
#include <cstring>
#include <map>

namespace costream {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

class Program {
public:
  explicit Program(const std::string &source) {
    llvm::SmallString<64> path;
    int descriptor = -1;
    EXPECT_FALSE(llvm::sys::fs::createTemporaryFile("test", "cos", descriptor, path));
    llvm::FileRemover remover(path);
    llvm::raw_fd_ostream(descriptor, true) << source;
    std::optional<StreamGraph> built = buildGraph(std::string(path), {}, diags_);
    if (!built)
      throw std::runtime_error(messages);
    graph = std::move(*built);
    rates = balanceRates(graph, diags_);
  }

  std::string certainFaults() {
    checkCertainFaults(graph, diags_);
    return messages;
  }

  /// Input port P gives the ints 1 to `lengths[P]`. Gives the prints, with "|" for each line end.
  std::string run(const std::map<std::string, int> &lengths,
                  std::optional<int64_t> iterations = {}) {
    std::string printed;
    std::map<NodeId, int> given;
    Environment environment{.iterations = iterations};
    environment.print = [&](std::string_view text) { printed += text; };
    environment.mayBeEndless = [](NodeId) { return true; };
    environment.read = [&](NodeId node, std::byte *tokens, int64_t count) {
      int &last = given[node];
      count = std::min<int64_t>(count, lengths.at(graph.nodes[node].name) - last);
      for (int64_t i = 0; i < count; ++i)
        std::memcpy(tokens + i * sizeof last, &++last, sizeof last);
      tokensRead += count;
      return count;
    };
    if (std::optional<NodeFault> fault = interpret(graph, rates.value(), environment))
      printed += fault->fault.message;
    std::replace(printed.begin(), printed.end(), '\n', '|');
    return printed;
  }

  int64_t tokensRead = 0;
  std::string messages;
  StreamGraph graph;
  std::optional<Rates> rates;

private:
  llvm::raw_string_ostream out_{messages};
  Diagnostics diags_{out_};
};

/// `body` is that of a `Main` with the input `In`. It may use `Block` and `Show`.
std::string filter(const std::string &body) {
  return R"(
    composite Block(input stream<int x> I, output stream<int x> O) {
      param int peek, int pop, int push;
      O = Block(I) {
        work { for (int i = 0; i < push; i++) O[i].x = I[peek - 1].x; }
        window { I sliding(peek, pop); O tumbling(push); }
      };
    }
    composite Show(input stream<int x> I) { Show(I) { work { println(I[0].x); } }; }
    composite Main(input stream<int x> In) {
      stream<int x> A, B, C, D;
  )" + body +
         "}";
}

TEST(Rates, AreTheFewestFiringsThatBalance) {
  Program program(filter("A = Block(In)(5, 2, 3); B = Block(A)(6, 2, 1); Show(B)();"));
  ASSERT_TRUE(program.rates);
  EXPECT_THAT(program.rates->repetitions, ElementsAre(4, 2, 3, 3));
  // Two firings leave 4 tokens on A, and take 4 of the 7 that leave 3 on In.
  EXPECT_THAT(program.rates->startup, ElementsAre(7, 2, 0, 0));
}

TEST(Rates, AnImbalanceShowsBothPaths) {
  Program program(filter(R"(
    A = splitjoin(In) { split duplicate(); add Block(2, 2, 1); add Block(1, 1, 3); join roundrobin(1, 2); };
    Show(A)();)"));
  EXPECT_FALSE(program.rates);
  EXPECT_THAT(program.messages,
              AllOf(HasSubstr("fire 1/2 times"), HasSubstr("[pop 2] Block [push 1] -> [pop 1]"),
                    HasSubstr("fire 3/2 times"), HasSubstr("[pop 1] Block [push 3] -> [pop 2]"),
                    HasSubstr("in the ratio 1:6")));
}

TEST(Rates, AnOverflowIsAnError) {
  Program program(filter(R"(
    A = pipeline(In) { for (int i = 0; i < 7; i++) add Block(1000, 1000, 1); };
    Show(A)();)"));
  EXPECT_FALSE(program.rates);
  EXPECT_THAT(program.messages, HasSubstr("overflow"));
}

TEST(Interpreter, DoesEveryFiringThatTheTokensAllow) {
  Program program(filter("A = Block(In)(3, 2, 3); B = Block(A)(2, 2, 1); Show(B)();"));
  EXPECT_EQ(program.run({{"In", 2}}), "");
  EXPECT_EQ(program.run({{"In", 4}}), "3|");
  EXPECT_EQ(program.run({{"In", 7}}), "3|5|5|7|");
  EXPECT_EQ(program.run({{"In", 100}}, 1), "3|5|5|");
}

TEST(Interpreter, EachOperatorTakesItsWholeTurn) {
  Program program(filter(R"(
    A = First(In) { init { print("<"); } work { print("a"); } };
    Second(A) { init { print(">"); } work { print("B"); } window { A sliding(3, 2); } };)"));
  EXPECT_EQ(program.run({{"In", 6}}), "<>aaaBaaBa");
}

TEST(Interpreter, ASourceFiresAsOftenAsTheOthersNeed) {
  Program program(filter(R"(
    A = Source() { work { print("s"); } };
    B = Mix(In, A) { work { print("m"); } };
    Sink(B) { work { print("!"); } window { B tumbling(3); } };)"));
  EXPECT_EQ(program.run({{"In", 5}}), "sssmmm!ssmm");
}

TEST(Interpreter, OneInputGoesOnAfterAnotherEnds) {
  Program program(R"(composite Main(input stream<int x> P, stream<int x> Q) {
    Both(P, Q) { work { print("b"); } };
    Only(Q) { work { print(Q[0].x); } };
  })");
  EXPECT_EQ(program.run({{"P", 2}, {"Q", 4}}), "b1b234");
}

TEST(Interpreter, AnEndlessInputEndsWithItsReaders) {
  Program program(R"(composite Main(input stream<int x> P, stream<int x> Q) {
    Both(P, Q) { work { print(Q[0].x); } };
  })");
  EXPECT_EQ(program.run({{"P", 2}, {"Q", INT_MAX}}), "12");
  EXPECT_EQ(program.tokensRead, 2 + 3);
}

TEST(Interpreter, AnIterationMayBeFarLongerThanTheInput) {
  Program program(filter(R"(
    A = Block(In)(997, 997, 997); B = Block(A)(991, 991, 991);
    C = Block(B)(983, 983, 983);  D = Block(C)(977, 977, 1);
    Show(D)();)"));
  EXPECT_GT(program.rates.value().repetitions.front(), 900'000'000'000);
  EXPECT_EQ(program.run({{"In", 3000}}), "997|1994|2991|");
}

TEST(Interpreter, SlicesKeepTheOrderOfPrints) {
  Program program(R"(composite Main() {
    stream<int x> A, B;
    A = Source() { work { print("a"); } window { A tumbling(1000000); } };
    B = Middle(A) { work { print("b"); } window { A tumbling(1000000); } };
    Sink(B) { work { print("c"); } window { B tumbling(16); } };
  })");
  EXPECT_EQ(program.run({}), std::string(16, 'a') + std::string(16, 'b') + "c");
}

TEST(Interpreter, AFaultComesAfterTheEarlierOutput) {
  Program program(filter("Divide(In) { work { println(6 / (3 - In[0].x)); } };"));
  EXPECT_EQ(program.run({{"In", 5}}), "3|6|integer division by zero");
}

std::string certainFaultsOf(const std::string &work) {
  return Program("int at(int i) { int a[2]; return a[i]; }" +
                 filter("Test(In) { int t[4]; int n; init { n = 4; } work { int x = In[0].x; " +
                        work + " } };"))
      .certainFaults();
}

TEST(CertainFaults, AreFoundAmongCodeThatReadsInput) {
  for (const char *work :
       {"t[n] = x;", "for (int i = 0; i <= n; i++) t[i] += x;", "if (x) x++; println(x, t[n]);",
        "if (x > t[n]) x = 0;", "while (x > 0) x--; x /= t[0];", "x += at(n);", "x = In[n].x;"})
    EXPECT_THAT(certainFaultsOf(work), HasSubstr("in the first firing of 'Test'")) << work;
}

TEST(CertainFaults, AreNotThoseThatSomeInputAvoids) {
  for (const char *work :
       {"x = 1 / x;", "t[x - 1] = 0;", "if (x == 0) t[n] = 0;", "x = x ? 0 : t[n];",
        "if (x) n = 0; t[n] = 0;", "t[x] = 1; x = 1 / t[1];",
        "for (int i = 0; i <= n; i++) { t[i] = 0; if (x) break; }",
        "for (int i = 0; i < 2; i++) { t[4 - n] = 0; n = x; }", "int *p = &n; *p = x; t[n] = 0;",
        "x = at(x - 1);", "t[(int)(random() * 100)] = 0;"})
    EXPECT_EQ(certainFaultsOf(work), "") << work;
}

TEST(CertainFaults, AnEndlessFiringIsLeftAlone) { EXPECT_EQ(certainFaultsOf("while (n) {}"), ""); }

} // namespace
} // namespace costream
