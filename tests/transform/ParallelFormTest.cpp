// Which operators can run all their firings at once, and the arithmetic that proves it.

#include "transform/ParallelForm.h"
#include "tests/Source.h"
#include "transform/Checkpoints.h"
#include "transform/FoldInit.h"
#include "transform/LinearForm.h"
#include "transform/LocaliseScratch.h"
#include "transform/ShiftedBits.h"
#include "transform/Symbols.h"

#include <gmock/gmock.h>
#include <llvm/ADT/StringExtras.h>

#include <fstream>
#include <random>

namespace costream {
namespace {

using testing::HasSubstr;

/// Why the operator has no parallel form; empty if it has one.
std::string obstacleOf(const std::string &type, llvm::StringRef state, llvm::StringRef work,
                       const Settings &settings = {}) {
  const Source source(
      fmt::format("composite Main(input stream<{0} x> In, output stream<{0} x> Out) {{"
                  "Out = Only(In) {{ {1} work {{ {0} x = In[0].x, y; {2} Out[0].x = y; }} }}; }}",
                  type, state.str(), work.str()));
  const StreamGraph graph = splitOffCheckpoints(localiseScratch(foldInit(source.graph)), settings);
  const Node &only = *llvm::find_if(graph.nodes, [](const Node &n) { return n.name == "Only"; });
  TraceBudget budget;
  return findObstacle(graph, only, settings, budget).value_or(Obstacle{}).reason;
}

TEST(ParallelForm, IsFoundForEverySpellingAndNoNearMiss) {
  std::ifstream file(COSTREAM_SOURCE_DIR "/tests/state.txt");
  std::string type;
  int operators = 0;
  for (std::string text; std::getline(file, text);) {
    const llvm::StringRef line = text;
    if (line.empty() || line.front() == '#')
      continue;
    if (line.front() == '[') {
      type = line.drop_back().split(' ').second.split(' ').first.str();
      continue;
    }
    const auto [state, rest] = line.split("::");
    const auto [work, reason] = rest.split("::");
    const std::string obstacle = obstacleOf(type, state, work);
    EXPECT_EQ(obstacle.empty(), reason.empty()) << text << "\n" << obstacle;
    EXPECT_THAT(obstacle, HasSubstr(reason.trim().str())) << text;
    ++operators;
  }
  EXPECT_GT(operators, 80);
}

TEST(ParallelForm, StrictFloatsKeepARecurrenceButNotADelay) {
  const Settings strict{.strictFloats = true};
  EXPECT_THAT(obstacleOf("float", "float s;", "y = s = s / 2 + x;", strict),
              HasSubstr("--fp=strict"));
  EXPECT_EQ(obstacleOf("float", "float s;", "y = s / 2 + x; s = x;", strict), "");
}

TEST(ParallelForm, ScansCanBeDisabled) {
  EXPECT_EQ(obstacleOf("int", "int s;", "y = s += x;"), "");
  EXPECT_THAT(obstacleOf("int", "int s;", "y = s += x;", {.disabled = {"scans"}}),
              HasSubstr("'s'"));
}

TEST(ParallelForm, AFourfoldPoleKeepsALongBlock) {
  // Only orthogonal sums are accurate enough for it.
  const Source source(
      "composite Main(input stream<float x> In, output stream<float x> Out) { Out = Only(In) {"
      "float a, b, c, d; work {"
      "float y = In[0].x + 3.6f * a - 4.86f * b + 2.916f * c - 0.6561f * d;"
      "d = c; c = b; b = a; a = Out[0].x = y; } }; }");
  const ParallelForms forms = findParallelForms(source.graph, {});
  ASSERT_TRUE(forms[source.find("Only")]);
  EXPECT_GE(forms[source.find("Only")]->firings, 16);
}

TEST(ParallelForm, NamesWhatCannotBeUnrolled) {
  for (const auto &[work, reason] : {std::pair("while (x > 1) x /= 2 - x;", "divisor"),
                                     {"while (x != 1) x = x * x + y++;", "how long a loop runs"},
                                     {"int t[4]; y = t[x];", "index into 't'"},
                                     {"int t[64]; t[x & 63] = 1;", "too many elements of 't'"},
                                     {"for (int i = 0; i < 999999; i++) y += x;", "too long"}})
    EXPECT_THAT(obstacleOf("int", "", work), HasSubstr(reason)) << work;
}

TEST(LinearForm, RefusesWeightsThatAFloatCannotHold) {
  for (const auto &[factor, fits] : {std::pair(1e10, true), {1e25, false}, {1e-25, false}}) {
    DataflowBuilder builder;
    const Use scale = builder.constant(Value::ofReal(Scalar::F32, factor));
    const Use once =
        builder.apply(Op::Multiply, builder.flow.add(Term::load(Scalar::F32, 0, 0)), scale);
    const Use twice = builder.apply(Op::Multiply, once, scale);
    EXPECT_EQ(expandLinear(
                  builder.flow, twice, [](TermId) { return Opening::Open; }, 9)
                  .has_value(),
              fits)
        << factor;
  }
}

/// Seeded integers and operations, which favour the values where things go wrong.
class Arithmetic : public testing::Test {
protected:
  template <typename T, size_t N>
  T pick(const T (&choices)[N]) {
    return choices[random_() % N];
  }

  Scalar anyType() { return pick({Scalar::I32, Scalar::U32, Scalar::I64, Scalar::U64}); }

  Op anyOp() {
    return pick({Op::Negate,      Op::Add,       Op::Subtract, Op::Multiply,  Op::Divide,
                 Op::Abs,         Op::Remainder, Op::Min,      Op::Max,       Op::Complement,
                 Op::And,         Op::Or,        Op::Xor,      Op::ShiftLeft, Op::ShiftRight,
                 Op::Equal,       Op::NotEqual,  Op::Less,     Op::LessEqual, Op::Greater,
                 Op::GreaterEqual});
  }

  Value anyValue(Scalar type) {
    const uint64_t base = pick<uint64_t>({0, 0, 0, 32, 1ULL << 31, 1ULL << 63, random_()});
    return Value::ofInteger(type, static_cast<int64_t>(base + random_() % 9 - 4));
  }

  /// Every term's value, given that of the one load; nothing after a division by zero.
  static std::optional<std::vector<Value>> evaluate(const Dataflow &flow, Value input) {
    std::vector<Value> values;
    for (const Term &term : flow.terms) {
      std::vector<Value> operands;
      for (Use operand : term.operands())
        operands.push_back(values[operand.term]);
      const std::optional<Value> value = term.kind == Term::Kind::Load ? input
                                         : term.isLeaf()               ? term.value()
                                                         : apply(term.op, term.type, operands);
      if (!value)
        return std::nullopt;
      values.push_back(*value);
    }
    return values;
  }

  std::mt19937_64 random_{1};
};

TEST_F(Arithmetic, IntervalsHoldEveryResult) {
  for (int trial = 0; trial < 30'000; ++trial) {
    const Scalar type = anyType();
    const Op op = anyOp();
    std::vector<Value> values;
    std::vector<Interval> ranges;
    for (int operand = 0; operand < arityOf(op); ++operand) {
      values.push_back(anyValue(type));
      ranges.push_back(hull(Interval::of(values.back()),
                            hull(Interval::of(anyValue(type)), Interval::of(anyValue(type)))));
    }
    if (const std::optional<Value> result = apply(op, typeOf(op, type), values)) {
      ASSERT_TRUE(Interval::of(*result).within(boundsOf(op, result->type, ranges)))
          << toString(values.front()) << " " << spellingOf(op) << " " << toString(values.back());
    }
  }
}

/// Builds one random computation twice: as it is, and through `Symbols`.
class Computations : public Arithmetic {
protected:
  struct Twins {
    Use plain;
    Use simplified;
  };

  Twins add(Op op, Scalar type, const std::vector<Twins> &operands) {
    Term term{.kind = Term::Kind::Apply, .op = op, .type = type};
    std::vector<Use> simplified;
    for (Twins operand : operands) {
      term.uses[term.arity++] = operand.plain;
      simplified.push_back(operand.simplified);
    }
    return twins_.emplace_back(Twins{plain_.add(term), symbols_.apply(op, type, simplified)});
  }

  Twins anyOperand(Scalar type) {
    if (random_() % 3 == 0) {
      const Value value = anyValue(type);
      return {plain_.add({.type = type, .payload = value.bits}), symbols_.constant(value)};
    }
    const Twins earlier =
        twins_[twins_.size() - 1 - random_() % std::min<size_t>(twins_.size(), 5)];
    return plain_[earlier.plain].type == type ? earlier : add(Op::Convert, type, {earlier});
  }

  void build() {
    plain_ = {};
    symbols_ = {};
    twins_ = {{plain_.add(Term::load(Scalar::I32, 0, 0)), symbols_.load(Scalar::I32, 0, 0)}};
    while (twins_.size() < 12) {
      const Scalar type = pick({Scalar::I32, Scalar::I32, anyType()});
      const Op op = anyOp();
      std::vector<Twins> operands{anyOperand(type), anyOperand(type)};
      operands.resize(arityOf(op));
      const Twins result = add(op, typeOf(op, type), operands);
      if (isComparison(op))
        add(Op::Select, type,
            {result, pick({operands[0], operands[1], anyOperand(type)}),
             pick({operands[0], operands[1], anyOperand(type)})});
    }
  }

  Dataflow plain_;
  Symbols symbols_;
  std::vector<Twins> twins_;
};

TEST_F(Computations, SymbolsKeepEveryValueWithinItsBounds) {
  for (int trial = 0; trial < 5000; ++trial) {
    build();
    const Value input = anyValue(Scalar::I32);
    const auto plain = evaluate(plain_, input);
    const auto simplified = evaluate(symbols_.flow(), input);
    if (!plain || !simplified)
      continue;
    std::vector<Assumption> truths;
    for (Twins twin : twins_) {
      const Value value = (*plain)[twin.plain.term];
      ASSERT_EQ((*simplified)[twin.simplified.term], value) << "trial " << trial;
      ASSERT_TRUE(Interval::of(value).within(symbols_.bounds(twin.simplified, truths)))
          << "trial " << trial;
      if (value.type == Scalar::I32)
        truths.push_back({twin.simplified, !value.isZero()});
    }
  }
}

TEST_F(Computations, OnlyTheBitsFoundCanFollowTheInput) {
  for (int trial = 0; trial < 5000; ++trial) {
    build();
    const auto first = evaluate(plain_, anyValue(Scalar::I32));
    const auto second = evaluate(plain_, anyValue(Scalar::I32));
    const std::vector<uint64_t> masks = findBitsFrom(plain_, 0);
    for (size_t id = 0; first && second && id < masks.size(); ++id)
      ASSERT_EQ(((*first)[id].bits ^ (*second)[id].bits) & ~masks[id], 0) << "trial " << trial;
  }
}

} // namespace
} // namespace costream
