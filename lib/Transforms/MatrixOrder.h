// Reorders the products of a matrix tile so that fewer of their factors are live at once.

#ifndef WAVEASM_LIB_TRANSFORMS_MATRIXORDER_H
#define WAVEASM_LIB_TRANSFORMS_MATRIXORDER_H

#include "DependenceGraph.h"

namespace waveasm {

/// Exchanges the products in `order` among their places. The result says only in which order to
/// ask for them: a product may now stand before the loads of its factors.
void regroupProducts(const DependenceGraph &graph, llvm::MutableArrayRef<uint32_t> order);

bool isMultiplyAdd(const DependenceGraph::Unit &unit);
/// The same for a tile of the result that is summed with plain multiply-adds. Returns whether there
/// is one.
bool regroupMultiplyAdds(const DependenceGraph &graph, llvm::MutableArrayRef<uint32_t> order);

} // namespace waveasm

#endif
