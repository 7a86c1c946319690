// What every program has from C's standard headers without including them. A program may declare
// any of these names itself.
#pragma once

#include <string_view>

namespace costream {

extern const std::string_view standardMacros;
/// Types and host functions. The math functions are not here, since they are operations of the IR.
extern const std::string_view standardDeclarations;

/// Whether including `name` may do nothing.
bool isStandardHeader(std::string_view name);

} // namespace costream
