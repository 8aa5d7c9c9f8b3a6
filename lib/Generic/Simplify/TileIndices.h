// Front ends give each element of a tile its own index, such as `(lane + 64) + trip`, or its own
// carried offset. Left so, each would hold a register all through the loop over tiles. Here they
// become one value plus constants.

#ifndef WAVEASM_LIB_GENERIC_SIMPLIFY_TILEINDICES_H
#define WAVEASM_LIB_GENERIC_SIMPLIFY_TILEINDICES_H

#include "Sums.h"

namespace waveasm::gen {

/// Whether the body is a loop's, with enough masked accesses for their indices' registers to
/// matter.
bool isLoopOverTiles(const Body &body);
/// For an If or a masked buffer access: adds the constants last, in the offset and in the mask.
void regroupMasked(Sums &sums, Node &node);
/// Of the lane values that stay a constant apart, carries only the first. Returns whether there
/// were any.
bool mergeCounters(Sums &sums, Node &loop);

} // namespace waveasm::gen

#endif
