// What a program's output cannot show: the shape of the graph, the exact form of a diagnostic, and
// sources that are awkward to keep as files. tests/programs has the rest.
#include "frontend/Frontend.h"
#include "ir/Diagnostics.h"
#include "ir/Printer.h"
#include "ir/Walk.h"

#include <gmock/gmock.h>
#include <llvm/ADT/SmallString.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/raw_ostream.h>

#include <fstream>
#include <map>
#include <random>

namespace costream {
namespace {

using Storage = Variable::Storage;
using testing::ElementsAre;
using testing::HasSubstr;

class Frontend : public testing::Test {
protected:
  void SetUp() override {
    ASSERT_FALSE(llvm::sys::fs::createTemporaryFile("frontend", "cos", path_));
  }
  void TearDown() override { EXPECT_FALSE(llvm::sys::fs::remove(path_)); }

  std::optional<StreamGraph> build(const std::string &source) {
    std::ofstream(path_.c_str(), std::ios::binary) << source;
    messages.clear();
    llvm::raw_string_ostream out(messages);
    Diagnostics diags(out);
    std::optional<StreamGraph> graph = buildGraph(path_.c_str(), {}, diags);
    EXPECT_EQ(graph.has_value(), !diags.hasErrors());
    for (size_t at = 0; (at = messages.find(path_.c_str())) != std::string::npos;)
      messages.replace(at, path_.size(), "app.cos");
    return graph;
  }

  std::string errorsOf(const std::string &source) {
    EXPECT_FALSE(build(source));
    return messages;
  }

  std::string messages;

private:
  llvm::SmallString<128> path_;
};

std::string inWork(const std::string &code) {
  return "composite Main() { F() { work { " + code + " } }; }";
}

std::string repeat(const std::string &text, int count) {
  std::string all;
  while (count-- > 0)
    all += text;
  return all;
}

const std::string scalers = R"(
  composite Scale(input stream<int x> In, output stream<int x> Out) {
    param int factor, int unused;
    Out = Scale(In) { work { Out[0].x = factor * In[0].x; } };
  }
  composite Main(input stream<int x> In, output stream<int x> Out) {
    Out = pipeline(In) { for (int i = 0; i < 3; i++) add Scale(i % 2, i); };
  })";

TEST_F(Frontend, InstancesThatUseEqualValuesShareAnOperator) {
  StreamGraph graph = build(scalers).value();
  ASSERT_EQ(graph.nodes.size(), 5U);
  EXPECT_EQ(graph.nodes[1].op, graph.nodes[3].op);
  EXPECT_NE(graph.nodes[1].op, graph.nodes[2].op);
  EXPECT_EQ(graph.nodes[3].path, "Main/Scale(0, 2)");
}

TEST_F(Frontend, APointerIntoOneArrayBecomesAnIndex) {
  auto keepsPointers = [&](const std::string &code) {
    StreamGraph graph = build(R"(
      int table[2][2] = {1, 2, 3, 4};
      int at(int *a, int i) { if (i < 0) return 0; return a[i]; }
      int deep(int *a, int n) { return n ? deep(a + 1, n - 1) : *a; }
      composite Main(input stream<int x> In, output stream<int x> Out) {
        Out = F(In) { work { int a[2], b[2], n = In[0].x; )" +
                              code + " } }; }")
                            .value();
    bool found = !graph.functions.empty() || !graph.globals.empty();
    forEachExpr(graph.nodes[1].op->work,
                [&](const ExprRef &expr) { found |= expr->type.containsPointer(); });
    return found;
  };
  EXPECT_FALSE(keepsPointers("Out[0].x = at(table[n], n) + at(a, n) + at(&In[0].x, n);"));
  EXPECT_FALSE(keepsPointers("for (int *p = a; p != a + 2; p++) *p = n;"));
  EXPECT_FALSE(keepsPointers("struct { int k, v[2]; } s[2]; int *p = s[n].v, *q = p; n = q - p;"));
  EXPECT_TRUE(keepsPointers("Out[0].x = deep(a, n);"));
  EXPECT_TRUE(keepsPointers("Out[0].x = at(n ? a : b, 0);"));
  EXPECT_TRUE(keepsPointers("int *p = a; if (n) p = b; *p = 1;"));
  EXPECT_TRUE(keepsPointers("int *p; if (n) p = a; *p = 1;"));
  EXPECT_TRUE(keepsPointers("Out[0].x = *(char *)a;"));
}

TEST_F(Frontend, OnlyWhatCodeChangesIsAVariable) {
  StreamGraph graph = build(R"(
    int fixed[2] = {1, 2}, written[2], filled[2], folded = 3;
    extern int knob;
    void neverCalled() { fixed[0] = 0; }
    composite Main(input stream<int x> In) {
      int captured[2] = {4, 5};
      filled[1] = 9;
      F(In) {
        int table[2] = {6, 7}, sum = 0, size = 8;
        work {
          int i = In[0].x;
          sum += fixed[i] + captured[i] + table[i] + folded + size + knob;
          written[i] = sum + filled[i];
        }
      };
    })")
                          .value();
  std::map<std::string, Storage> used;
  forEachExpr(graph.nodes[1].op->work, [&](const ExprRef &expr) {
    if (expr->variable)
      used[expr->variable->name] = expr->variable->storage;
  });
  EXPECT_EQ(used, (std::map<std::string, Storage>{{"In", Storage::Input},
                                                  {"captured", Storage::Constant},
                                                  {"filled", Storage::Constant},
                                                  {"fixed", Storage::Constant},
                                                  {"i", Storage::Local},
                                                  {"knob", Storage::Extern},
                                                  {"sum", Storage::State},
                                                  {"table", Storage::Constant},
                                                  {"written", Storage::Global}}));
  EXPECT_EQ(graph.globals.size(), 2U);
  EXPECT_TRUE(graph.functions.empty());
}

TEST_F(Frontend, NodesAreTopologicalWithTiesByInstantiation) {
  StreamGraph graph = build(R"(
    composite Main() {
      stream<int x> S;
      First(S) { work { } };
      S = Source() { work { } };
      Second(S) { work { } };
      Apart() { work { } };
    })")
                          .value();
  std::vector<std::string> names;
  for (const Node &node : graph.nodes)
    names.push_back(node.name);
  EXPECT_THAT(names, ElementsAre("Source", "S", "First", "Second", "Apart"));
  EXPECT_EQ(graph.nodes[1].kind, Node::Kind::Duplicate);
}

TEST_F(Frontend, AFileFormatComesFromTheArgumentOrTheName) {
  auto formatOf = [&](const std::string &arguments) {
    return build("composite Main(output stream<int x> S) { S = FileReader()(" + arguments + "); }")
        .value()
        .nodes[0]
        .format;
  };
  EXPECT_EQ(formatOf(R"("a.dat")"), "txt");
  EXPECT_EQ(formatOf(R"("a.dat", "bin")"), "bin");
  EXPECT_EQ(formatOf(R"("a.bin")"), "bin");
  EXPECT_EQ(formatOf(R"("a.xml", 16)"), "xml");
}

TEST_F(Frontend, HowAFileIsSavedMakesNoDifference) {
  std::string expected = toString(build(scalers).value());
  // The second byte of this GB18030 letter is a backslash.
  std::string clean = "#define TWO \\\n 2\n// \x95\x5C" + scalers;
  for (const std::string ending : {"\n", "\r\n", "\r"}) {
    std::string source = "\xEF\xBB\xBF";
    for (char letter : clean)
      source += letter == '\n' ? ending : std::string(1, letter);
    EXPECT_EQ(toString(build(source).value()), expected);
  }
  EXPECT_THAT(errorsOf(std::string("\xFF\xFE/\0/\0", 6)), HasSubstr("save it as UTF-8"));
}

TEST_F(Frontend, TheCaretLinesUpAfterTabsAndWideLetters) {
  EXPECT_EQ(errorsOf("composite Main() {\r\n\t/* \xE4\xB8\xAD \xD6 */ int n = size;\r\n}"),
            "app.cos:2:22: error: 'size' is not declared\n"
            "        /* \xE4\xB8\xAD ? */ int n = size;\n"
            "                           ^~~~\n");
}

TEST_F(Frontend, BadDirectivesAreExplained) {
  const std::pair<const char *, const char *> cases[] = {
      {"#include \"absent.cos\"", "cannot find 'absent.cos'"},
      {"#if 1", "has no #endif"},
      {"#endif", "#endif without #if"},
      {"#if 1\n#else\n#else\n#endif", "#else after #else"},
      {"#if 1 / 0\n#endif", "division by zero"},
      {"#defin X", "did you mean 'define'?"},
      {"#define", "needs a macro's name"},
      {"#define F(a, b) a\nF(1)", "takes 2 arguments, but is given 1"},
      {"#define F(a) a\nF(1", "no closing ')'"},
      {"#error pick a size", "error: pick a size"},
      {"/* open", "this comment never ends"}};
  for (auto [source, message] : cases)
    EXPECT_THAT(errorsOf(source), HasSubstr(message));
}

TEST_F(Frontend, InputPastALimitIsRefused) {
  EXPECT_TRUE(build(inWork("int a; a = a" + repeat(" + a", 1900) + ";")));
  EXPECT_THAT(errorsOf(inWork("int a; a = a" + repeat(" + a", 2100) + ";")),
              HasSubstr("nested more than 2000 deep"));
  EXPECT_THAT(errorsOf(inWork(repeat("(", 300))), HasSubstr("nest more than 256 deep"));
  std::string doubling = "#define M0 x\n";
  for (int i = 0; i < 40; ++i)
    doubling += fmt::format("#define M{} M{} M{}\n", i + 1, i, i);
  EXPECT_THAT(errorsOf(doubling + "M40"), HasSubstr("macros expand to more than"));
}

TEST_F(Frontend, ADamagedProgramGivesAGraphOrAnError) {
  std::mt19937 random(1);
  for (int round = 0; round < 300; ++round) {
    std::string source = scalers;
    std::string piece = source.substr(random() % source.size(), random() % 8);
    source.replace(random() % source.size(), random() % 8, piece);
    bool isBuilt = build(source).has_value();
    EXPECT_EQ(isBuilt, messages.find("error: ") == std::string::npos) << source;
  }
}

} // namespace
} // namespace costream
