// A kernel's attributes, its arguments and the globals it uses.

#include "Importer.h"
#include "waveasm/Generic/Launch.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/Constants.h"

namespace waveasm::llvmir {

using namespace gen;
using llvm::dyn_cast;
using llvm::isa;

namespace {

constexpr uint32_t kMaxWorkgroupSize = 1024, kMaxArgumentBytes = 1 << 20, kMaxNamedBarriers = 16;
constexpr uint64_t kMaxConstantBytes = 1 << 30;
/// The "amdgpu-cluster-dims" of a kernel that always has clusters, of a size the launch chooses.
constexpr uint32_t kVariableClusters = 1024;

llvm::StringRef attribute(const llvm::Function &function, llvm::StringRef name) {
  return function.getFnAttribute(name).getValueAsString();
}

/// Empty if the attribute is absent, or is not a list of numbers.
llvm::SmallVector<uint32_t, 3> numbers(const llvm::Function &function, llvm::StringRef name) {
  llvm::SmallVector<uint32_t, 3> values;
  for (llvm::StringRef field : llvm::split(attribute(function, name), ','))
    if (field.trim().getAsInteger(10, values.emplace_back()))
      return {};
  return values;
}

std::string readTarget(const llvm::Function &kernel, const ImportOptions &options,
                       KernelInfo &info) {
  llvm::StringRef cpu = attribute(kernel, "target-cpu");
  if (options.target) {
    info.target = *options.target;
    if (!cpu.empty() && cpu != info.target.chipName())
      return ("'" + kernel.getName() + "' was built for " + cpu + ", not for " +
              info.target.chipName())
          .str();
  } else if (cpu.empty()) {
    return ("'" + kernel.getName() + "' has no \"target-cpu\"; name one with --target").str();
  } else if (llvm::Expected<Target> target = Target::parse(cpu)) {
    info.target = *target;
  } else {
    return llvm::toString(target.takeError());
  }

  Target &target = info.target;
  for (llvm::StringRef feature : llvm::split(attribute(kernel, "target-features"), ',')) {
    bool isOn = feature.consume_front("+");
    feature.consume_front("-");
    if (isOn && feature.starts_with("wavefrontsize"))
      target.waveSize = feature.ends_with("32") ? 32 : feature.ends_with("64") ? 64 : 0;
    if (feature == "cumode")
      info.cuMode = isOn && target.is(chips::Rdna);
    FeatureSetting *setting = feature == "xnack"     ? &target.xnack
                              : feature == "sramecc" ? &target.sramecc
                                                     : nullptr;
    if (setting && *setting == FeatureSetting::Any)
      *setting = isOn ? FeatureSetting::On : FeatureSetting::Off;
  }
  if (!target.supportsWaveSize(target.waveSize))
    return (target.chipName() + " does not have the wave size that '" + kernel.getName() +
            "' asks for")
        .str();
  return {};
}

std::string readWorkgroupSize(const llvm::Function &kernel, const ImportOptions &options,
                              KernelInfo &info) {
  if (auto flat = numbers(kernel, "amdgpu-flat-work-group-size"); flat.size() == 2)
    info.maxWorkgroupSize = flat[1];
  std::array<uint32_t, 3> size{1, 1, 1};
  const llvm::MDNode *required = kernel.getMetadata("reqd_work_group_size");
  bool isKnown = required && required->getNumOperands() == 3;
  for (unsigned dimension = 0; dimension < 3 && isKnown; ++dimension) {
    auto *extent =
        llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(required->getOperand(dimension));
    size[dimension] = extent ? extent->getLimitedValue(kMaxWorkgroupSize + 1) : 0;
  }
  for (auto [extent, given] : llvm::zip_equal(size, options.workgroupSize)) {
    extent = std::min(given.value_or(extent), kMaxWorkgroupSize + 1);
    isKnown |= given.has_value();
  }
  if (isKnown) {
    info.workgroupSize = size;
    info.maxWorkgroupSize = size[0] * size[1] * size[2];
  }
  if (!info.maxWorkgroupSize || info.maxWorkgroupSize > kMaxWorkgroupSize)
    return ("a workgroup of '" + kernel.getName() + "' must have 1 to 1024 work-items").str();
  return {};
}

const char *addressSpaceName(unsigned number) {
  switch (number) {
  case spaces::FLAT_ADDRESS:
    return "generic";
  case spaces::GLOBAL_ADDRESS:
    return "global";
  case spaces::CONSTANT_ADDRESS:
    return "constant";
  case spaces::LOCAL_ADDRESS:
    return "local";
  default:
    return nullptr;
  }
}

bool isDynamicLds(const llvm::GlobalVariable &global) {
  return global.getAddressSpace() == spaces::LOCAL_ADDRESS &&
         global.getDataLayout().getTypeAllocSize(global.getValueType()).isZero();
}

bool isNamedBarrier(const llvm::Type *type) {
  while (type->isArrayTy() || (type->isStructTy() && type->getStructNumElements()))
    type = type->getContainedType(0);
  return type->isTargetExtTy() && type->getTargetExtName() == "amdgcn.named.barrier";
}

} // namespace

bool mayBeUsedBy(const llvm::Value &value, const llvm::Function &kernel) {
  return llvm::any_of(value.users(), [&](const llvm::User *user) {
    auto *inst = dyn_cast<llvm::Instruction>(user);
    if (!inst)
      return !isa<llvm::GlobalValue>(user) && mayBeUsedBy(*user, kernel);
    return inst->getFunction() == &kernel ||
           inst->getFunction()->getCallingConv() != llvm::CallingConv::AMDGPU_KERNEL;
  });
}

KernelInfo Importer::describe(const llvm::Function &kernel, const ImportOptions &options,
                              std::string &message) {
  KernelInfo info;
  info.name = kernel.getName();
  message = readTarget(kernel, options, info);
  if (message.empty())
    message = readWorkgroupSize(kernel, options, info);
  if (message.empty() && info.name.empty())
    message = "a kernel must have a name";
  info.uniformWorkgroups = attribute(kernel, "uniform-work-group-size") == "true";
  if (auto waves = numbers(kernel, "amdgpu-waves-per-eu"); !waves.empty())
    info.minWavesPerSimd = std::clamp(waves[0], 1u, info.target.maxWavesPerSimd());
  if (auto size = numbers(kernel, "amdgpu-cluster-dims"); size.size() == 3 && size[0] && size[1] &&
                                                          size[2] && size[0] != kVariableClusters &&
                                                          info.target.is(chips::Gfx1250))
    info.clusterSize = {size[0], size[1], size[2]};
  auto flushes = [&](const llvm::fltSemantics &semantics) {
    return kernel.getDenormalMode(semantics) == llvm::DenormalMode::getPreserveSign();
  };
  info.flushF32Denormals = flushes(llvm::APFloat::IEEEsingle());
  info.flushF16F64Denormals = flushes(llvm::APFloat::IEEEdouble());
  return info;
}

Importer::Importer(Graph &graph, const llvm::Function &kernel, const ImportOptions &options)
    : b(graph), kernel(kernel), layout(kernel.getDataLayout()), options(options) {
  auto clusters = numbers(kernel, "amdgpu-cluster-dims");
  mayHaveClusters = clusters.empty() || clusters[0] == kVariableClusters;
  auto limits = numbers(kernel, "amdgpu-max-num-workgroups");
  for (unsigned dimension = 0; dimension < 3; ++dimension)
    maxWorkgroups[dimension] =
        limits.size() == 3 && limits[dimension] ? limits[dimension] : uint64_t(1) << 32;
  auto flagIf = [&](llvm::StringRef name, Flags flag) {
    return attribute(kernel, name) == "true" ? flag : Flags(0);
  };
  kernelFloatFlags = flagIf("no-nans-fp-math", NoNaNs) | flagIf("no-infs-fp-math", NoInfinities) |
                     flagIf("no-signed-zeros-fp-math", NoSignedZeros) |
                     (options.fpContract == FpContract::Fast ? Contract : 0);
  writesMode = kernel.getParent()->getFunction("llvm.amdgcn.s.setreg");
}

void Importer::importKernel() {
  b.location = b.graph().location = &kernel;
  Frame outermost{kernel, nullptr};
  frame = &outermost;
  importArguments();
  importFunction(outermost);
  frame = nullptr;
  b.kernel().scratchBytes = std::max(b.kernel().scratchBytes, peakScratchBytes);
}

void Importer::assumeRange(Node *node, const llvm::ConstantRange &range) {
  // A leaf is shared by the whole kernel, so a promise made under a condition says nothing of it.
  bool holdsEverywhere =
      (node->op < Op::Param || node->is(Op::Access)) && node->body == b.currentBody();
  if (holdsEverywhere && node->type.bits() == range.getBitWidth() && range.getBitWidth() <= 64 &&
      !range.isEmptySet())
    b.assume(node, range.getSignedMin().getSExtValue(), range.getSignedMax().getSExtValue());
}

void Importer::importArguments() {
  KernelInfo &info = b.kernel();
  info.arguments.reserve(kernel.arg_size());
  uint64_t end = 0;
  for (const llvm::Argument &argument : kernel.args()) {
    // LLVM's optimiser may append hidden arguments, to preload them.
    bool isHidden =
        kernel.getAttributes().hasParamAttr(argument.getArgNo(), "amdgpu-hidden-argument");
    if (isHidden) {
      unsigned offset = 0;
      for (const llvm::Argument &earlier : kernel.args())
        if (earlier.getArgNo() < argument.getArgNo() &&
            kernel.getAttributes().hasParamAttr(earlier.getArgNo(), "amdgpu-hidden-argument"))
          offset += typeOf(earlier.getType()).bits() / 8;
      frame->values[&argument] = {hiddenArgument(b, typeOf(argument.getType()), offset)};
      continue;
    }
    llvm::Type *byReference = argument.getParamByRefType();
    llvm::Type *type = byReference ? byReference : argument.getType();
    if (!type->isSized() || type->isScalableTy() || argument.hasByValAttr()) {
      b.fail("argument " + llvm::Twine(argument.getArgNo() + 1) + " cannot be passed to a kernel");
      return;
    }
    llvm::Align alignment = layout.getValueOrABITypeAlignment(
        byReference ? argument.getParamAlign() : std::nullopt, type);
    uint64_t offset = llvm::alignTo(end, alignment), size = layout.getTypeAllocSize(type);
    if ((end = llvm::SaturatingAdd(offset, size)) > kMaxArgumentBytes) {
      b.fail("the arguments of '" + kernel.getName() + "' are too large");
      return;
    }
    info.kernargAlign = std::max<uint32_t>(info.kernargAlign, alignment.value());
    info.kernargSize = llvm::alignTo(end, 4);

    KernelArgument entry{uint32_t(offset), uint32_t(size)};
    entry.name = argument.getName();
    const char *space =
        type->isPointerTy() ? addressSpaceName(type->getPointerAddressSpace()) : nullptr;
    uint64_t pointeeAlign = argument.getParamAlign().valueOrOne().value();
    if (space) {
      bool isLds = type->getPointerAddressSpace() == spaces::LOCAL_ADDRESS;
      entry.addressSpace = space;
      entry.kind = isLds ? "dynamic_shared_pointer" : "global_buffer";
      entry.pointeeAlign = isLds ? pointeeAlign : 0;
    }
    if (size)
      info.arguments.push_back(std::move(entry));
    if (argument.use_empty())
      continue;

    Imported value;
    if (byReference) {
      Node *address = b.offset(b.input(LaunchInput::KernargPointer), b.i64(offset));
      value = fromPointer({Space::Global, address}, argument.getType(), true);
    } else if (space) {
      // Nothing writes constant memory, so what else reaches it does not matter.
      bool isApart =
          argument.hasNoAliasAttr() || type->getPointerAddressSpace() == spaces::CONSTANT_ADDRESS;
      Node *address = b.argument(typeOf(type), offset, isApart ? NoAlias : 0);
      b.assume(address, INT64_MIN, INT64_MAX, pointeeAlign);
      // The host cannot know a flat address in LDS or in private memory.
      value = fromPointer({Space::Global, address}, type);
    } else {
      value =
          readValue(type, [&](uint64_t at, Type part) { return b.argument(part, offset + at); });
      if (std::optional<llvm::ConstantRange> range = argument.getRange(); range && value.node)
        assumeRange(value.node, *range);
    }
    frame->values[&argument] = value;
  }
}

unsigned Importer::declareHiddenArguments(const llvm::CallInst &call) {
  auto *version = llvm::mdconst::dyn_extract_or_null<llvm::ConstantInt>(
      kernel.getParent()->getModuleFlag("amdhsa_code_object_version"));
  if (version && version->getValue().ult(500))
    b.fail("hidden arguments need code object version 5 or later");

  llvm::SmallVector<std::pair<const llvm::Value *, uint64_t>, 8> pending{{&call, 0}};
  bool escapes = false;
  while (!pending.empty()) {
    auto [address, offset] = pending.pop_back_val();
    for (const llvm::User *user : address->users()) {
      auto *gep = dyn_cast<llvm::GEPOperator>(user);
      llvm::APInt step(64, 0);
      if (isa<llvm::LoadInst>(user) && offset < 256)
        gen::declareHiddenArguments(b, offset,
                                    layout.getTypeStoreSize(user->getType()).getKnownMinValue());
      else if (gep && gep->accumulateConstantOffset(layout, step))
        pending.push_back({gep, offset + step.getZExtValue()});
      else
        escapes = true;
    }
  }
  // Declaring a pointer makes the runtime set up what it points to, which may be costly.
  struct Optional {
    unsigned offset;
    llvm::StringLiteral absence;
  };
  static constexpr Optional kOptional[] = {
      {80, "amdgpu-no-hostcall-ptr"},       {88, "amdgpu-no-multigrid-sync-arg"},
      {96, "amdgpu-no-heap-ptr"},           {104, "amdgpu-no-default-queue"},
      {112, "amdgpu-no-completion-action"}, {200, "amdgpu-no-queue-ptr"}};
  constexpr unsigned kPrintfBuffer = 72, kDynamicLdsSize = 120;
  if (escapes) {
    bool prints = kernel.getParent()->getNamedMetadata("llvm.printf.fmts");
    gen::declareHiddenArguments(b, 0, kPrintfBuffer + prints);
    gen::declareHiddenArguments(b, kDynamicLdsSize, 1);
    for (auto [offset, absence] : kOptional)
      if (!kernel.hasFnAttribute(absence))
        gen::declareHiddenArguments(b, offset, 1);
  }
  return reserveHiddenArguments(b);
}

/// Dynamic LDS starts where static LDS ends, so all of that is placed first.
Node *Importer::allocateDynamicLds() {
  if (dynamicLds)
    return dynamicLds;
  llvm::Align alignment;
  for (const llvm::GlobalVariable &global : kernel.getParent()->globals()) {
    if (global.getAddressSpace() != spaces::LOCAL_ADDRESS || !global.getValueType()->isSized() ||
        !mayBeUsedBy(global, kernel))
      continue;
    if (isDynamicLds(global))
      alignment = std::max(
          alignment, layout.getValueOrABITypeAlignment(global.getAlign(), global.getValueType()));
    else
      addressOf(global);
  }
  return dynamicLds = b.allocateLds(0, alignment.value());
}

void Importer::writeConstant(const llvm::Constant &constant, uint64_t offset) {
  llvm::Type *type = constant.getType();
  uint8_t *bytes = b.kernel().constantData.data() + offset;
  if (constant.isNullValue() || isa<llvm::UndefValue>(constant))
    return;
  if (auto *data = dyn_cast<llvm::ConstantDataSequential>(&constant)) {
    llvm::copy(data->getRawDataValues(), bytes);
  } else if (isa<llvm::ConstantInt, llvm::ConstantFP>(constant) && !type->isVectorTy()) {
    auto *real = dyn_cast<llvm::ConstantFP>(&constant);
    llvm::StoreIntToMemory(real ? real->getValue().bitcastToAPInt() : constant.getUniqueInteger(),
                           bytes, layout.getTypeStoreSize(type));
  } else if (isa<llvm::ConstantAggregate, llvm::ConstantInt, llvm::ConstantFP>(constant) &&
             !(type->isVectorTy() && type->getScalarSizeInBits() % 8)) {
    auto *record = dyn_cast<llvm::StructType>(type);
    for (unsigned i = 0; const llvm::Constant *member = constant.getAggregateElement(i); ++i) {
      uint64_t stride = type->isVectorTy() ? layout.getTypeStoreSize(member->getType())
                                           : layout.getTypeAllocSize(member->getType());
      writeConstant(*member, offset + (record ? layout.getStructLayout(record)->getElementOffset(i)
                                              : i * stride));
    }
  } else {
    b.fail("a constant global that holds addresses or vectors of bits is not supported");
  }
}

Imported Importer::addressOf(const llvm::GlobalVariable &global) {
  Node *place = globals.lookup(&global);
  if (!place)
    globals[&global] = place = allocate(global);
  if (b.failure())
    return undefined(global.getType());
  if (global.getAddressSpace() == spaces::LOCAL_ADDRESS)
    return {place};
  return fromPointer({Space::Global, b.dataAddress(place->imm)}, global.getType(), true);
}

/// Returns the address of a global in LDS, and otherwise its offset in the constant data.
Node *Importer::allocate(const llvm::GlobalVariable &global) {
  llvm::Type *type = global.getValueType();
  std::optional<Space> space = spaceNumbered(global.getAddressSpace());
  bool isConstant = global.isConstant() || global.getAddressSpace() == spaces::CONSTANT_ADDRESS;
  bool hasData = global.hasInitializer() && !isa<llvm::UndefValue>(global.getInitializer());
  bool isSupported = space == Space::Lds
                         ? !hasData
                         : space && *space <= Space::Global && isConstant &&
                               global.hasInitializer() && !global.isExternallyInitialized();
  if (!isSupported || !type->isSized() || type->isScalableTy())
    return b.fail("'" + global.getName() +
                  "' is not supported: a global must be a constant with a value, or in LDS "
                  "without one");

  uint64_t size = layout.getTypeAllocSize(type);
  llvm::Align alignment = layout.getValueOrABITypeAlignment(global.getAlign(), type);
  KernelInfo &info = b.kernel();
  if (space != Space::Lds) {
    uint64_t offset = llvm::alignTo(info.constantData.size(), std::max(alignment, llvm::Align(4)));
    if (size > kMaxConstantBytes || offset + size > kMaxConstantBytes)
      return b.fail("a kernel can have at most 1 GiB of constant data");
    info.constantDataAlign = std::max<uint32_t>(info.constantDataAlign, alignment.value());
    info.constantData.resize(offset + llvm::alignTo(size, 4));
    writeConstant(*global.getInitializer(), offset);
    return b.i64(offset);
  }
  if (isNamedBarrier(type)) {
    // They have a range of addresses to themselves, 16 bytes for each, and count from one.
    constexpr uint32_t kFirstNamedBarrier = 0x802010;
    Node *address = b.i32(kFirstNamedBarrier + 16 * info.namedBarriers);
    if (size / 16 > kMaxNamedBarriers || (info.namedBarriers += size / 16) > kMaxNamedBarriers)
      b.fail("a kernel can have at most 16 named barriers");
    return address;
  }
  // Wider alignment costs a few bytes, and lets accesses be merged.
  uint64_t useful = std::min<uint64_t>(llvm::bit_floor(size), 16);
  return size ? b.allocateLds(size, std::max(alignment.value(), useful)) : allocateDynamicLds();
}

} // namespace waveasm::llvmir
