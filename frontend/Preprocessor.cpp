#include "frontend/Preprocessor.h"

#include "frontend/Failure.h"
#include "frontend/Limits.h"
#include "frontend/Macros.h"
#include "frontend/Prelude.h"

#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Path.h>

#include <algorithm>
#include <fstream>

namespace costream {
namespace {

using Line = std::span<const Token>;

/// The source text from the first token of `line` to the end of its last.
std::string_view textOf(Line line) { return {line.front().text.begin(), line.back().text.end()}; }

class Preprocessor {
public:
  Preprocessor(const FrontendOptions &options, ConditionTest holds, Diagnostics &diags)
      : options_(options), holds_(holds), diags_(diags), macros_(diags) {}

  Tokens run(const std::string &path) {
    process(diags_.addText("<built-in>", standardMacros));
    macros_.markStandard();
    for (std::string define : options_.defines) {
      size_t equals = define.find('=');
      define = equals == std::string::npos ? define + " 1" : define.replace(equals, 1, " ");
      Tokens line = lex(diags_.addText("<command line>", define), diags_);
      nameIn(line, {}, "-D");
      macros_.define(line);
    }
    processFile(path, {});
    return std::move(output_);
  }

private:
  struct Condition {
    Location location;
    bool isActive = false;
    bool isSettled = false; ///< No later branch can be taken.
    bool hasElse = false;
  };

  struct File {
    std::string path;
    std::vector<Condition> conditions;

    bool isActive() const { return conditions.empty() || conditions.back().isActive; }
  };

  void processFile(const std::string &path, Location from) {
    if (++depth_ > limits::nesting)
      fail(diags_, from, "includes nest more than {} deep; guard the file with '#pragma once'",
           limits::nesting);
    std::string_view text = read(path, from);
    if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF"))
      fail(diags_, from, "'{}' is in UTF-16; save it as UTF-8", path);
    process(text, path);
    --depth_;
  }

  std::string_view read(const std::string &path, Location from) {
    auto count = [&](uint64_t bytes) {
      if ((bytesRead_ += bytes) > limits::sourceBytes)
        fail(diags_, from, "with '{}', the program is larger than the limit of {} MiB", path,
             limits::sourceBytes >> 20);
    };
    llvm::sys::fs::file_status status;
    std::error_code failure = llvm::sys::fs::status(path, status);
    if (llvm::sys::fs::is_other(status)) { // A pipe or a device, which may never end.
      std::string text;
      std::ifstream stream(path, std::ios::binary);
      for (char letter = 0; stream.get(letter); text += letter)
        count(1);
      return diags_.addText(path, text);
    }
    count(status.getSize());
    std::optional<std::string_view> text = diags_.readFile(path, failure);
    if (!text)
      fail(diags_, from, "cannot read '{}': {}", path, failure.message());
    return *text;
  }

  void process(std::string_view text, const std::string &path = {}) {
    Tokens tokens = lex(text, diags_);
    tokensRead_ += tokens.size();
    if (tokensRead_ > limits::tokens)
      fail(diags_, tokens.back().location, "the program has more than {} tokens", limits::tokens);

    File file{path};
    auto startsDirective = [](const Token &token) { return token.startsLine && token.is("#"); };
    for (auto at = tokens.begin(); at != tokens.end();) {
      auto hash = std::find_if(at, tokens.end(), startsDirective);
      if (file.isActive()) {
        Tokens expanded = macros_.expand(Line(at, hash));
        output_.insert(output_.end(), expanded.begin(), expanded.end());
      }
      if (hash == tokens.end())
        break;
      at = std::find_if(hash + 1, tokens.end(), [](const Token &t) { return t.startsLine; });
      if (at != hash + 1)
        obey(hash[1], Line(hash + 2, at), file);
    }
    if (!file.conditions.empty())
      fail(diags_, file.conditions.back().location, "this condition has no #endif");
  }

  void obey(const Token &directive, Line rest, File &file) {
    if (obeyCondition(directive, rest, file) || !file.isActive())
      return;
    if (directive.is("define")) {
      nameIn(rest, directive.location, "#define");
      macros_.define(rest);
    } else if (directive.is("undef")) {
      macros_.undefine(nameIn(rest, directive.location, "#undef"));
    } else if (directive.is("include")) {
      include(directive, rest, file);
    } else if (directive.is("error")) {
      fail(diags_, directive.location, "{}", rest.empty() ? "#error" : textOf(rest));
    } else if (directive.is("warning")) {
      diags_.warning(directive.location, "{}", rest.empty() ? "#warning" : textOf(rest));
    } else if (directive.is("pragma")) {
      if (!rest.empty() && rest[0].is("once"))
        includedOnce_.push_back(file.path);
    } else {
      diags_.error(directive.location, "unknown directive '#{}'{}", directive.text,
                   suggest(directive.text, {"define", "undef", "include", "if", "ifdef", "ifndef",
                                            "elif", "else", "endif", "error", "pragma"}));
    }
  }

  /// Whether `directive` is one of the `#if` family.
  bool obeyCondition(const Token &directive, Line rest, File &file) {
    if (directive.is("if") || directive.is("ifdef") || directive.is("ifndef"))
      file.conditions.push_back({.location = directive.location, .isSettled = !file.isActive()});
    else if (!directive.is("elif") && !directive.is("else") && !directive.is("endif"))
      return false;
    if (file.conditions.empty())
      fail(diags_, directive.location, "#{} without #if", directive.text);
    if (directive.is("endif")) {
      file.conditions.pop_back();
      return true;
    }
    Condition &condition = file.conditions.back();
    if (condition.hasElse)
      fail(diags_, directive.location, "#{} after #else", directive.text);
    condition.hasElse = directive.is("else");
    condition.isActive = !condition.isSettled && (condition.hasElse || test(directive, rest));
    condition.isSettled |= condition.isActive;
    return true;
  }

  bool test(const Token &directive, Line rest) {
    if (directive.text.ends_with("def"))
      return macros_.isDefined(nameIn(rest, directive.location, directive.text)) ==
             directive.is("ifdef");
    auto truth = [](const Token &at, bool value) {
      return Token{.kind = Token::Kind::Number, .location = at.location, .text = value ? "1" : "0"};
    };
    Tokens tokens;
    for (size_t at = 0; at < rest.size(); ++at) {
      const Token &token = rest[at];
      tokens.push_back(token);
      if (!token.is("defined"))
        continue;
      bool isEnclosed = at + 3 < rest.size() && rest[at + 1].is("(") && rest[at + 3].is(")");
      std::string_view name = nameIn(rest.subspan(at + 1 + isEnclosed), token.location, "defined");
      tokens.back() = truth(token, macros_.isDefined(name));
      at += isEnclosed ? 3 : 1;
    }
    tokens = macros_.expand(tokens);
    if (tokens.empty())
      fail(diags_, directive.location, "#{} needs a condition", directive.text);
    for (Token &token : tokens)
      if (token.kind == Token::Kind::Name)
        token = truth(token, token.is("true"));
    return holds_(tokens, diags_);
  }

  std::string_view nameIn(Line line, Location location, std::string_view user) {
    if (line.empty() || line[0].kind != Token::Kind::Name)
      fail(diags_, line.empty() ? location : line[0].location, "'{}' needs a macro's name", user);
    return line[0].text;
  }

  void include(const Token &directive, Line rest, const File &file) {
    bool isAngled = rest.size() > 2 && rest.front().is("<") && rest.back().is(">");
    Tokens quoted = isAngled ? Tokens() : macros_.expand(rest);
    if (!isAngled && (quoted.size() != 1 || quoted[0].kind != Token::Kind::String))
      fail(diags_, directive.location, "#include needs \"FILE\" or <FILE>");
    std::string_view name = isAngled ? textOf(rest) : quoted[0].text;
    name = name.substr(1, name.size() - 2);

    std::vector<std::string> folders = options_.includeDirs;
    if (!isAngled)
      folders.insert(folders.begin(), llvm::sys::path::parent_path(file.path).str());
    for (const std::string &folder : folders) {
      llvm::SmallString<128> path(name.starts_with('/') ? "" : folder);
      llvm::sys::path::append(path, name);
      if (!llvm::sys::fs::is_regular_file(path))
        continue;
      auto isSame = [&](const std::string &seen) { return llvm::sys::fs::equivalent(seen, path); };
      if (std::none_of(includedOnce_.begin(), includedOnce_.end(), isSame))
        processFile(path.str().str(), rest[0].location);
      return;
    }
    if (!isStandardHeader(name))
      fail(diags_, rest[0].location, "cannot find '{}'; name its folder with -I", name);
  }

  const FrontendOptions &options_;
  ConditionTest holds_;
  Diagnostics &diags_;
  Macros macros_;
  Tokens output_;
  std::vector<std::string> includedOnce_;
  uint64_t bytesRead_ = 0;
  size_t tokensRead_ = 0;
  int depth_ = 0;
};

} // namespace

std::optional<Tokens> preprocess(const std::string &path, const FrontendOptions &options,
                                 ConditionTest holds, Diagnostics &diags) {
  Tokens tokens;
  attempt([&] { tokens = Preprocessor(options, holds, diags).run(path); });
  if (diags.hasErrors())
    return std::nullopt;
  return tokens;
}

} // namespace costream
