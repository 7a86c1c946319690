#include "frontend/Frontend.h"

#include "frontend/Elaborator.h"
#include "frontend/Parse.h"
#include "frontend/Prelude.h"
#include "frontend/Preprocessor.h"

namespace costream {
namespace {

/// An `#if` computes as other code does, but in `long long`.
bool conditionHolds(const Tokens &tokens, Diagnostics &diags) {
  Tokens wide = tokens;
  std::deque<std::string> texts;
  for (Token &token : wide)
    if (token.kind == Token::Kind::Number && token.text.find_first_of("lL") == std::string::npos)
      token.text = texts.emplace_back(std::string(token.text) + "L");
  std::unique_ptr<ast::Unit> unit = parseCondition(std::move(wide), diags);
  if (!unit)
    throw Failure{};
  Changes changes;
  Program program(diags, changes, limits::constructionSteps);
  return Lowering(program, program.fileScope, Lowering::Site::File).holds(*unit->condition);
}

std::optional<StreamGraph> elaborate(const ast::Unit &prelude, const ast::Unit &unit,
                                     const std::string &path, int64_t steps, Diagnostics &diags) {
  // A restart repeats work, which is not the program's fault. But there must be an end to that too.
  constexpr int64_t fullAttempts = 4;
  int64_t stepsLeft = fullAttempts * steps;
  for (Changes changes;;) {
    const int64_t budget = std::min(steps, stepsLeft);
    Program program(diags, changes, budget);
    try {
      program.declare(prelude, unit);
      std::optional<StreamGraph> graph = Elaborator(program, unit).run(path);
      program.checkFunctions(unit);
      return diags.hasErrors() ? std::nullopt : std::move(graph);
    } catch (const Restart &) {
      stepsLeft -= budget - program.evaluator.stepsLeft();
    }
  }
}

} // namespace

std::optional<StreamGraph> buildGraph(const std::string &path, const FrontendOptions &options,
                                      Diagnostics &diags) try {
  std::optional<Tokens> tokens = preprocess(path, options, conditionHolds, diags);
  if (!tokens)
    return std::nullopt;
  std::unique_ptr<ast::Unit> prelude =
      parseProgram(lex(diags.addText("<built-in>", standardDeclarations), diags), nullptr, diags);
  std::unique_ptr<ast::Unit> unit = parseProgram(std::move(*tokens), prelude.get(), diags);
  return unit ? elaborate(*prelude, *unit, path, options.steps, diags) : std::nullopt;
} catch (const GiveUp &) {
  return std::nullopt;
}

} // namespace costream
