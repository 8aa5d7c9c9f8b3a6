// A branch reaches 128 KiB each way. One that must go further hops through islands of s_branch,
// which need no register, leave SCC alone and only lengthen the paths that hazards were checked on.

#include "Steps.h"

#include <map>

using namespace waveasm;
using namespace waveasm::finalize;

namespace {

constexpr int64_t kReach = 128 * 1024;
/// The islands are not counted in any distance, so a hop leaves room for thousands of branches.
constexpr int64_t kLongestHop = 96 * 1024, kIslandSpacing = 32 * 1024;
/// Covers the padding before the second entry of a kernel with preloaded arguments.
constexpr int64_t kSlack = 512;
constexpr unsigned kLargestInst = 36;

/// A place between two instructions where an island may go.
struct Site {
  unsigned block;
  size_t index;
  int64_t address;
  /// The island's branch for each final target that passes through it.
  std::map<unsigned, MachineInst *> hops;
};

struct PlacedBranch {
  MachineInst *inst;
  int64_t address;
};

class Relaxer {
public:
  explicit Relaxer(MachineCode &code) : code(code) {}

  void run() {
    measure();
    if (llvm::all_of(branches, [&](const PlacedBranch &branch) {
          return std::abs(distanceOf(branch)) < kReach - kSlack;
        }))
      return;
    for (const PlacedBranch &branch : branches)
      route(branch);
    rebuild();
  }

private:
  int64_t distanceOf(const PlacedBranch &branch) const {
    return starts[branch.inst->modifiers.target] - branch.address;
  }
  void measure();
  void route(PlacedBranch branch);
  void rebuild();

  MachineCode &code;
  std::vector<int64_t> starts;
  std::vector<Site> sites;
  std::vector<PlacedBranch> branches;
  /// Branches that go to an island, with the branch there.
  std::vector<std::pair<MachineInst *, MachineInst *>> links;
};

void Relaxer::measure() {
  int64_t address = 0, lastSite = 0;
  for (auto [number, block] : llvm::enumerate(code.blocks)) {
    code.prefetchAfter(block);
    starts.push_back(address);
    // No island goes inside a clause or a VOPD pair.
    unsigned covered = 0;
    for (auto [index, inst] : llvm::enumerate(block.insts)) {
      if (address - lastSite >= kIslandSpacing && !covered &&
          inst->encoding != Encoding::DualSecond)
        sites.push_back({unsigned(number), index, lastSite = address, {}});
      covered -= covered != 0;
      if (inst->opcode == Opcode::s_clause)
        covered = (inst->modifiers.imm & 63) + 1;
      if (inst->row().has(flag::Branch))
        branches.push_back({inst, address});
      address += sizeInBytes(*inst, code.kernel.target);
    }
  }
}

void Relaxer::route(PlacedBranch branch) {
  unsigned target = branch.inst->modifiers.target;
  while (std::abs(distanceOf(branch)) > kLongestHop) {
    bool forward = distanceOf(branch) > 0;
    int64_t limit = branch.address + (forward ? kLongestHop : -kLongestHop);
    auto beyond = llvm::partition_point(sites, [&](const Site &s) { return s.address < limit; });
    Site &site = *(beyond - forward);
    auto [hop, isNew] = site.hops.try_emplace(target);
    if (isNew) {
      hop->second = code.create(Opcode::s_branch, {}, branch.inst->location,
                                "a stage of a branch that is out of range");
      hop->second->modifiers.target = target;
    }
    links.push_back({branch.inst, hop->second});
    if (!isNew)
      return;
    branch = {hop->second, site.address};
  }
}

void Relaxer::rebuild() {
  std::vector<MachineBlock> blocks;
  std::vector<unsigned> renumbered;
  std::map<const MachineInst *, unsigned> blockOfHop;
  auto site = sites.begin();
  for (auto [number, block] : llvm::enumerate(code.blocks)) {
    renumbered.push_back(blocks.size());
    blocks.emplace_back();
    auto next = block.insts.begin();
    for (; site != sites.end() && site->block == number; ++site) {
      if (site->hops.empty())
        continue;
      MachineInst *around = code.create(Opcode::s_branch, {}, block.insts[site->index]->location,
                                        "jumps over the stages of long branches");
      around->modifiers.target = blocks.size() + site->hops.size();
      blocks.back().insts.assign(next, block.insts.begin() + site->index);
      blocks.back().insts.push_back(around);
      next = block.insts.begin() + site->index;
      for (auto [target, hop] : site->hops) {
        blockOfHop[hop] = blocks.size();
        blocks.push_back({{hop}});
        branches.push_back({hop, site->address});
      }
      blocks.emplace_back();
    }
    blocks.back().insts.assign(next, block.insts.end());
  }
  for (const PlacedBranch &branch : branches)
    branch.inst->modifiers.target = renumbered[branch.inst->modifiers.target];
  for (auto [branch, hop] : links)
    branch->modifiers.target = blockOfHop[hop];
  code.blocks = std::move(blocks);
}

} // namespace

void finalize::relaxBranches(MachineCode &code) {
  if (int64_t(countInstructions(code) * kLargestInst) >= kReach - kSlack)
    Relaxer(code).run();
}
