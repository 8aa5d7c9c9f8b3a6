// Computes cheap values again where holding them would raise the peak of live registers.

#ifndef WAVEASM_LIB_TRANSFORMS_REMATERIALIZE_H
#define WAVEASM_LIB_TRANSFORMS_REMATERIALIZE_H

#include "DependenceGraph.h"

namespace waveasm {

/// Up to `free`, registers cost nothing. Returns whether `liveness` is now out of date.
bool rematerialize(Kernel &kernel, const Liveness &liveness, Pressure free);

} // namespace waveasm

#endif
