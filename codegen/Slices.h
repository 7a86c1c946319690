// Passes values between two phases through local memory that cannot hold them all at once.
#pragma once

#include "codegen/TileWriter.h"

namespace costream {

/// `results` are the variables that hold each store of `phase`, whose buffer takes turns. Gives,
/// for each term of the next phase that loads from that buffer, the variable that now holds it.
std::vector<std::string> printTurns(TileWriter &out, const Phase &phase,
                                    const std::vector<std::string> &results);

} // namespace costream
