// Rewrites that move the loops of a nest, and the loads and stores in them.
#pragma once

#include "transform/loops/Checks.h"

namespace costream::loops {

/// For each counted loop that is all that the counted `loop` does, give or take the loops between
/// them and scalars that it only reads: the same nest with that loop outermost. It is the same
/// program if the iterations of that loop are then independent.
std::vector<Stmt> findInterchanges(const Stmt &loop);

/// The iterations of the counted `loop`, one after another.
Block unroll(const Stmt &loop);

/// Unrolls the innermost loops that are short. A longer one that reads along an array takes several
/// iterations at a time, so that its loads can be packed.
Block unrollInnermost(const Block &code);

/// Moves the conditions of branches that hold loops into those loops, at the top level of `code`.
Block exposeLoops(const Block &code);

/// Whether `code` assigns `place` outside any branch or uncounted loop.
bool alwaysStores(const Block &code, const Expr &place);

/// Keeps a place in a scalar while a counted loop updates it over and over.
Block promoteToScalars(Block code, const Checks &checks);

} // namespace costream::loops
