#include "frontend/Macros.h"

#include "frontend/Failure.h"
#include "frontend/Limits.h"

#include <algorithm>

namespace costream {
namespace {

/// A long token counts as several, so that macros make no more text than the files may hold.
constexpr size_t bytesPerToken = limits::sourceBytes / limits::tokens;

} // namespace

void Macros::define(std::span<const Token> line) {
  const Token &name = line.front();
  Macro macro{.location = name.location};
  macro.takesArguments = line.size() > 1 && line[1].is("(") && !line[1].followsSpace;
  line = line.subspan(macro.takesArguments ? readParameters(line, macro) : 1);
  macro.body.assign(line.begin(), line.end());
  if (!line.empty() && (line.front().is("##") || line.back().is("##")))
    fail(diags_, name.location, "'##' needs a token on each side");

  auto sameText = [](const Token &a, const Token &b) { return a.text == b.text; };
  auto old = macros_.find(name.text);
  if (old != macros_.end() && !old->second.isStandard &&
      !std::equal(line.begin(), line.end(), old->second.body.begin(), old->second.body.end(),
                  sameText))
    diags_.warning(name.location, "macro '{}' is redefined", name.text)
        .note(old->second.location,
              "this replaces the definition here; guard it with #ifndef to keep that");
  macros_[name.text] = std::move(macro);
}

/// Gives the position after the closing parenthesis.
size_t Macros::readParameters(std::span<const Token> line, Macro &macro) {
  if (line.size() > 2 && line[2].is(")"))
    return 3;
  for (size_t at = 2; at + 1 < line.size(); at += 2) {
    macro.isVariadic = line[at].is("...");
    if (!macro.isVariadic && line[at].kind != Token::Kind::Name)
      break;
    macro.parameters.push_back(macro.isVariadic ? "__VA_ARGS__" : line[at].text);
    if (line[at + 1].is(")"))
      return at + 2;
    if (macro.isVariadic || !line[at + 1].is(","))
      break;
  }
  fail(diags_, line[1].location, "a macro's parameters are names between commas, closed by ')'");
}

void Macros::markStandard() {
  for (auto &[name, macro] : macros_)
    macro.isStandard = true;
}

Tokens Macros::expand(std::span<const Token> tokens) {
  Items items;
  for (const Token &token : tokens)
    items.push_back({token});
  Tokens result;
  for (const Item &item : expand(items, 0))
    result.push_back(item.token);
  return result;
}

Macros::Items Macros::expand(const Items &items, int depth) {
  Items result;
  Items pending(items.rbegin(), items.rend());
  auto closeExpansions = [&] {
    for (; !pending.empty() && pending.back().ends; pending.pop_back())
      pending.back().ends->isExpanding = false;
  };
  for (; !pending.empty(); closeExpansions()) {
    Item item = pending.back();
    pending.pop_back();
    auto found = macros_.find(item.token.text);
    Macro *macro = found == macros_.end() ? nullptr : &found->second;
    item.isFinal |= macro && macro->isExpanding;
    if (macro && macro->takesArguments)
      closeExpansions();
    if (!macro || item.isFinal ||
        (macro->takesArguments && (pending.empty() || !pending.back().token.is("(")))) {
      result.push_back(item);
      continue;
    }
    if (depth > limits::nesting)
      fail(diags_, item.token.location, "macros nest more than {} deep", limits::nesting);
    std::vector<Items> arguments;
    if (macro->takesArguments)
      arguments = takeArguments(pending, item.token, *macro);
    Items body = substitute(*macro, item.token, arguments, depth);
    macro->isExpanding = true;
    pending.push_back({.ends = macro});
    pending.insert(pending.end(), body.rbegin(), body.rend());
  }
  return result;
}

std::vector<Macros::Items> Macros::takeArguments(Items &pending, const Token &name,
                                                 const Macro &macro) {
  pending.pop_back();
  std::vector<Items> arguments(1);
  for (int depth = 0;;) {
    if (pending.empty())
      fail(diags_, name.location, "the arguments of macro '{}' have no closing ')'", name.text);
    charge(1, name.location);
    Item item = pending.back();
    pending.pop_back();
    depth += static_cast<int>(item.token.is("(")) - static_cast<int>(item.token.is(")"));
    if (depth < 0)
      break;
    bool takesRest = macro.isVariadic && arguments.size() == macro.parameters.size();
    if (item.ends)
      item.ends->isExpanding = false;
    else if (depth == 0 && item.token.is(",") && !takesRest)
      arguments.emplace_back();
    else
      arguments.back().push_back(item);
  }
  if (macro.parameters.empty() && arguments.size() == 1 && arguments[0].empty())
    arguments.clear();
  if (macro.isVariadic && arguments.size() + 1 == macro.parameters.size())
    arguments.emplace_back();
  if (arguments.size() != macro.parameters.size()) {
    diags_
        .error(name.location, "macro '{}' takes {}, but is given {}", name.text,
               countOf(macro.parameters.size(), "argument"), arguments.size())
        .note(macro.location, "it is defined here");
    throw Failure{};
  }
  return arguments;
}

Macros::Items Macros::substitute(const Macro &macro, const Token &name,
                                 const std::vector<Items> &arguments, int depth) {
  const Tokens &body = macro.body;
  auto argumentAt = [&](size_t at) -> const Items * {
    for (size_t i = 0; at < body.size() && i < arguments.size(); ++i)
      if (body[at].is(macro.parameters[i]))
        return &arguments[i];
    return nullptr;
  };

  Items result;
  size_t leftStart = 0; // Where the left operand of a `##` would start; it may be empty.
  for (size_t at = 0; at < body.size(); ++at) {
    bool pastes = body[at].is("##");
    at += pastes;
    Token token = body[at];
    token.location = diags_.locateInMacro(token.location, name.location);
    Items piece{{token}};
    if (token.is("#") && argumentAt(at + 1))
      piece = {{stringize(*argumentAt(++at), token.location)}};
    else if (const Items *argument = argumentAt(at))
      piece = pastes || (at + 1 < body.size() && body[at + 1].is("##"))
                  ? *argument
                  : expand(*argument, depth + 1);
    for (const Item &item : piece)
      charge(1 + item.token.text.size() / bytesPerToken, name.location);

    if (!pastes) {
      leftStart = result.size();
    } else if (result.size() > leftStart && !piece.empty()) {
      std::string joined = fmt::format("{}{}", result.back().token.text, piece[0].token.text);
      piece[0] = {makeToken(joined, token.location)};
      result.pop_back();
    }
    result.insert(result.end(), piece.begin(), piece.end());
  }
  if (!result.empty()) {
    result[0].token.startsLine = name.startsLine;
    result[0].token.followsSpace = name.followsSpace;
  }
  return result;
}

Token Macros::stringize(const Items &argument, Location location) {
  std::string text;
  for (const Item &item : argument) {
    if (item.token.followsSpace && !text.empty())
      text += ' ';
    for (char letter : item.token.text) {
      if (letter == '"' || letter == '\\')
        text += '\\';
      text += letter;
    }
  }
  return makeToken('"' + text + '"', location);
}

Token Macros::makeToken(const std::string &text, Location location) {
  charge(text.size(), location);
  Tokens tokens = lex(diags_.addText("<macro>", text), diags_);
  if (tokens.size() != 1)
    fail(diags_, location, "'##' makes '{}', which is not one token", text);
  return {.kind = tokens[0].kind, .location = location, .text = tokens[0].text};
}

void Macros::charge(size_t tokens, Location location) {
  produced_ += tokens;
  if (produced_ > limits::tokens)
    fail(diags_, location, "macros expand to more than {} tokens", limits::tokens);
}

} // namespace costream
