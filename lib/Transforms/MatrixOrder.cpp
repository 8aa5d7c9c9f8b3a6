// Front ends finish one tile of the result before the next, so every factor is needed until nearly
// the end. Here the next product is the one that needs the fewest registers loaded, which goes
// through the tiles one step of the sum at a time. Each sum keeps the order of its terms.

#include "MatrixOrder.h"

using namespace mlir;

namespace waveasm {
namespace {

using Pipe = DependenceGraph::Pipe;

/// Products that nothing but their accumulators keeps in order.
class Run {
public:
  explicit Run(const DependenceGraph &graph) : graph(graph) {}

  bool feeds(uint32_t unit) const {
    return llvm::any_of(graph.predecessors(unit),
                        [&](auto edge) { return edge.delay && numbers.contains(edge.unit); });
  }

  void add(uint32_t &place) {
    Product product{place, &place};
    for (unsigned side : {0, 1}) {
      Value value = graph.units[place].op->getOperand(side);
      auto [entry, isNew] = factorNumbers.try_emplace(value, factors.size());
      if (isNew)
        factors.push_back({typeOf(value).declaredWidth()});
      ++factors[product.factors[side] = entry->second].usesLeft;
    }
    for (auto edge : graph.predecessors(place))
      if (auto found = numbers.find(edge.unit); found != numbers.end())
        product.previous = found->second;
    numbers[place] = products.size();
    products.push_back(product);
  }

  /// Writes the new order, and starts an empty run.
  void finish() {
    for (size_t next = 0, first = 0; next < products.size(); ++next) {
      while (products[first].isDone)
        ++first;
      Product *best = &products[first];
      for (Product &other : MutableArrayRef(products).drop_front(first + 1).take_front(kWindow))
        if (isReady(other) && cost(other) < cost(*best))
          best = &other;
      best->isDone = true;
      for (unsigned factor : best->factors) {
        factors[factor].isLoaded = true;
        --factors[factor].usesLeft;
      }
      *products[next].place = best->unit;
    }
    products.clear(), factors.clear(), numbers.clear(), factorNumbers.clear();
  }

private:
  static constexpr size_t kWindow = 128;

  struct Factor {
    unsigned width, usesLeft = 0;
    bool isLoaded = false;
  };
  struct Product {
    uint32_t unit, *place;
    unsigned factors[2] = {};
    std::optional<unsigned> previous;
    bool isDone = false;
  };

  bool isReady(const Product &product) const {
    return !product.isDone && (!product.previous || products[*product.previous].isDone);
  }

  /// The dwords to load, and then how soon it lets go of a factor that is loaded.
  std::pair<unsigned, unsigned> cost(const Product &product) const {
    std::pair<unsigned, unsigned> total{0, ~0u};
    for (unsigned number : product.factors) {
      const Factor &factor = factors[number];
      if (factor.isLoaded)
        total.second = std::min(total.second, factor.usesLeft * 1024 / factor.width);
      else
        total.first += factor.width;
    }
    return total;
  }

  const DependenceGraph &graph;
  SmallVector<Product, 0> products;
  SmallVector<Factor, 0> factors;
  DenseMap<uint32_t, unsigned> numbers;
  DenseMap<Value, unsigned> factorNumbers;
};

} // namespace

bool isMultiplyAdd(const DependenceGraph::Unit &unit) {
  using enum Opcode;
  return llvm::is_contained({v_fma_f32, v_fmac_f32, v_pk_fma_f32, v_fma_f64, v_pk_fma_f16},
                            InstOp(unit.op).opcode());
}

bool regroupMultiplyAdds(const DependenceGraph &graph, MutableArrayRef<uint32_t> order) {
  constexpr unsigned kFewestSums = 8, kFewestSteps = 8;
  // Whatever else depends on the run follows it, until a multiply-add of the next run needs that.
  constexpr unsigned kAfterwards = ~0u;
  DenseMap<uint32_t, unsigned> steps;
  SmallVector<uint32_t *, 0> places;
  unsigned longest = 0, count = 0;
  bool hasTile = false;
  auto finish = [&] {
    if (longest >= kFewestSteps && count >= kFewestSums * longest) {
      SmallVector<std::pair<unsigned, uint32_t>, 0> run;
      for (uint32_t *place : places)
        run.emplace_back(steps[*place], *place);
      llvm::stable_sort(run, llvm::less_first());
      for (auto [place, entry] : llvm::zip(places, run))
        *place = entry.second;
      hasTile = true;
    }
    steps.clear(), places.clear(), longest = count = 0;
  };
  for (uint32_t &unit : order) {
    unsigned before = 0;
    for (auto edge : graph.predecessors(unit))
      before = std::max(before, steps.lookup(edge.unit));
    if (isMultiplyAdd(graph.units[unit])) {
      if (before == kAfterwards)
        finish(), before = 0;
      longest = std::max(longest, steps[unit] = before + 1);
      ++count;
    } else if (before) {
      steps[unit] = kAfterwards;
    } else {
      continue;
    }
    places.push_back(&unit);
  }
  finish();
  return hasTile;
}

void regroupProducts(const DependenceGraph &graph, MutableArrayRef<uint32_t> order) {
  Run run(graph);

  for (uint32_t &unit : order) {
    if (graph.units[unit].pipe == Pipe::Matrix)
      run.add(unit);
    else if (run.feeds(unit))
      run.finish();
  }
  run.finish();
}

} // namespace waveasm
