// Types, walks, the printer, the verifier and the evaluator, on code that is built by hand.

#include "ir/Evaluator.h"
#include "ir/Printer.h"
#include "ir/Verifier.h"
#include "ir/Walk.h"

#include <gmock/gmock.h>

namespace costream {
namespace {

using Storage = Variable::Storage;
using testing::HasSubstr;

ExprRef number(int64_t value, Scalar type = Scalar::I32) {
  return makeLiteral(Value::ofInteger(type, value));
}

VariableRef variable(std::string name, Type type = Scalar::I32, Storage storage = Storage::Local) {
  return std::make_shared<Variable>(Variable{std::move(name), std::move(type), storage});
}

ExprRef binary(Op op, ExprRef a, ExprRef b) {
  return makeApply(op, Scalar::I32, {std::move(a), std::move(b)});
}

ExprRef node(Expr::Kind kind, Type type, std::vector<ExprRef> operands) {
  return std::make_shared<Expr>(
      Expr{.kind = kind, .type = std::move(type), .operands = std::move(operands)});
}

ExprRef addressOf(ExprRef place, int64_t offset = 0) {
  ExprRef pointer = node(Expr::Kind::AddressOf, Type::pointer(), {std::move(place)});
  return node(Expr::Kind::Advance, Type::pointer(), {pointer, number(offset, Scalar::I64)});
}

ExprRef intAt(ExprRef pointer) {
  return node(Expr::Kind::Dereference, Scalar::I32, {std::move(pointer)});
}

/// The value as text, or the fault's message.
std::string outcomeOf(Evaluator &evaluator, const ExprRef &expr) {
  auto outcome = evaluator.evaluate(expr);
  return outcome.index() == 0 ? toString(std::get<Value>(outcome))
                              : std::get<Fault>(outcome).message;
}

TEST(Type, IsLaidOutAsInC) {
  struct Same {
    char a;
    double b[2];
    short c;
  };
  Type type = Type::structOf(
      "S", {{"a", Scalar::I8}, {"b", Type::arrayOf(Scalar::F64, 2)}, {"c", Scalar::I16}});
  EXPECT_EQ(type.size(), sizeof(Same));
  EXPECT_EQ(type.alignment(), alignof(Same));
  std::vector<int64_t> offsets;
  for (Leaf leaf : leavesOf(type))
    offsets.push_back(leaf.offset);
  EXPECT_THAT(offsets,
              testing::ElementsAre(0, offsetof(Same, b), offsetof(Same, b[1]), offsetof(Same, c)));
}

TEST(Type, AHugeSizeDoesNotWrap) {
  Type row = Type::arrayOf(Scalar::I32, int64_t{1} << 32);
  EXPECT_GT(Type::arrayOf(row, int64_t{1} << 32).size(), row.size());
}

TEST(Type, ComparesByStructure) {
  EXPECT_EQ(Type::structOf("", {{"x", Scalar::I32}}), Type::structOf("", {{"x", Scalar::I32}}));
  EXPECT_NE(Type::structOf("", {{"x", Scalar::I32}}), Type::structOf("", {{"y", Scalar::I32}}));
  EXPECT_NE(Type::pointer(), Type(Scalar::U64));
}

TEST(Walk, RewritingFoldsButKeepsAFault) {
  ExprRef x = makeVariable(variable("x"));
  auto setTo = [&](int value) {
    ExprRef expr = binary(Op::Divide, number(6), binary(Op::Add, x, number(1)));
    return toString(*rewrite(expr, [&](const ExprRef &e) { return e == x ? number(value) : e; }));
  };
  EXPECT_EQ(setTo(1), "3");
  EXPECT_EQ(setTo(-1), "6 / 0");
}

TEST(Walk, SubstitutesInDeclarationsAndNestedBlocks) {
  VariableRef a = variable("a");
  Block block{{Declare{a}}, {If{makeVariable(a), {{Assign{makeVariable(a), number(1)}}}}}};
  EXPECT_EQ(toString(substitute(block, {{a.get(), variable("b")}})), "int b\nif b\n  b = 1\n");
}

TEST(Printer, TellsVariablesOfOneNameApart) {
  EXPECT_EQ(toString(*binary(Op::Add, makeVariable(variable("i")), makeVariable(variable("i")))),
            "i + i'2");
}

/// What the verifier says of a graph of one operator.
std::string verdictOn(Block work) {
  StreamGraph graph;
  graph.nodes.push_back({.op = std::make_shared<Operator>(Operator{.work = std::move(work)})});
  return verify(graph).value_or("valid");
}

TEST(Verifier, FindsBrokenCode) {
  VariableRef x = variable("x");
  Stmt declare{Declare{x}};
  Stmt assign{Assign{makeVariable(x), number(1)}};
  EXPECT_EQ(verdictOn({declare, assign}), "valid");
  EXPECT_THAT(verdictOn({{If{number(1), {declare}}}, assign}), HasSubstr("not in scope"));
  EXPECT_THAT(verdictOn({declare, {Assign{makeVariable(x), number(1, Scalar::I64)}}}),
              HasSubstr("differ in type"));
  EXPECT_THAT(verdictOn({declare, {If{makeApply(Op::Sin, Scalar::I32, {makeVariable(x)})}}}),
              HasSubstr("not defined"));
  EXPECT_THAT(verdictOn({{Break{}}}), HasSubstr("outside a loop"));
}

TEST(Verifier, FindsBrokenGraphs) {
  StreamGraph graph{.nodes = {{.kind = Node::Kind::Input, .outputs = {0}},
                              {.kind = Node::Kind::Output, .inputs = {0}}},
                    .edges = {{.token = Scalar::I32, .from = 0, .to = 1}}};
  EXPECT_EQ(verify(graph), std::nullopt);
  graph.edges[0].push = 2;
  EXPECT_THAT(verify(graph).value_or(""), HasSubstr("a rate is not 1"));
  graph.edges[0].to = 0;
  EXPECT_THAT(verify(graph).value_or(""), HasSubstr("does not end there"));
}

TEST(Evaluator, KeepsTopLevelVariablesBetweenBlocks) {
  Evaluator evaluator;
  VariableRef x = variable("x");
  EXPECT_FALSE(evaluator.run({{Declare{x}}, {Assign{makeVariable(x), number(20)}}}));
  EXPECT_EQ(outcomeOf(evaluator, binary(Op::Add, makeVariable(x), number(1))), "21");
  Value::ofInteger(Scalar::I32, -7).store(evaluator.bytesOf(x).data());
  EXPECT_EQ(outcomeOf(evaluator, makeVariable(x)), "-7");
}

TEST(Evaluator, SelectEvaluatesOnlyItsChoice) {
  Evaluator evaluator;
  ExprRef zero = makeVariable(variable("zero"));
  ExprRef bad = binary(Op::Divide, number(1), zero);
  EXPECT_EQ(outcomeOf(evaluator, makeApply(Op::Select, Scalar::I32, {zero, bad, number(5)})), "5");
  EXPECT_EQ(outcomeOf(evaluator, makeApply(Op::Select, Scalar::I32, {zero, number(5), bad})),
            "integer division by zero");
}

TEST(Evaluator, ChecksIndicesAndPointers) {
  Evaluator evaluator;
  VariableRef table = variable("table", Type::arrayOf(Scalar::I32, 4));
  auto element = [&](int index) { return makeElement(makeVariable(table), number(index)); };
  EXPECT_EQ(outcomeOf(evaluator, element(-1)), "index -1 is outside 'table', which has 4 elements");
  EXPECT_EQ(outcomeOf(evaluator, intAt(addressOf(element(4), -4))), "0");
  EXPECT_THAT(outcomeOf(evaluator, intAt(addressOf(element(3), 1))),
              HasSubstr("offset 13 is outside 'table'"));
  EXPECT_THAT(outcomeOf(evaluator, intAt(addressOf(element(0), -4))),
              HasSubstr("offset -4 is outside 'table'"));

  ExprRef pointer = makeVariable(variable("p", Type::pointer()));
  EXPECT_THAT(outcomeOf(evaluator, intAt(pointer)), HasSubstr("null pointer"));
  EXPECT_FALSE(evaluator.run({{Assign{pointer, addressOf(element(0))}}}));
  evaluator.forget(*table);
  EXPECT_THAT(outcomeOf(evaluator, intAt(pointer)), HasSubstr("no living variable"));
}

TEST(Evaluator, APointerCannotWriteAConstant) {
  auto constant =
      std::make_shared<Variable>(Variable{"c", Scalar::I32, Storage::Constant, {}, Bytes(4)});
  auto fault = Evaluator().run({{Assign{intAt(addressOf(makeVariable(constant))), number(1)}}});
  ASSERT_TRUE(fault);
  EXPECT_THAT(fault->message, HasSubstr("read-only"));
}

std::optional<Fault::Kind> faultKindOf(Evaluator &evaluator, const Block &block) {
  std::optional<Fault> fault = evaluator.run(block);
  return fault ? std::optional(fault->kind) : std::nullopt;
}

TEST(Evaluator, StopsWhatIsEndlessAndCanGoOn) {
  Evaluator evaluator;
  Function endless{"endless"};
  endless.body = Block{{Call{&endless}}};
  EXPECT_EQ(faultKindOf(evaluator, *endless.body), Fault::Kind::Memory);
  evaluator.setStepBudget(1000);
  EXPECT_EQ(faultKindOf(evaluator, {{Loop{number(1)}}}), Fault::Kind::Steps);
  EXPECT_EQ(evaluator.stepsLeft(), 0);
  evaluator.setStepBudget(1000);
  EXPECT_EQ(faultKindOf(evaluator, {{Loop{number(0)}}}), std::nullopt);
}

TEST(Evaluator, RefusesWhatItCannotDo) {
  Evaluator evaluator;
  Function host{"getchar"};
  EXPECT_EQ(faultKindOf(evaluator, {{Call{&host}}}), Fault::Kind::Refused);
  EXPECT_EQ(faultKindOf(evaluator, {{Print{{"text"}}}}), Fault::Kind::Refused);
  VariableRef huge = variable("huge", Type::arrayOf(Scalar::F64, int64_t{1} << 40));
  EXPECT_EQ(faultKindOf(evaluator, {{If{number(1), {{Declare{huge}}}}}}), Fault::Kind::Memory);
}

} // namespace
} // namespace costream
