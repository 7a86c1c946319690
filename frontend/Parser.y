// COStream's grammar: C without goto and unions, and the statements that build a graph.
// ParseState feeds it tokens and tells type names from other names.
%require "3.6"
%language "c++"
%define api.namespace {costream}
%define api.parser.class {Parser}
%define api.token.raw
%define api.token.prefix {T_}
%define api.value.type variant
%define api.value.automove
%define parse.error custom
%define parse.lac full
%param {ParseState &state}
%expect 0

%code requires {
#include "frontend/Ast.h"
#include "frontend/Lexer.h"

namespace costream {
class ParseState;
}
}

%code {
#include "frontend/ParseState.h"

using E = costream::ast::Expr::Kind;
using S = costream::ast::Stmt::Kind;
using Derived = costream::ast::Derivation::Kind;
using Specified = costream::ast::Specifier::Kind;

namespace {
int yylex(costream::Parser::semantic_type *value, costream::ParseState &state) {
  return state.next(*value);
}

template <class Item, class Last>
std::vector<Item> append(std::vector<Item> items, Last last) {
  items.push_back(std::move(last));
  return items;
}
} // namespace
}

/* A token's alias is its spelling, unless it has a space. */
%token START_PROGRAM "a program" START_CONDITION "a condition"
%token <const Token *>
  NAME "a name" TYPE_NAME "a type's name" NUMBER "a number" CHARACTER "a character" STRING "a string"
  BASIC_TYPE "a type" QUALIFIER "a qualifier" COMPOUND_ASSIGN "an assignment"
  COMPOSITE "composite" INPUT "input" OUTPUT "output" STREAM "stream" PARAM "param" ADD "add"
  INIT "init" WORK "work" WINDOW "window" PIPELINE "pipeline" SPLITJOIN "splitjoin"
  SPLIT "split" JOIN "join"
  IF "if" ELSE "else" FOR "for" WHILE "while" DO "do" SWITCH "switch" CASE "case" DEFAULT "default"
  BREAK "break" CONTINUE "continue" RETURN "return" STRUCT "struct" ENUM "enum" SIZEOF "sizeof"
  SEMICOLON ";" COMMA "," OPEN "(" CLOSE ")" OPEN_BRACKET "[" CLOSE_BRACKET "]" OPEN_BRACE "{"
  CLOSE_BRACE "}" COLON ":" QUESTION "?" DOT "." ARROW "->" ASSIGN "=" INCREMENT "++" DECREMENT "--"
  PLUS "+" MINUS "-" STAR "*" SLASH "/" PERCENT "%" TILDE "~" BANG "!" AMPERSAND "&" BAR "|"
  CARET "^" SHIFT_LEFT "<<" SHIFT_RIGHT ">>" AND "&&" OR "||"
  LESS "<" GREATER ">" LESS_EQUAL "<=" GREATER_EQUAL ">=" EQUAL "==" NOT_EQUAL "!="

%nterm <const Token *> name tag unary_operator
%nterm <ast::Expr *> string list
%nterm <const ast::Expr *> primary postfix unary cast binary conditional assignment expression
%nterm <const ast::Expr *> optional_expression initializer named_call
%nterm <ast::Exprs> arguments argument_list
%nterm <const ast::Specifier *> specifier
%nterm <std::vector<const ast::Specifier *>> specifiers
%nterm <ast::Declarator *> declarator direct_declarator abstract direct_abstract
%nterm <const ast::Declarator *> declared init_declarator enumerator
%nterm <std::vector<const ast::Declarator *>> init_declarators declarators enumerators
%nterm <ast::Derivation> pointer suffix
%nterm <const ast::Declaration *> declaration named parameter type_name stream_field port_name
%nterm <ast::Declarations> fields stream_fields parameters params param_list
%nterm <std::vector<ast::Port>> ports port_list
%nterm <ast::Operator *> operator_parts
%nterm <std::vector<ast::Window>> windows
%nterm <const ast::Stmt *> statement block simple_statement graph_statement
%nterm <std::vector<const ast::Stmt *>> statements
%nterm <bool> closing direction
%nterm <std::pair<ast::Stmt::Kind, const Token *>> structure

/* An `else`, and a `;` after a closing brace, belong to the nearest statement that can take them. */
%precedence ENDED
%precedence "else" ";"
%left "||"
%left "&&"
%left "|"
%left "^"
%left "&"
%left "==" "!="
%left "<" ">" "<=" ">="
%left "<<" ">>"
%left "+" "-"
%left "*" "/" "%"

%%

start
  : START_PROGRAM definitions
  | START_CONDITION expression { state.unit.condition = $2; }
  ;

definitions
  : %empty
  | definitions ";"
  | definitions declaration { state.unit.declarations.push_back($2); }
  | definitions specifiers declarator block
      { state.unit.declarations.push_back(state.keep(ast::Declaration{$2, {$3}, $4})); }
  | definitions composite
  | definitions error composite
  | definitions error block
  | definitions error ";"
  ;

/* Composites and operators */

composite
  : "composite" NAME "(" ports ")" "{" params statements "}"
      {
        const Token *name = $2;
        const ast::Stmt *body = state.stmt({.location = $6->location, .statements = $8});
        state.unit.composites.push_back(
            state.keep(ast::Composite{name->text, name->location, $4, $7, body}));
      }
  ;

ports: %empty {} | port_list;

port_list
  : direction port_name { $$ = {{$1, $2}}; }
  | port_list "," direction port_name { $$ = append($1, ast::Port{$3, $4}); }
  | port_list "," port_name { $$ = $1; $$.push_back(state.likeLastPort($$.back(), $3)); }
  ;

direction: "input" { $$ = true; } | "output" { $$ = false; };

port_name
  : specifiers NAME { $$ = state.parameter(state.keep(ast::Declaration{$1, {state.declarator($2)}})); }
  | NAME { $$ = state.parameter(state.keep(ast::Declaration{{}, {state.declarator($1)}})); }
  ;

params
  : %empty {}
  | param_list ";"
  | param_list error ";" { $$ = $1; }
  | params "param" error ";" { $$ = $1; }
  ;

param_list
  : params "param" specifiers declared { $$ = append($1, state.keep(ast::Declaration{$3, {$4}})); }
  | param_list "," specifiers declared { $$ = append($1, state.keep(ast::Declaration{$3, {$4}})); }
  | param_list "," declared
      { $$ = $1; $$.push_back(state.keep(ast::Declaration{$$.back()->specifiers, {$3}})); }
  ;

graph_statement
  : expression "{" operator_parts "}" closing { $$ = state.operatorStmt($1, $3, $4, $5); }
  | structure "(" arguments ")" block closing { $$ = state.structure($1, nullptr, $3, $5); }
  | unary "=" structure "(" arguments ")" block closing { $$ = state.structure($3, $1, $5, $7); }
  | "add" structure block closing
      {
        auto [kind, keyword] = $2;
        const ast::Stmt *body = state.stmt({kind, keyword->location, nullptr, $3});
        $$ = state.stmt({S::Add, $1->location, nullptr, body});
      }
  | "add" named_call ";" { $$ = state.stmt({S::Add, $1->location, $2}); }
  | "split" named_call ";" { $$ = state.stmt({S::Split, $1->location, $2}); }
  | "join" named_call ";" { $$ = state.stmt({S::Join, $1->location, $2}); }
  ;

structure
  : "pipeline" { $$ = {S::Pipeline, $1}; }
  | "splitjoin" { $$ = {S::Splitjoin, $1}; }
  ;

closing: %empty %prec ENDED { $$ = false; } | ";" { $$ = true; };

named_call: name "(" arguments ")" { $$ = state.call(state.expr(E::Name, $1), $3); };

name: NAME | TYPE_NAME;

operator_parts
  : %empty { $$ = state.keep(ast::Operator{}); }
  | operator_parts ";" { $$ = $1; }
  | operator_parts declaration { $$ = $1; $$->state.push_back($2); }
  | operator_parts "init" block { $$ = $1; state.setOnce($$->init, $2, $3); }
  | operator_parts "work" block { $$ = $1; state.setOnce($$->work, $2, $3); }
  | operator_parts "window" "{" windows "}"
      {
        $$ = $1;
        for (const ast::Window &window : $4)
          $$->windows.push_back(window);
      }
  | operator_parts error ";" { $$ = $1; }
  | operator_parts error block { $$ = $1; }
  ;

windows
  : %empty {}
  | windows name named_call ";" { $$ = append($1, ast::Window{state.expr(E::Name, $2), $3}); }
  | windows error ";" { $$ = $1; }
  ;

/* Statements */

block
  : "{" statements "}" { $$ = state.stmt({.location = $1->location, .statements = $2}); }
  | "{" statements error "}" { $$ = state.stmt({}); }
  ;

statements
  : %empty {}
  | statements statement { $$ = append($1, $2); }
  | statements "case" conditional ":" { $$ = append($1, state.stmt({S::Case, $2->location, $3})); }
  | statements "default" ":" { $$ = append($1, state.stmt({S::Case, $2->location})); }
  ;

simple_statement
  : ";" { $$ = state.stmt({S::Block, $1->location}); }
  | expression ";" { const ast::Expr *expr = $1; $$ = state.stmt({S::Expression, expr->location, expr}); }
  | declaration { $$ = state.declarationStmt($1); }
  ;

statement
  : simple_statement
  | graph_statement
  | block
  | "if" "(" expression ")" statement %prec ENDED { $$ = state.stmt({S::If, $1->location, $3, $5}); }
  | "if" "(" expression ")" statement "else" statement
      { $$ = state.stmt({S::If, $1->location, $3, $5, $7}); }
  | "while" "(" expression ")" statement { $$ = state.stmt({S::For, $1->location, $3, $5}); }
  | "do" statement "while" "(" expression ")" ";" { $$ = state.stmt({S::Do, $1->location, $5, $2}); }
  | "for" "(" simple_statement optional_expression ";" optional_expression ")" statement
      { $$ = state.stmt({S::For, $1->location, $4, $8, nullptr, $3, $6}); }
  | "switch" "(" expression ")" block { $$ = state.stmt({S::Switch, $1->location, $3, $5}); }
  | "break" ";" { $$ = state.stmt({S::Break, $1->location}); }
  | "continue" ";" { $$ = state.stmt({S::Continue, $1->location}); }
  | "return" optional_expression ";" { $$ = state.stmt({S::Return, $1->location, $2}); }
  | error ";" { $$ = state.stmt({}); }
  | error block { $$ = $2; }
  ;

/* Declarations */

declaration
  : specifiers ";" { $$ = state.keep(ast::Declaration{$1}); }
  | specifiers init_declarators ";" { $$ = state.keep(ast::Declaration{$1, $2}); }
  ;

specifiers
  : specifier { $$ = {$1}; }
  | specifiers specifier { $$ = append($1, $2); }
  ;

specifier
  : BASIC_TYPE { $$ = state.specifier(Specified::Keyword, $1); }
  | QUALIFIER { $$ = state.specifier(Specified::Keyword, $1); }
  | TYPE_NAME { $$ = state.specifier(Specified::TypeName, $1); }
  | "struct" NAME { $$ = state.specifier(Specified::Struct, $2); }
  | "enum" NAME { $$ = state.specifier(Specified::Enum, $2); }
  | "struct" tag "{" fields "}" { $$ = state.definition(Specified::Struct, $1, $2, $4, {}); }
  | "enum" tag "{" enumerators optional_comma "}"
      { $$ = state.definition(Specified::Enum, $1, $2, {}, $4); }
  | "stream" "<" stream_fields ">" { $$ = state.definition(Specified::Stream, $1, nullptr, $3, {}); }
  ;

tag: %empty { $$ = nullptr; } | NAME;

optional_comma: %empty | ",";

fields
  : %empty {}
  | fields specifiers declarators ";" { $$ = append($1, state.keep(ast::Declaration{$2, $3})); }
  | fields error ";" { $$ = $1; }
  ;

stream_fields
  : stream_field { $$ = {$1}; }
  | stream_fields "," stream_field { $$ = append($1, $3); }
  ;

stream_field: named | specifiers { $$ = state.keep(ast::Declaration{$1, {state.declarator(nullptr)}}); };

enumerators
  : enumerator { $$ = {$1}; }
  | enumerators "," enumerator { $$ = append($1, $3); }
  ;

enumerator
  : NAME { $$ = state.declarator($1); }
  | NAME "=" conditional { $$ = state.initialize(state.declarator($1), $3); }
  ;

declarators
  : declarator { $$ = {$1}; }
  | declarators "," declarator { $$ = append($1, $3); }
  ;

init_declarators
  : init_declarator { $$ = {$1}; }
  | init_declarators "," init_declarator { $$ = append($1, $3); }
  ;

init_declarator
  : declared
  | declarator "=" initializer { $$ = state.declare(state.initialize($1, $3)); }
  ;

declared: declarator { $$ = state.declare($1); };

initializer
  : assignment
  | list optional_comma "}" { $$ = $1; }
  | "{" "}" { $$ = state.expr(E::List, $1); }
  | "{" error "}" { $$ = state.expr(E::List, $1); }
  | list error "}" { $$ = $1; }
  ;

list
  : "{" initializer { $$ = state.expr(E::List, $1, {$2}); }
  | list "," initializer { $$ = $1; $$->operands.push_back($3); }
  ;

declarator
  : direct_declarator
  | pointer declarator { $$ = state.derive($2, $1); }
  ;

direct_declarator
  : NAME { $$ = state.declarator($1); }
  | "(" declarator ")" { $$ = $2; }
  | direct_declarator suffix { $$ = state.derive($1, $2); }
  ;

abstract
  : direct_abstract
  | pointer { $$ = state.derive(state.declarator(nullptr), $1); }
  | pointer abstract { $$ = state.derive($2, $1); }
  ;

direct_abstract
  : "(" abstract ")" { $$ = $2; }
  | suffix { $$ = state.derive(state.declarator(nullptr), $1); }
  | direct_abstract suffix { $$ = state.derive($1, $2); }
  ;

pointer
  : "*" { $$ = {Derived::Pointer, $1->location}; }
  | pointer QUALIFIER { $$ = $1; if ($2->is("const")) $$.kind = Derived::ConstPointer; }
  ;

suffix
  : "[" optional_expression "]" { $$ = {Derived::Array, $1->location, $2}; }
  | "(" ")" { $$ = {Derived::Function, $1->location}; }
  | "(" parameters ")" { $$ = {Derived::Function, $1->location, nullptr, $2}; }
  ;

parameters
  : parameter { $$ = {$1}; }
  | parameters "," parameter { $$ = append($1, $3); }
  ;

parameter: named { $$ = state.parameter($1); } | type_name;

named: specifiers declarator { $$ = state.keep(ast::Declaration{$1, {$2}}); };

type_name
  : specifiers { $$ = state.keep(ast::Declaration{$1, {state.declarator(nullptr)}}); }
  | specifiers abstract { $$ = state.keep(ast::Declaration{$1, {$2}}); }
  ;

/* Expressions */

optional_expression: %empty { $$ = nullptr; } | expression;

expression
  : assignment
  | expression "," assignment { $$ = state.expr(E::Comma, $2, {$1, $3}); }
  ;

assignment
  : conditional
  | unary "=" assignment { $$ = state.expr(E::Assign, $2, {$1, $3}); }
  | unary COMPOUND_ASSIGN assignment { $$ = state.expr(E::Assign, $2, {$1, $3}); }
  ;

conditional
  : binary
  | binary "?" expression ":" conditional { $$ = state.expr(E::Conditional, $2, {$1, $3, $5}); }
  ;

binary
  : cast
  | binary "||" binary { $$ = state.expr(E::Logical, $2, {$1, $3}); }
  | binary "&&" binary { $$ = state.expr(E::Logical, $2, {$1, $3}); }
  | binary "|" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary "^" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary "&" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary "==" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary "!=" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary "<" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary ">" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary "<=" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary ">=" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary "<<" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary ">>" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary "+" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary "-" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary "*" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary "/" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  | binary "%" binary { $$ = state.expr(E::Binary, $2, {$1, $3}); }
  ;

cast
  : unary
  | "(" type_name ")" cast { $$ = state.expr(E::Cast, $1, {$4}, $2); }
  ;

unary
  : postfix
  | unary_operator cast { $$ = state.expr(E::Unary, $1, {$2}); }
  | "++" unary { $$ = state.expr(E::Prefix, $1, {$2}); }
  | "--" unary { $$ = state.expr(E::Prefix, $1, {$2}); }
  | "sizeof" unary { $$ = state.expr(E::Sizeof, $1, {$2}); }
  | "sizeof" "(" type_name ")" { $$ = state.expr(E::Sizeof, $1, {}, $3); }
  ;

unary_operator: "+" | "-" | "!" | "~" | "*" | "&";

postfix
  : primary
  | postfix "[" expression "]" { $$ = state.expr(E::Index, $2, {$1, $3}); }
  | postfix "(" arguments ")" { $$ = state.call($1, $3); }
  | postfix "." NAME { $$ = state.expr(E::Member, $3, {$1}); }
  | postfix "->" NAME { $$ = state.expr(E::Member, $3, {state.expr(E::Unary, $2, {$1})}); }
  | postfix "++" { $$ = state.expr(E::Postfix, $2, {$1}); }
  | postfix "--" { $$ = state.expr(E::Postfix, $2, {$1}); }
  ;

arguments: %empty {} | argument_list;

argument_list
  : assignment { $$ = {$1}; }
  | argument_list "," assignment { $$ = append($1, $3); }
  ;

primary
  : NAME { $$ = state.expr(E::Name, $1); }
  | NUMBER { $$ = state.expr(E::Number, $1); }
  | CHARACTER { $$ = state.expr(E::Character, $1); }
  | string { $$ = $1; }
  | "(" expression ")" { $$ = $2; }
  ;

string
  : STRING { $$ = state.expr(E::String, $1); }
  | string STRING { $$ = $1; $$->operands.push_back(state.expr(E::String, $2)); }
  ;

%%
