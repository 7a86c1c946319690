// From preprocessed tokens to a syntax tree.
#pragma once

#include "frontend/Ast.h"
#include "frontend/Lexer.h"

#include <memory>

namespace costream {

/// Reports every syntax error that it can, and then gives null. A missing ';' alone is an error
/// that still gives a tree, so that the same run can check names and types. `prelude` may be null;
/// its type names are known from the start.
std::unique_ptr<ast::Unit> parseProgram(Tokens tokens, const ast::Unit *prelude,
                                        Diagnostics &diags);

/// The same for the expression of an `#if`.
std::unique_ptr<ast::Unit> parseCondition(Tokens tokens, Diagnostics &diags);

} // namespace costream
