// What the analyses and the state passes find in one operator.

#include "ir/Verifier.h"
#include "ir/Walk.h"
#include "tests/Source.h"
#include "transform/Effects.h"
#include "transform/FilledOutputs.h"
#include "transform/FoldInit.h"
#include "transform/LocaliseScratch.h"
#include "transform/Ranges.h"

#include <gmock/gmock.h>

namespace costream {
namespace {

using testing::ElementsAre;

/// The names of the variables that are still state after both passes.
std::vector<std::string> stateOf(const std::string &body) {
  Source source(Source::filter(body));
  source.graph = localiseScratch(foldInit(std::move(source.graph)));
  EXPECT_EQ(verify(source.graph), std::nullopt);
  std::vector<std::string> names;
  for (const VariableRef &variable : source.op().state)
    names.push_back(variable->name);
  return names;
}

TEST(FoldInit, TablesAreNotState) {
  EXPECT_THAT(stateOf("int t[4], n = 3, sum = 7; init { for (int i = 0; i < 4; i++) t[i] = i * n; }"
                      "work { sum += t[In[0].x & n]; Out[0].x = sum; }"),
              ElementsAre("sum"));
}

TEST(FoldInit, LeavesAnInitThatHasEffectsOrNeverEnds) {
  for (const std::string init : {"println(1);", "t = random() * 9;", "while (t >= 0) t = 1 - t;"})
    EXPECT_THAT(stateOf("int t; init {" + init + "} work { Out[0].x = t + In[0].x; }"),
                ElementsAre("t"))
        << init;
}

TEST(FoldInit, EqualTablesAreOneConstant) {
  Source source(R"(
    composite F(input stream<int x> In, output stream<int x> Out) {
      param int k;
      Out = F(In) { int t[2] = {4, 5}; work { Out[0].x = k * t[In[0].x & 1]; } };
    }
    composite Main(input stream<int x> In, output stream<int x> Out) {
      Out = pipeline(In) { add F(2); add F(3); };
    })");
  std::set<const Variable *> tables;
  for (const Node &node : foldInit(source.graph).nodes)
    if (node.op)
      forEachExpr(node.op->work, [&](const ExprRef &expr) {
        if (expr->variable && expr->variable->storage == Variable::Storage::Constant)
          tables.insert(expr->variable.get());
      });
  EXPECT_EQ(tables.size(), 1);
}

TEST(LocaliseScratch, AScalarMustBeWrittenOnEveryPath) {
  EXPECT_THAT(stateOf("int both = 5, one, inLoop, n; work { n = In[0].x;"
                      "if (n) { both = 1; one = 1; } else both = 2;"
                      "while (n > 0) inLoop = n--;"
                      "Out[0].x = both + one + inLoop; }"),
              ElementsAre("one", "inLoop"));
}

TEST(LocaliseScratch, AnArrayMustBeWrittenWhereverItIsRead) {
  EXPECT_THAT(stateOf("int all[4], most[4]; work { int i;"
                      "for (i = 0; i < 4; i++) all[i] = In[0].x;"
                      "for (i = 0; i < 3; i++) most[i] = most[i + 1] + 1;"
                      "for (i = 0; i < 4; i++) Out[0].x += all[i] + most[i]; }"),
              ElementsAre("most"));
}

TEST(LocaliseScratch, AJumpCanSkipAWrite) {
  EXPECT_THAT(stateOf("int step; work { for (int i = 0; i < In[0].x; i += step) {"
                      "if (i == 0) continue; step = 2; } }"),
              ElementsAre("step"));
}

TEST(LocaliseScratch, KeepsWhatAPointerCanReach) {
  EXPECT_THAT(stateOf("int t, *p; init { p = &t; } work { Out[0].x = *p; t = In[0].x; }"),
              ElementsAre("t", "p"));
}

TEST(Effects, FollowCalls) {
  const Source source(
      Source::filter("work { Out[0].x = outer(In[0].x); }",
                     "int g; int inner(int n) { g = n; return n ? inner(n - 1) : 0; }"
                     "int outer(int n) { print(n); return inner(n); }"));
  const Effects effects = effectsOf(source.op());
  EXPECT_TRUE(effects.prints && effects.recurses);
  EXPECT_FALSE(effects.drawsRandom || effects.callsHost || effects.usesPointers);
  ASSERT_EQ(effects.globals.size(), 1);
  EXPECT_TRUE(effects.written.contains(effects.globals[0]));
}

/// How many checks `statements` need, given `int t[8], i, j` and an unknown `n`.
int countChecks(const std::string &statements) {
  const Source source(Source::filter("work { int t[8], i, j, n = In[0].x;" + statements + "}"));
  const Ranges ranges(source.op().work);
  int checks = 0;
  forEachExpr(source.op().work, [&](const ExprRef &expr) { checks += ranges.mayFault(*expr); });
  return checks;
}

TEST(Ranges, ProveWhatIsSafe) {
  for (const char *statements : {
           "for (i = 0; i < 8; i++) t[i] = n;",
           "for (i = 7; i >= 0; i--) t[i] = n;",
           "for (i = 0; i < 2; i++) for (j = 0; j < 4; j++) t[4 * i + j] = n;",
           "for (i = 1; i < 8; i *= 2) t[i] = n / i;",
           "t[n & 7] = t[(unsigned)n % 8];",
           "if (n >= 0 && n < 8) t[n] = 1;",
           "if (n < 1 || n > 8) return; t[n - 1] = 9 / n;",
           "i = n > 0 ? 9 % n : 0;",
       })
    EXPECT_EQ(countChecks(statements), 0) << statements;
}

TEST(Ranges, KeepTheChecksThatCanFail) {
  for (const char *statements : {
           "for (i = 0; i <= 8; i++) t[i] = n;",
           "for (i = 0; i < 8; i++) { i += n & 1; t[i] = n; }",
           "for (i = 0; i < 8; i++) if (n) break; t[i] = n;",
           "for (i = 0; i < 8; i++) t[j++ * 2] = n;",
           "t[n % 8] = 1;",
           "t[abs(n) % 7] = 1;",             // abs(INT_MIN) is negative.
           "if (n > 0) t[(n + 1) % 7] = 1;", // INT_MAX + 1 is too.
           "if (n >= 0 || n < 8) t[n] = 1;",
           "if ((char)n == 1) t[n] = 1;",
           "int *p = &i; *p = n; t[i] = 1;",
           "if (n >= 0) i = 9 / n;",
       })
    EXPECT_EQ(countChecks(statements), 1) << statements;
}

bool fills(const std::string &statements) {
  const Source source(
      Source::filter("work { int i, n = In[0].x;" + statements + "} window { Out tumbling(4); }"));
  return fillsOutputs(source.op())[0];
}

TEST(FilledOutputs, NeedEveryTokenWrittenOnEveryPath) {
  EXPECT_TRUE(fills("for (i = 0; i < 4; i++) { while (n > 9) n /= 2; Out[3 - i].x = n; }"));
  EXPECT_TRUE(fills("for (i = 0; i < 4; i++) if (n) Out[i].x = 1; else Out[i].x = 2;"));
  for (const char *statements : {
           "for (i = 0; i < 3; i++) Out[i].x = n;",
           "for (i = 0; i < 4; i++) if (n) Out[i].x = 1;",
           "for (i = 0; i < 4; i++) Out[i].x += n;",
           "for (i = 0; i < 4; i++) { if (n) continue; Out[i].x = 1; }",
           "for (i = 0; i < 4; i++) { Out[i].x = 1; if (n) i++; }",
           "if (n) return; for (i = 0; i < 4; i++) Out[i].x = 1;",
       })
    EXPECT_FALSE(fills(statements)) << statements;
}

} // namespace
} // namespace costream
