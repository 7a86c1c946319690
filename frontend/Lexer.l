/* C's preprocessing tokens. See Lexer.h. */
%option reentrant prefix="costream_" 8bit never-interactive
%option noyywrap nounput noinput nodefault warn

%{
#include "frontend/Lexer.h"

#include "frontend/Limits.h"
#include "ir/Diagnostics.h"

using Kind = costream::Token::Kind;

namespace {
enum Filler { End = 0, Space = -1, Newline = -2, OpenComment = -3 };
int token(Kind kind) { return static_cast<int>(kind) + 1; }
} // namespace
%}

%%

[ \t\f\v\x1a]+ |
\\[ \t]*\n |
"/*"([^*]|\*+[^*/])*\*+"/"                  return Space;
  /* Unlike in C, a backslash does not continue this comment: a GB18030 letter can end in one. */
"//"[^\n]*                                  return Space;
"/*"([^*]|\*+[^*/])*\**                     return OpenComment;
\n                                          return Newline;

[A-Za-z_][A-Za-z0-9_]*                      return token(Kind::Name);
\.?[0-9]([A-Za-z0-9_.]|[eEpP][+-])*         return token(Kind::Number);
'([^'\\\n]|\\(.|\n))*'                      return token(Kind::Character);
\"([^"\\\n]|\\(.|\n))*\"                    return token(Kind::String);

"..."|"->"|"++"|"--"|"&&"|"||"|"##" |
("<<"|">>"|[-+*/%&|^<>=!])=? |
[][(){}.,;:?~#]                             return token(Kind::Punctuator);

\"([^"\\\n]|\\.)* |
[\x80-\xff]+ |
.                                           return token(Kind::Stray);

%%

costream::Tokens costream::lex(std::string_view text, Diagnostics &diags) {
  yyscan_t scanner = nullptr;
  yylex_init(&scanner);
  yy_scan_bytes(text.data(), static_cast<int>(text.size()), scanner);

  Tokens tokens;
  Token next{.startsLine = true};
  for (int match = yylex(scanner); match != End && tokens.size() <= limits::tokens;
       match = yylex(scanner)) {
    next.text = text.substr(0, yyget_leng(scanner));
    text.remove_prefix(next.text.size());
    if (match == OpenComment)
      diags.error(diags.locate(next.text.substr(0, 2)), "this comment never ends; close it with '*/'");
    if (match < End) {
      next.followsSpace = true;
      next.startsLine |= match == Newline;
      continue;
    }
    next.kind = static_cast<Kind>(match - 1);
    next.location = diags.locate(next.text);
    if ((next.kind == Kind::Name || next.kind == Kind::Number) && next.text.size() > limits::wordBytes)
      diags.error(next.location, "this word is longer than the limit of {} letters", limits::wordBytes);
    tokens.push_back(next);
    next = {};
  }
  yylex_destroy(scanner);
  return tokens;
}
