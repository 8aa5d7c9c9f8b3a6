// The stages, in one place.

#include "waveasm/Driver/Pipeline.h"
#include "waveasm/Dialect/Forms.h"
#include "waveasm/Finalize/Passes.h"
#include "waveasm/Generic/Simplify.h"
#include "waveasm/Generic/WaveTransform.h"
#include "waveasm/RegAlloc/RegAlloc.h"
#include "waveasm/Select/Select.h"
#include "waveasm/Transforms/Passes.h"

using namespace mlir;

namespace waveasm {

static LogicalResult checkDepth(const gen::Graph &graph,
                                function_ref<Location(SourceLocation)> locate) {
  for (const gen::Body &body : graph.allBodies())
    if (body.depth > kMaxRegionDepth)
      return emitError(locate(body.parent->location))
             << "control flow is nested more than " << kMaxRegionDepth << " deep";
  return success();
}

LogicalResult KernelPipeline::transform(Stage stage, const CompileOptions &options) {
  switch (stage) {
  case Stage::Import:
    break;
  case Stage::WaveTransform:
    gen::waveTransform(graph);
    return checkDepth(*graph, locate);
  case Stage::Simplify:
    gen::simplify(*graph, budgetFor(graph->kernel, options.allocation).sgprs);
    break;
  case Stage::Select: {
    kernel.body().clear();
    std::unique_ptr<gen::Graph> source = std::move(graph);
    return selectInstructions(
        *source, kernel,
        {options.preloadArguments, locate, budgetFor(kernel.info, options.allocation)});
  }
  case Stage::ScopedCSE:
    eliminateCommonSubexpressions(kernel);
    break;
  case Stage::Schedule:
    schedule(kernel, budgetFor(kernel.info, options.allocation));
    break;
  case Stage::LowerExec:
    lowerExec(kernel);
    break;
  case Stage::FixFlags:
    fixFlags(kernel);
    break;
  case Stage::LinearScan:
    return allocateRegisters(kernel, options.allocation);
  case Stage::Flatten:
    code = flatten(kernel);
    break;
  case Stage::Shrink:
    shrink(*code, !kernel.optimize);
    break;
  case Stage::InsertWaitcnt:
    insertWaitcnt(*code);
    break;
  case Stage::HazardMitigation: // Last: any later edit could shorten a distance.
    mitigateHazards(*code);
    break;
  }
  return success();
}

KernelPipeline::KernelPipeline(std::unique_ptr<gen::Graph> source, Block &block, LocateFn locator)
    : graph(std::move(source)), locate(std::move(locator)) {
  if (!locate)
    locate = [fallback = graph->location](SourceLocation location) {
      return Location::getFromOpaquePointer(location ? location : fallback);
    };
  kernel = Kernel::create(locate(graph->location), graph->kernel);
  kernel.stage = Stage::Import;
  kernel.optimize = true;
  block.push_back(kernel.op);
}

FailureOr<KernelPipeline> KernelPipeline::resume(Operation *op) {
  FailureOr<Kernel> kernel = Kernel::read(op);
  if (failed(kernel))
    return failure();
  KernelPipeline pipeline;
  pipeline.kernel = *kernel;
  pipeline.locate = [op](SourceLocation location) {
    return location ? Location::getFromOpaquePointer(location) : op->getLoc();
  };
  if (kernel->stage < Stage::Select && !(pipeline.graph = readGraph(*kernel)))
    return failure();
  if (kernel->stage >= Stage::Flatten && !(pipeline.code = readMachineCode(*kernel)))
    return failure();
  // Someone may have edited the registers.
  if (kernel->stage == Stage::LinearScan && failed(checkAllocation(*kernel)))
    return failure();
  return pipeline;
}

LogicalResult KernelPipeline::run(Stage stage, const CompileOptions &options) {
  std::optional<DataFlow> flow;
  if (options.verifyEach && stage == Stage::LinearScan)
    flow.emplace(kernel);
  Stopwatch watch;
  if (failed(transform(stage, options)))
    return failure();
  times[unsigned(stage)] += watch.lap();
  kernel.stage = std::max(kernel.stage, stage);
  if (!options.verifyEach || graph || code)
    return success();
  return success(
      succeeded(verifyKernel(kernel)) &&
      (!flow || (succeeded(checkAllocation(kernel)) && succeeded(flow->checkUnchanged(kernel)))));
}

static bool isOptimization(Stage stage) {
  return stage == Stage::ScopedCSE || stage == Stage::Schedule;
}

LogicalResult KernelPipeline::runThrough(Stage last, const CompileOptions &options) {
  kernel.optimize |= options.optimize;
  while (kernel.stage < last) {
    auto next = Stage(unsigned(kernel.stage) + 1);
    if (isOptimization(next) && !kernel.optimize)
      kernel.stage = next;
    else if (failed(run(next, options)))
      return failure();
  }
  return success();
}

LogicalResult KernelPipeline::runAlone(Stage stage, const CompileOptions &options) {
  bool mayRepeat = isOptimization(stage) ? kernel.stage < Stage::LowerExec : stage > Stage::Flatten;
  if (kernel.stage >= stage && !mayRepeat)
    return kernel.op->emitError() << "the kernel is already past " << stageName(stage);
  for (unsigned index = unsigned(kernel.stage) + 1;
       Stage(index) < stage && Stage(index) <= Stage::Flatten; ++index)
    if (!isOptimization(Stage(index)) && failed(run(Stage(index), options)))
      return failure();
  return run(stage, options);
}

void KernelPipeline::writeBack() {
  if (graph)
    writeGraph(*graph, kernel, locate);
  if (code)
    writeMachineCode(*code, kernel);
  kernel.writeAttributes();
}

} // namespace waveasm
