// Random operators with state: whichever gets a parallel form must give the evaluator's outputs.

#include "ir/Evaluator.h"
#include "tests/Source.h"
#include "transform/FoldInit.h"
#include "transform/ParallelForm.h"
#include "transform/RunTrace.h"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <cmath>
#include <random>

namespace costream {
namespace {

using Choices = std::vector<std::string_view>;

/// In a statement, {v} and {w} are variables of the state, and {e} is one of `values`.
struct Grammar {
  Scalar token;
  Choices types;
  Choices values;
  Choices statements;
  std::string_view output;
};

const Grammar integers{
    Scalar::I32,
    {"int", "int", "unsigned", "short", "unsigned char", "long long"},
    {"x", "(x >> 8)", "(short)x", "(x & 1)", "(unsigned)x", "(x * 3LL)", "(unsigned char)x"},
    {"{v} += {e};",
     "{v} -= {w};",
     "{v} = {e} - {v} * 3;",
     "{v} = {w};",
     "{v} = ~{v};",
     "{v} &= 1023;",
     "{v} = ({v} + {e}) % 64u;",
     "{v} = (short){v};",
     "{v} |= {e};",
     "{v} &= {e} | 255;",
     "{v} ^= {e};",
     "{v} ^= {w} >> 3;",
     "{v} ^= {w} << 5;",
     "{v} = {v} << 1 | ({w} >> 6 ^ x) & 1;",
     "if ({w} & 4) {v} ^= 90;",
     "if ({w} < 0) {v} ^= 7;",
     "if ({e} > {v}) {v} = {e};",
     "{v} = {v} < {e} ? {v} : {e};",
     "if (x % 50 == 0) {v} = {e};",
     "if (x & 2) {v}++;"},
    "a * 3LL + b >> x % 2 * 32"};

/// Sums of small integers are exact in any order.
const Grammar floats{Scalar::F32,
                     {"float", "float", "double"},
                     {"x", "(0 - x)", "fabs(x)", "(x + 1.0)"},
                     {"{v} += {e};", "{v} -= {e};", "{v} = {w};", "{v} = fmax({v}, {e});",
                      "{v} = fmin({e}, {v});", "if ({e} > {v}) {v} = {e};",
                      "{v} = {v} < {e} ? {v} : {e};", "{v} = {v} >= {e} ? {v} : {e};",
                      "if (x > 950) {v} = {e};", "if (x < 0) {v} += {e};"},
                     "x < 0 ? a : b"};

class RandomState : public testing::Test {
protected:
  /// Gives how many of the operators had a scan.
  int check(const Grammar &grammar, int operators) {
    int scans = 0;
    for (; operators > 0 && !HasFailure(); --operators) {
      const std::string text = write(grammar);
      SCOPED_TRACE(text);
      const Source source(text);
      const ParallelForms forms = findParallelForms(foldInit(source.graph), {});
      if (const Trace *form = forms[source.find("Only")].get()) {
        compare(source.op(), *form, grammar.token);
        scans += form->scan ? 1 : 0;
      }
    }
    return scans;
  }

private:
  std::string_view pick(const Choices &choices) { return choices[random_() % choices.size()]; }

  std::string write(const Grammar &grammar) {
    std::string work;
    for (uint64_t count = 1 + random_() % 3; count > 0; --count) {
      const std::array words{pick(grammar.statements), pick({"a", "a", "b"}), pick({"a", "b"}),
                             pick(grammar.values)};
      work += fmt::format(fmt::runtime(words[0]), fmt::arg("v", words[1]), fmt::arg("w", words[2]),
                          fmt::arg("e", words[3]));
    }
    const std::array types{pick(grammar.types), pick(grammar.types)};
    return fmt::format("composite Main(input stream<{0} x> In, output stream<{0} x> Out) {{"
                       "Out = Only(In) {{ {1} a = 5; {2} b = -3;"
                       "work {{ {0} x = In[0].x; {3} Out[0].x = {4}; }} }}; }}",
                       nameOf(grammar.token), types[0], types[1], work, grammar.output);
  }

  Value anyToken(Scalar type) {
    if (!isFloat(type))
      return Value::ofInteger(type, static_cast<int64_t>(random_()));
    const std::array rare{HUGE_VAL, -HUGE_VAL, std::nan("")};
    return random_() % 200 == 0 ? Value::ofReal(type, rare[random_() % rare.size()])
                                : Value::ofInteger(type, static_cast<int>(random_() % 2001) - 1000);
  }

  void compare(const Operator &op, const Trace &form, Scalar type) {
    const int64_t blocks = 2 + 400 / form.firings;
    std::vector<Value> tokens(blocks * form.firings);
    for (Value &token : tokens)
      token = anyToken(type);
    auto input = [&](const Term &load, int64_t block) {
      return tokens[block * form.firings + load.offset() / sizeOf(type)];
    };
    const std::vector<Value> outputs = runTrace(form, {.blocks = blocks, .input = input});

    Evaluator evaluator;
    const Evaluator::Instance instance = evaluator.instantiate(op);
    ASSERT_FALSE(evaluator.init(instance));
    for (size_t index = 0; index < tokens.size(); ++index) {
      alignas(double) std::array<std::byte, sizeof(double)> in{};
      alignas(double) std::array<std::byte, sizeof(double)> out{};
      tokens[index].store(in.data());
      ASSERT_FALSE(evaluator.fire(instance, std::array<const std::byte *, 1>{in.data()},
                                  std::array{out.data()}));
      const double expected = Value::load(type, out.data()).asReal();
      if (!std::isnan(expected) || !std::isnan(outputs[index].asReal())) {
        ASSERT_EQ(outputs[index].asReal(), expected) << "token " << index;
      }
    }
  }

  std::mt19937_64 random_{1};
};

TEST_F(RandomState, IntegersAreExact) { EXPECT_GT(check(integers, 300), 70); }

TEST_F(RandomState, FloatsKeepTheirInfinitiesAndNaNs) { EXPECT_GT(check(floats, 400), 70); }

} // namespace
} // namespace costream
