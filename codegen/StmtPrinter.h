// Prints operators' and functions' statements, in either dialect.
#pragma once

#include "codegen/ExprPrinter.h"

namespace costream {

/// The lines that run `code`, which is what `exprs` was made for, and go on to the next line when
/// it returns without a value. The caller binds windows and state before, and puts
/// `exprs.constants()` in front. Host code needs `context`; device code that has checks or calls
/// needs `failed`.
///
/// Device code carries on after a failed check. With `leavesOnFault`, a loop that this could keep
/// from ending gives up instead.
std::string printStatements(Module &module, ExprPrinter &exprs, const Block &code,
                            bool leavesOnFault = false);

/// Defines in `module` the functions that `code` calls, and gives the sites of their checks.
SiteRange defineCallees(Module &module, const Block &code);

} // namespace costream
