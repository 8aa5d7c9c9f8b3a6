// The attributes of a kernel op. One list of fields serves both reading and writing.

#include "Internal.h"

#include "mlir/IR/Builders.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"

using namespace mlir;

namespace waveasm {
namespace {

using Triple = std::optional<std::array<uint32_t, 3>>;

/// `KernelInfo::inputs`, which is written as a list of names.
struct Inputs {
  uint32_t bits;
  bool operator==(const Inputs &) const = default;
};
constexpr StringLiteral kInputNames[] = {"dispatch_pointer", "queue_pointer",  "kernarg_pointer",
                                         "dispatch_id",      "workgroup_id_x", "workgroup_id_y",
                                         "workgroup_id_z",   "workitem_id_y",  "workitem_id_z"};

/// Calls `visit(name, member, default)`.
void visitFields(KernelArgument &argument, auto &&visit) {
  const KernelArgument plain;
  visit("offset", argument.offset, ~0u);
  visit("size", argument.size, plain.size);
  visit("kind", argument.kind, plain.kind);
  visit("address_space", argument.addressSpace, plain.addressSpace);
  visit("name", argument.name, plain.name);
  visit("pointee_align", argument.pointeeAlign, plain.pointeeAlign);
}

void visitFields(Kernel &kernel, auto &&visit) {
  const Kernel plain;
#define FIELD(name, member) visit(name, kernel.member, plain.member)
  FIELD("optimize", optimize);
  FIELD("arguments", info.arguments);
  FIELD("kernarg_size", info.kernargSize);
  FIELD("kernarg_align", info.kernargAlign);
  FIELD("preloaded_dwords", info.preloadedDwords);
  FIELD("workgroup_size", info.workgroupSize);
  FIELD("max_workgroup_size", info.maxWorkgroupSize);
  FIELD("uniform_workgroups", info.uniformWorkgroups);
  FIELD("cluster_size", info.clusterSize);
  FIELD("min_waves", info.minWavesPerSimd);
  FIELD("lds_bytes", info.ldsBytes);
  FIELD("scratch_bytes", info.scratchBytes);
  FIELD("named_barriers", info.namedBarriers);
  FIELD("spilled_vgprs", info.spilledVgprs);
  FIELD("spilled_sgprs", info.spilledSgprs);
  FIELD("constant_data", info.constantData);
  FIELD("constant_data_align", info.constantDataAlign);
  FIELD("flush_f32_denormals", info.flushF32Denormals);
  FIELD("flush_f16_f64_denormals", info.flushF16F64Denormals);
  FIELD("cu_mode", info.cuMode);
  FIELD("spill_lane_vgpr", spills.firstLaneVgpr);
  FIELD("spill_first_scalar", spills.firstScalarSlot);
  FIELD("spill_first_agpr", spills.firstAgpr);
  FIELD("spill_agprs", spills.numAgprs);
  FIELD("spill_scratch_offset", spills.scratchOffset);
  FIELD("spare_sgprs", spills.spareSgprs);
  FIELD("spare_vgpr", spills.spareVgpr);
#undef FIELD
  Inputs inputs{kernel.info.inputs};
  visit("inputs", inputs, Inputs{0});
  kernel.info.inputs = inputs.bits;
}

struct Writer {
  Builder b;
  NamedAttrList attributes{};

  template <typename T>
  void operator()(StringRef name, T &value, const T &plain) {
    if (value != plain)
      attributes.append(name, encode(value));
  }
  Attribute encode(bool value) { return b.getBoolAttr(value); }
  Attribute encode(uint32_t value) { return b.getI64IntegerAttr(value); }
  Attribute encode(int32_t value) { return b.getI64IntegerAttr(value); }
  Attribute encode(const std::string &value) { return b.getStringAttr(value); }
  Attribute encode(const std::vector<uint8_t> &bytes) {
    return b.getStringAttr(llvm::toHex(bytes));
  }
  Attribute encode(const Triple &sizes) {
    return b.getI64ArrayAttr({(*sizes)[0], (*sizes)[1], (*sizes)[2]});
  }
  Attribute encode(Inputs inputs) {
    SmallVector<StringRef> names;
    for (auto [index, name] : llvm::enumerate(kInputNames))
      if (inputs.bits >> index & 1)
        names.push_back(name);
    return b.getStrArrayAttr(names);
  }
  Attribute encode(std::vector<KernelArgument> &arguments) {
    SmallVector<Attribute> list;
    for (KernelArgument &argument : arguments) {
      Writer fields{b};
      visitFields(argument, fields);
      list.push_back(fields.attributes.getDictionary(b.getContext()));
    }
    return b.getArrayAttr(list);
  }
};

struct Reader {
  Operation *op;
  /// Those not yet read.
  NamedAttrList attributes;
  bool ok = true;

  template <typename T>
  void operator()(StringRef name, T &value, const T & = {}) {
    Attribute attribute = attributes.erase(name);
    if (const char *expected = attribute && ok ? decode(attribute, value) : nullptr) {
      op->emitError() << "'" << name << "' must be " << expected;
      ok = false;
    }
  }
  bool finish() {
    for (NamedAttribute attribute : attributes)
      if (ok && !attribute.getName().getValue().contains('.')) {
        op->emitError() << "unknown kernel attribute '" << attribute.getName().getValue() << "'";
        ok = false;
      }
    return ok;
  }

  // Each returns what it expected, or null on success.
  const char *decode(Attribute attribute, bool &value) {
    auto flag = dyn_cast<BoolAttr>(attribute);
    value = !flag || flag.getValue();
    return flag || isa<UnitAttr>(attribute) ? nullptr : "true or false";
  }
  template <std::integral T>
  const char *decode(Attribute attribute, T &value) {
    auto number = dyn_cast<IntegerAttr>(attribute);
    if (!number || !number.getValue().isIntN(30))
      return "an integer from 0 to 2^30 - 1";
    value = number.getValue().getZExtValue();
    return nullptr;
  }
  const char *decode(Attribute attribute, std::string &value) {
    auto text = dyn_cast<StringAttr>(attribute);
    value = text ? text.str() : "";
    return text ? nullptr : "a string";
  }
  const char *decode(Attribute attribute, std::vector<uint8_t> &bytes) {
    std::string text, raw;
    if (decode(attribute, text) || !llvm::tryGetFromHex(text, raw))
      return "a string of hexadecimal digits";
    bytes.assign(raw.begin(), raw.end());
    return nullptr;
  }
  const char *decode(Attribute attribute, Triple &sizes) {
    auto list = dyn_cast<ArrayAttr>(attribute);
    sizes.emplace();
    for (unsigned i = 0; i < 3; ++i)
      if (!list || list.size() != 3 || decode(list[i], (*sizes)[i]) || (*sizes)[i] - 1 >= 1024)
        return "three sizes from 1 to 1024, such as [64, 1, 1]";
    return nullptr;
  }
  const char *decode(Attribute attribute, Inputs &inputs) {
    const char *expected =
        "a list of kernarg_pointer, dispatch_pointer, queue_pointer, dispatch_id, "
        "workgroup_id_x, _y, _z and workitem_id_y, _z, each in quotes";
    auto list = dyn_cast<ArrayAttr>(attribute);
    if (!list)
      return expected;
    for (Attribute entry : list) {
      std::string name;
      decode(entry, name);
      const StringLiteral *found = llvm::find(kInputNames, name);
      if (found == std::end(kInputNames))
        return expected;
      inputs.bits |= 1u << (found - kInputNames);
    }
    return nullptr;
  }
  const char *decode(Attribute attribute, std::vector<KernelArgument> &arguments) {
    auto list = dyn_cast<ArrayAttr>(attribute);
    if (!list || !llvm::all_of(list, llvm::IsaPred<DictionaryAttr>))
      return "a list of dictionaries such as {size = 8, kind = \"global_buffer\"}";
    uint64_t end = 0;
    for (auto fields : list.getAsRange<DictionaryAttr>()) {
      KernelArgument &argument = arguments.emplace_back(KernelArgument{~0u});
      Reader reader{op, fields};
      visitFields(argument, reader);
      ok &= reader.finish();
      if (argument.offset == ~0u)
        argument.offset = llvm::alignTo(end, llvm::MinAlign(argument.size, 8));
      if (argument.kind == "global_buffer" && argument.addressSpace.empty())
        argument.addressSpace = "global";
      end = uint64_t(argument.offset) + argument.size;
      if (!argument.size || end >> 30)
        return "a list of arguments that each have a size and lie within 2^30 bytes";
    }
    return nullptr;
  }
};

/// Fills in what an author may leave out, and checks the rest against the target.
LogicalResult complete(Kernel &kernel) {
  KernelInfo &info = kernel.info;
  const Target &target = info.target;
  for (const KernelArgument &argument : info.arguments)
    info.kernargSize = std::max(info.kernargSize, argument.offset + argument.size);
  if (const Triple &size = info.workgroupSize)
    info.maxWorkgroupSize = std::min((*size)[0] * (*size)[1] * (*size)[2], 2048u);
  auto error = [&] { return kernel.op->emitError() << "'" << info.name << "' "; };
  if (info.maxWorkgroupSize - 1 >= 1024)
    return error() << "has a workgroup outside the limit of 1 to 1024 threads";
  if (info.ldsBytes > target.maxLdsBytes())
    return error() << "needs " << info.ldsBytes << " bytes of LDS, but " << target.chipName()
                   << " has " << target.maxLdsBytes();
  if (!llvm::isPowerOf2_32(info.kernargAlign) || !llvm::isPowerOf2_32(info.constantDataAlign))
    return error() << "has an alignment that is not a power of two";
  if (info.preloadedDwords &&
      (!target.hasKernargPreload() || !info.uses(LaunchInput::KernargPointer) ||
       firstPreloadSgpr(info) + info.preloadedDwords > target.maxUserSgprs()))
    return error() << "cannot preload " << info.preloadedDwords << " dwords: that needs gfx942, "
                   << "gfx950 or gfx1250, the kernarg_pointer input, and at most "
                   << target.maxUserSgprs() << " user SGPRs in all";
  return success();
}

} // namespace

bool Kernel::isKernelOp(Operation *op) { return isa<KernelOp>(op); }

Kernel Kernel::create(Location location, KernelInfo info) {
  location.getContext()->getOrLoadDialect<WaveASMDialect>();
  OperationState state(location, KernelOp::getOperationName());
  state.addRegion()->emplaceBlock();
  return {Operation::create(state), std::move(info)};
}

FailureOr<Kernel> Kernel::read(Operation *op) {
  Kernel kernel{op};
  Reader reader{op, op->getAttrDictionary()};
  std::string targetId, stage = stageName(kernel.stage).str();
  uint32_t waveSize = 0;
  reader("name", kernel.info.name);
  reader("target", targetId);
  reader("wave_size", waveSize);
  reader("stage", stage);
  visitFields(kernel, reader);
  if (!reader.finish())
    return failure();

  if (kernel.info.name.empty() || targetId.empty())
    return op->emitError("a kernel needs a name, and an attribute such as target = \"gfx942\"");
  llvm::Expected<Target> target = Target::parse(targetId);
  if (!target)
    return op->emitError(toString(target.takeError()));
  if (waveSize && !target->supportsWaveSize(waveSize))
    return op->emitError() << target->chipName() << " has no waves of " << waveSize;
  kernel.info.target = *target;
  kernel.info.target.waveSize = waveSize ? waveSize : target->waveSize;
  std::optional<Stage> known = stageNamed(stage);
  if (!known)
    return op->emitError() << "unknown stage '" << stage << "'";
  kernel.stage = *known;
  if (failed(complete(kernel)))
    return failure();
  return kernel;
}

void Kernel::writeAttributes() const {
  Writer writer{Builder(op)};
  Kernel copy = *this;
  visitFields(copy, writer);
  writer.attributes.append("name", writer.encode(info.name));
  writer.attributes.append("target", writer.encode(target().id()));
  writer.attributes.append("wave_size", writer.encode(uint32_t(target().waveSize)));
  writer.attributes.append("stage", writer.encode(stageName(stage).str()));
  op->setAttrs(writer.attributes);
}

} // namespace waveasm
