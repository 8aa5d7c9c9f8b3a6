// Builds the predecessor lists of the flat control-flow graph.

#include "Flow.h"

#include "llvm/ADT/STLExtras.h"

#include <numeric>

namespace waveasm::finalize {

FlowGraph::FlowGraph(const MachineCode &code) : starts(code.blocks.size() + 1) {
  std::vector<std::pair<unsigned, unsigned>> all;
  for (unsigned from = 0; from < code.blocks.size(); ++from) {
    code.prefetchAfter(code.blocks[from]);
    for (unsigned to : code.successors(from)) {
      all.emplace_back(from, to);
      ++starts[to];
    }
  }
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  edges.resize(all.size());
  for (auto [from, to] : llvm::reverse(all))
    edges[--starts[to]] = from;
}

} // namespace waveasm::finalize
