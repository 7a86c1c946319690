// The values of C's literals. Each function throws `Failure` after an error.
#pragma once

#include "frontend/Ast.h"
#include "ir/Value.h"

namespace costream {

class Diagnostics;

/// Its type is the one that C gives it.
Value readNumber(const ast::Expr &literal, Diagnostics &diags);
/// A `char`, as in C++.
Value readCharacter(const ast::Expr &literal, Diagnostics &diags);
/// With the literals that follow it joined on, and no closing zero.
std::string readString(const ast::Expr &literal, Diagnostics &diags);

} // namespace costream
