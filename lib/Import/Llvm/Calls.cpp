// Calls: to intrinsics, to the device libraries' plain functions, and to the module's own.

#include "Importer.h"
#include "WideIntegers.h"
#include "waveasm/Generic/Launch.h"

#include "llvm/ADT/StringSwitch.h"
#include "llvm/IR/ConstantRange.h"
#include "llvm/IR/FPEnv.h"
#include "llvm/IR/IntrinsicInst.h"
#include "llvm/IR/IntrinsicsAMDGPU.h"

namespace waveasm::llvmir {

using namespace gen;
using llvm::cast;
using llvm::dyn_cast;
using llvm::isa;
namespace ids = llvm::Intrinsic;

namespace {

struct MathFunction {
  /// In the device library, between "__ocml_" and the type.
  llvm::StringLiteral name;
  ids::ID intrinsic;
  FloatFunction function;
};

using enum FloatFunction;
constexpr ids::ID kNone = ids::not_intrinsic;
constexpr MathFunction kMathFunctions[] = {
    {"sqrt", ids::sqrt, Sqrt},
    {"exp2", ids::exp2, Exp2},
    {"exp", ids::exp, Exp},
    {"exp10", ids::exp10, Exp10},
    {"log", ids::log, Log},
    {"log2", ids::log2, Log2},
    {"log10", ids::log10, Log10},
    {"floor", ids::floor, Floor},
    {"ceil", ids::ceil, Ceil},
    {"trunc", ids::trunc, Trunc},
    {"rint", ids::rint, RoundEven},
    {"nearbyint", ids::nearbyint, RoundEven},
    {"", ids::roundeven, RoundEven},
    {"round", ids::round, Round},
    {"", ids::canonicalize, Canonicalize},
    {"sin", ids::sin, Sin},
    {"cos", ids::cos, Cos},
    {"tan", ids::tan, Tan},
    {"asin", ids::asin, Asin},
    {"acos", ids::acos, Acos},
    {"atan", ids::atan, Atan},
    {"sinh", ids::sinh, Sinh},
    {"cosh", ids::cosh, Cosh},
    {"tanh", ids::tanh, Tanh},
    {"rsqrt", kNone, Rsqrt},
    {"cbrt", kNone, Cbrt},
    {"expm1", kNone, ExpM1},
    {"log1p", kNone, Log1p},
    {"asinh", kNone, Asinh},
    {"acosh", kNone, Acosh},
    {"atanh", kNone, Atanh},
    {"erf", kNone, Erf},
    {"erfc", kNone, Erfc},
    {"fmod", kNone, Remainder},
    {"pow", ids::pow, Power},
    {"atan2", ids::atan2, Atan2},
    {"copysign", ids::copysign, CopySign},
    {"", ids::minimum, Minimum},
    {"", ids::maximum, Maximum},
    {"ldexp", ids::ldexp, Ldexp},
    {"pown", ids::powi, IntegerPower},
};

struct IntegerIntrinsic {
  ids::ID intrinsic;
  IntegerFunction function;
  unsigned operands;
};

constexpr IntegerIntrinsic kIntegerIntrinsics[] = {
    {ids::abs, IntegerFunction::Abs, 1},
    {ids::ctpop, IntegerFunction::CountOnes, 1},
    {ids::ctlz, IntegerFunction::CountLeadingZeros, 1},
    {ids::cttz, IntegerFunction::CountTrailingZeros, 1},
    {ids::bitreverse, IntegerFunction::BitReverse, 1},
    {ids::bswap, IntegerFunction::ByteSwap, 1},
    {ids::uadd_sat, IntegerFunction::UAddSat, 2},
    {ids::sadd_sat, IntegerFunction::SAddSat, 2},
    {ids::usub_sat, IntegerFunction::USubSat, 2},
    {ids::ssub_sat, IntegerFunction::SSubSat, 2},
    {ids::fshl, IntegerFunction::FunnelShiftLeft, 3},
    {ids::fshr, IntegerFunction::FunnelShiftRight, 3},
};

/// The op of a minimum or a maximum, or the one that a reduction repeats.
std::optional<Op> combiningOp(ids::ID id) {
  static constexpr std::pair<ids::ID, Op> kOps[] = {{ids::maxnum, Op::FMaxNum},
                                                    {ids::minnum, Op::FMinNum},
                                                    {ids::smin, Op::SMin},
                                                    {ids::smax, Op::SMax},
                                                    {ids::umin, Op::UMin},
                                                    {ids::umax, Op::UMax},
                                                    {ids::maximumnum, Op::FMaxNum},
                                                    {ids::minimumnum, Op::FMinNum},
                                                    {ids::vector_reduce_add, Op::Add},
                                                    {ids::vector_reduce_mul, Op::Mul},
                                                    {ids::vector_reduce_and, Op::And},
                                                    {ids::vector_reduce_or, Op::Or},
                                                    {ids::vector_reduce_xor, Op::Xor},
                                                    {ids::vector_reduce_smin, Op::SMin},
                                                    {ids::vector_reduce_smax, Op::SMax},
                                                    {ids::vector_reduce_umin, Op::UMin},
                                                    {ids::vector_reduce_umax, Op::UMax},
                                                    {ids::vector_reduce_fadd, Op::FAdd},
                                                    {ids::vector_reduce_fmul, Op::FMul},
                                                    {ids::vector_reduce_fmin, Op::FMinNum},
                                                    {ids::vector_reduce_fmax, Op::FMaxNum}};
  for (auto [intrinsic, op] : kOps)
    if (intrinsic == id)
      return op;
  return std::nullopt;
}

/// In order, after `start` if there is one.
Node *reduce(Builder &b, Node *start, Node *vector,
             llvm::function_ref<Node *(Node *, Node *)> combine) {
  for (unsigned i = 0; i < vector->type.lanes; ++i)
    start = start ? combine(start, b.element(vector, i)) : b.element(vector, i);
  return start;
}

/// Returns the result's parts and then the overflow bit. A narrow integer is one limb.
Nodes withOverflow(Builder &b, const llvm::WithOverflowInst &call, ArrayRef<Node *> lhs,
                   ArrayRef<Node *> rhs) {
  Op op = call.getBinaryOp() == llvm::Instruction::Add   ? Op::Add
          : call.getBinaryOp() == llvm::Instruction::Sub ? Op::Sub
                                                         : Op::Mul;
  bool isSigned = call.isSigned(), isWide = lhs.size() > 1;
  Nodes result = isWide ? wide::binary(b, op, lhs, rhs) : Nodes{b.binary(op, lhs[0], rhs[0])};
  Node *zero = b.constant(rhs.back()->type, 0), *overflow = nullptr;
  if (op != Op::Mul) {
    Predicate backward = op == Op::Add ? (isSigned ? Predicate::Slt : Predicate::Ult)
                                       : (isSigned ? Predicate::Sgt : Predicate::Ugt);
    overflow = wide::compare(b, backward, result, lhs);
    if (isSigned)
      overflow = b.bitXor(overflow, b.compare(Predicate::Slt, rhs.back(), zero));
  } else if (isWide) {
    auto doubled = [&](ArrayRef<Node *> value) {
      return wide::resize(b, value, 128 * value.size(), isSigned);
    };
    Nodes exact = wide::binary(b, op, doubled(lhs), doubled(rhs));
    overflow = wide::compare(b, Predicate::Ne, exact, doubled(result));
  } else {
    Node *high = b.binary(isSigned ? Op::MulHiS : Op::MulHiU, lhs[0], rhs[0]);
    overflow = b.compare(Predicate::Ne, high,
                         isSigned ? b.ashr(result[0], zero->type.elementBits - 1) : zero);
  }
  result.push_back(overflow);
  return result;
}

Node *saturatingShift(Builder &b, Node *value, Node *amount, bool isSigned) {
  unsigned bits = value->type.elementBits;
  Node *shifted = b.binary(Op::Shl, value, amount);
  Node *fits =
      b.compare(Predicate::Eq, b.binary(isSigned ? Op::AShr : Op::LShr, shifted, amount), value);
  Node *limit =
      isSigned ? b.bitXor(b.ashr(value, bits - 1), b.constant(value->type, llvm::maxIntN(bits)))
               : b.constant(value->type, ~uint64_t(0));
  return b.select(fits, shifted, limit);
}

std::optional<Rounding> roundingOf(const llvm::Value *argument) {
  auto *name = dyn_cast<llvm::MDString>(cast<llvm::MetadataAsValue>(argument)->getMetadata());
  return llvm::StringSwitch<std::optional<Rounding>>(name ? name->getString() : "")
      .Case("round.tonearest", Rounding::NearestEven)
      .Case("round.towardzero", Rounding::TowardZero)
      .Case("round.upward", Rounding::Upward)
      .Case("round.downward", Rounding::Downward)
      .Case("round.tonearestaway", Rounding::NearestAway)
      .Default(std::nullopt);
}

Node *readClock(Builder &b, bool isSteady) {
  constexpr int32_t kGetRealTime = 0x83, kShaderCycles = 29, kShaderCyclesHigh = 30;
  auto read = [&](Opcode opcode, Type type, int32_t imm) {
    Modifiers modifiers;
    modifiers.imm = imm;
    return b.inst(opcode, type, {}, modifiers, HasEffects);
  };
  auto readRegister = [&](int32_t id, int32_t bits) {
    return read(Opcode::s_getreg_b32, kI32, id | (bits - 1) << 11);
  };
  if (b.target().is(chips::Cdna))
    return read(isSteady ? Opcode::s_memrealtime : Opcode::s_memtime, kI64, 0);
  if (isSteady)
    return read(Opcode::s_sendmsg_rtn_b64, kI64, kGetRealTime);
  if (b.target().is(chips::Gfx1250))
    return read(Opcode::s_get_shader_cycles_u64, kI64, 0);
  if (b.target().is(chips::Gfx1100))
    return b.zext(readRegister(kShaderCycles, 20), kI64);
  // If the low half wrapped between the reads, zero is a time that lay between them.
  Node *before = readRegister(kShaderCyclesHigh, 32), *low = readRegister(kShaderCycles, 32);
  Node *high = readRegister(kShaderCyclesHigh, 32);
  return b.concat(kI64, {b.select(b.compare(Predicate::Eq, before, high), low, b.i32(0)), high});
}

} // namespace

void Importer::importAssumption(const llvm::Value *condition) {
  auto *compare = dyn_cast<llvm::ICmpInst>(condition);
  auto *bound = compare ? dyn_cast<llvm::ConstantInt>(compare->getOperand(1)) : nullptr;
  if (bound && bound->getType()->isIntegerTy())
    assumeRange(parts(compare->getOperand(0))[0], llvm::ConstantRange::makeExactICmpRegion(
                                                      compare->getPredicate(), bound->getValue()));
}

Imported Importer::importGenericIntrinsic(const llvm::CallInst &call) {
  ids::ID id = call.getIntrinsicID();
  llvm::Type *type = call.getType();
  switch (id) {
  case ids::assume:
    importAssumption(call.getArgOperand(0));
    return {};
  case ids::lifetime_start:
  case ids::lifetime_end:
  case ids::invariant_start:
  case ids::invariant_end:
  case ids::experimental_noalias_scope_decl:
  case ids::dbg_declare:
  case ids::dbg_value:
  case ids::dbg_label:
  case ids::dbg_assign:
  case ids::donothing:
  case ids::sideeffect:
  case ids::var_annotation:
  case ids::fake_use:
  case ids::prefetch:
  case ids::stacksave:
  case ids::stackrestore:
    return undefined(type);
  case ids::expect:
  case ids::expect_with_probability:
  case ids::launder_invariant_group:
  case ids::strip_invariant_group:
  case ids::ptr_annotation:
  case ids::annotation:
    return lookUp(call.getArgOperand(0));
  case ids::is_constant:
    return {b.i1(isa<llvm::ConstantData>(call.getArgOperand(0)))};
  case ids::objectsize:
    return {b.sext(b.bitNot(node(call.getArgOperand(1))), typeOf(type))};
  case ids::trap:
  case ids::ubsantrap:
  case ids::debugtrap:
    b.effect(Opcode::s_trap, id == ids::debugtrap ? 3 : 2);
    return {};
  case ids::readcyclecounter:
  case ids::readsteadycounter:
    return {readClock(b, id == ids::readsteadycounter)};
  case ids::memcpy:
  case ids::memcpy_inline:
  case ids::memmove:
  case ids::memset:
  case ids::memset_inline:
    copyMemory(call);
    return {};
  case ids::masked_load:
  case ids::masked_store:
  case ids::masked_gather:
  case ids::masked_scatter:
  case ids::masked_expandload:
  case ids::masked_compressstore:
    return maskedAccess(call);
  case ids::stepvector: {
    Type vector = typeOf(type);
    return fromLanes(vector, [&](unsigned i) { return b.constant(vector.element(), i); });
  }
  case ids::ptrmask: {
    Pointer masked = pointer(call.getArgOperand(0));
    Node *mask = node(call.getArgOperand(1));
    // Its high bits would act on the aperture, so a flat pointer to a segment is made really flat.
    if (mask->type != masked.address->type && !mask->facts.fitsSigned(32))
      masked = {Space::Flat, node(call.getArgOperand(0))};
    masked.address = b.bitAnd(masked.address, b.resize(mask, masked.address->type, true));
    return fromPointer(masked, type);
  }
  default:
    return importArithmeticIntrinsic(call);
  }
}

Imported Importer::importArithmeticIntrinsic(const llvm::CallInst &call) {
  ids::ID id = call.getIntrinsicID();
  llvm::Type *type = call.getType();
  auto refuse = [&] { return unsupported("'" + call.getCalledFunction()->getName() + "'", type); };
  llvm::SmallVector<Nodes, 3> limbs;
  Nodes x;
  bool isWide = isWideInteger(type);
  for (const llvm::Value *argument : call.args())
    if (!isa<llvm::MetadataAsValue>(argument)) {
      limbs.push_back(parts(argument));
      x.push_back(limbs.back().empty() ? nullptr : limbs.back()[0]);
      isWide |= limbs.back().size() != 1;
    }
  Types results = partTypes(type);
  if (b.failure() || x.empty() || results.empty())
    return refuse();

  std::optional<Op> op = combiningOp(id);
  if (auto *checked = dyn_cast<llvm::WithOverflowInst>(&call))
    return fromParts(withOverflow(b, *checked, limbs[0], limbs[1]));
  if (id == ids::scmp || id == ids::ucmp) {
    auto holds = [&](Predicate predicate) {
      return b.zext(wide::compare(b, predicate, limbs[0], limbs[1]), results[0]);
    };
    Node *above = holds(id == ids::scmp ? Predicate::Sgt : Predicate::Ugt);
    Node *order = b.sub(above, holds(id == ids::scmp ? Predicate::Slt : Predicate::Ult));
    return isWideInteger(type)
               ? fromParts(wide::resize(b, {order}, type->getIntegerBitWidth(), true))
               : Imported{order};
  }
  for (const IntegerIntrinsic &entry : kIntegerIntrinsics)
    if (entry.intrinsic == id)
      return isWide ? fromParts(wide::function(b, entry.function, limbs))
                    : Imported{integerFunction(b, entry.function,
                                               ArrayRef(x).take_front(entry.operands))};
  if (isWide)
    return isa<llvm::MinMaxIntrinsic>(call) ? fromParts(wide::binary(b, *op, limbs[0], limbs[1]))
                                            : refuse();

  Flags flags = floatFlags(call);
  auto *approximate = dyn_cast<llvm::FPMathOperator>(&call);
  auto apply = [&](FloatFunction function, ArrayRef<Node *> operands) {
    return floatFunction(b, function, operands, flags,
                         approximate ? approximate->getFPAccuracy() : 0);
  };
  if (op) {
    auto combine = [&](Node *lhs, Node *rhs) {
      return *op >= Op::FAdd ? b.floatBinary(*op, lhs, rhs, flags) : b.binary(*op, lhs, rhs);
    };
    // These two must not return a NaN even for a signalling one.
    if ((id == ids::minimumnum || id == ids::maximumnum) && !(flags & NoNaNs))
      x = {apply(Canonicalize, {x[0]}), apply(Canonicalize, {x[1]})};
    if (x.size() == 2 && x[0]->type == x[1]->type)
      return {combine(x[0], x[1])};
    return {reduce(b, x.size() == 2 ? x[0] : nullptr, x.back(), combine)};
  }

  switch (id) {
  case ids::fmuladd:
    if (options.fpContract == FpContract::Off)
      return {b.fadd(b.fmul(x[0], x[1], flags), x[2], flags)};
    [[fallthrough]];
  case ids::fma:
    return {b.fma(x[0], x[1], x[2], flags)};
  case ids::fabs:
    return {b.fabs(x[0])};
  case ids::arithmetic_fence:
    return {b.mapDwords(
        {x[0]}, [&](ArrayRef<Node *> word) { return b.inst(Opcode::v_mov_b32, kI32, word); })};
  case ids::vector_reduce_fminimum:
  case ids::vector_reduce_fmaximum:
    return {reduce(b, nullptr, x[0], [&](Node *lhs, Node *rhs) {
      return apply(id == ids::vector_reduce_fminimum ? Minimum : Maximum, {lhs, rhs});
    })};
  case ids::vector_reverse:
    return fromLanes(results[0],
                     [&](unsigned i) { return b.element(x[0], results[0].lanes - 1 - i); });
  case ids::experimental_cttz_elts: {
    Node *first = b.constant(results[0], x[0]->type.lanes);
    for (unsigned i = x[0]->type.lanes; i--;) {
      Node *element = b.element(x[0], i);
      first = b.select(b.compare(Predicate::Ne, element, b.constant(element->type, 0)),
                       b.constant(results[0], i), first);
    }
    return {first};
  }
  case ids::experimental_vector_extract_last_active: {
    Node *last = x[2];
    for (unsigned i = 0; i < x[0]->type.lanes; ++i)
      last = b.select(b.element(x[1], i), b.element(x[0], i), last);
    return {last};
  }
  case ids::get_active_lane_mask: {
    // The sum of the base and the lane does not wrap.
    Node *left = b.sub(b.binary(Op::UMax, x[0], x[1]), x[0]);
    return fromLanes(results[0], [&](unsigned i) {
      return i > llvm::maxUIntN(left->type.bits())
                 ? b.i1(false)
                 : b.compare(Predicate::Ugt, left, b.constant(left->type, i));
    });
  }
  case ids::vector_extract:
    return {b.element(x[0], x[1]->imm, results[0].lanes)};
  case ids::vector_insert:
    return {b.insert(x[0], x[1], x[2]->imm * results[0].elementBits)};
  case ids::sshl_sat:
  case ids::ushl_sat:
    return {saturatingShift(b, x[0], x[1], id == ids::sshl_sat)};
  case ids::is_fpclass:
    return {isFloatClass(b, x[0], x[1]->imm & llvm::fcAllFlags)};
  case ids::frexp:
    return fromParts({apply(FrexpFraction, x), b.resize(frexpExponent(b, x[0]), results[1], true)});
  case ids::sincos:
    return fromParts({apply(Sin, x), apply(Cos, x)});
  case ids::modf: {
    Node *whole = apply(Trunc, x), *zero = b.constant(results[0], 0);
    Node *isWhole = b.compare(FloatPredicate::Oeq, x[0], whole);
    return fromParts(
        {apply(CopySign, {b.select(isWhole, zero, b.fsub(x[0], whole)), x[0]}), whole});
  }
  case ids::fptosi_sat:
  case ids::fptoui_sat:
    return {floatToInteger(b, x[0], results[0].element(), id == ids::fptosi_sat, true)};
  case ids::lround:
  case ids::llround:
  case ids::lrint:
  case ids::llrint:
    return {floatToInteger(b, apply(id == ids::lround || id == ids::llround ? Round : RoundEven, x),
                           results[0].element(), true)};
  case ids::fptrunc_round:
    if (std::optional<Rounding> rounding = roundingOf(call.getArgOperand(1)))
      return {convertFloat(b, x[0], formatOf(x[0]->type), formatOf(results[0]), *rounding)};
    break;
  default:
    for (const MathFunction &entry : kMathFunctions)
      if (entry.intrinsic == id)
        return {apply(entry.function, x)};
  }
  return refuse();
}

Imported Importer::importTargetIntrinsic(const llvm::CallInst &call, const Intrinsic *intrinsic) {
  ids::ID id = call.getIntrinsicID();
  llvm::Type *type = call.getType();
  switch (id) {
  case ids::amdgcn_workgroup_id_x:
  case ids::amdgcn_workgroup_id_y:
  case ids::amdgcn_workgroup_id_z: {
    unsigned dimension = id - ids::amdgcn_workgroup_id_x;
    return {workgroupIdInGrid(b, dimension, maxWorkgroups[dimension], mayHaveClusters)};
  }
  case ids::amdgcn_implicitarg_ptr:
    return {b.offset(b.input(LaunchInput::KernargPointer), b.i64(declareHiddenArguments(call)))};
  case ids::amdgcn_groupstaticsize:
    return {b.i32(allocateDynamicLds()->imm)};
  case ids::amdgcn_addrspacecast_nonnull: {
    Pointer from = pointer(call.getArgOperand(0));
    std::optional<Space> to = spaceNumbered(type->getPointerAddressSpace());
    if (!to || to == Space::Buffer || from.space == Space::Buffer)
      return unsupported("this cast between address spaces", type);
    if (to != Space::Flat)
      from = {*to, castAddress(from.address, from.space, *to, false)};
    return fromPointer(from, type);
  }
  default:
    break;
  }
  if (!intrinsic)
    return unsupported("'" + call.getCalledFunction()->getName() + "'", type);

  llvm::SmallVector<IntrinsicArgument, 8> arguments;
  AccessOptions access;
  for (const llvm::Value *argument : call.args()) {
    llvm::Type *argumentType = argument->getType();
    // A pointer that lanes exchange is plain bits, whatever is known of where it points.
    bool isAddress = argumentType->isPointerTy() && argumentType != type &&
                     spaceNumbered(argumentType->getPointerAddressSpace());
    arguments.push_back(isAddress ? IntrinsicArgument(pointer(argument)) : bitsOf(argument));
  }
  if (!arguments.empty() && arguments[0].pointer.space == Space::Lds)
    access.invariant = isOrderedByAuthor(call);
  bool makesBufferPointer = id == ids::amdgcn_make_buffer_rsrc &&
                            type->getPointerAddressSpace() == spaces::BUFFER_FAT_POINTER;
  Types results = partTypes(type);
  if (makesBufferPointer)
    results.erase(results.begin());
  else if (results.size() > 1 && !type->isStructTy())
    results = {Type::ofBits(layout.getTypeSizeInBits(type))};
  if (b.failure())
    return undefined(type);

  Flags flags = floatFlags(call) | (writesMode ? HasEffects : 0);
  Nodes built = intrinsic->build(b, {arguments, results, flags, access});
  if (makesBufferPointer)
    return fromParts({b.i32(0), built[0]});
  return built.size() == 1 && !type->isStructTy() ? fromBits(built[0], type) : fromParts(built);
}

/// The front end normally links these in. MLIR's lowering of `math` and `gpu` ops leaves them.
Imported Importer::importLibraryCall(const llvm::CallInst &call, llvm::StringRef name) {
  llvm::Type *type = call.getType();
  llvm::StringRef stem = name;
  auto *dimension =
      call.arg_size() == 1 ? dyn_cast<llvm::ConstantInt>(call.getArgOperand(0)) : nullptr;
  if (stem.consume_front("__ockl_get_") && dimension && dimension->getValue().ult(3) &&
      (type->isIntegerTy(32) || type->isIntegerTy(64))) {
    unsigned index = dimension->getZExtValue();
    Node *value = stem == "local_id"     ? b.workitemId(index)
                  : stem == "local_size" ? workgroupSize(b, index)
                  : stem == "num_groups" ? workgroupCount(b, index)
                  : stem == "group_id"
                      ? workgroupIdInGrid(b, index, maxWorkgroups[index], mayHaveClusters)
                      : nullptr;
    bool dependsOnLastGroup = stem == "local_size" || stem == "num_groups";
    if (value && (b.kernel().uniformWorkgroups || !dependsOnLastGroup))
      return {b.resize(value, typeOf(type), false)};
  }
  if (stem.consume_front("__ocml_") && type->isFloatingPointTy() && call.arg_size() &&
      call.getArgOperand(0)->getType() == type) {
    stem = stem.rsplit('_').first;
    Nodes x;
    for (const llvm::Value *argument : call.args())
      x.push_back(node(argument));
    bool isBinary = x.size() == 2 && x[1]->type == x[0]->type;
    if (stem == "fabs" && x.size() == 1)
      return {b.fabs(x[0])};
    if ((stem == "fmin" || stem == "fmax") && isBinary)
      return {b.floatBinary(stem == "fmin" ? Op::FMinNum : Op::FMaxNum, x[0], x[1])};
    for (const MathFunction &entry : kMathFunctions) {
      bool fits = entry.function >= Ldexp    ? x.size() == 2 && x[1]->type == kI32
                  : entry.function >= Divide ? isBinary
                                             : x.size() == 1;
      if (!stem.empty() && entry.name == stem && fits && !b.failure())
        return {floatFunction(b, entry.function, x, floatFlags(call))};
    }
  }
  b.fail("'" + name + "' is called but not defined; link it into the module first");
  return undefined(type);
}

Imported Importer::importCall(const llvm::CallInst &call) {
  llvm::Type *type = call.getType();
  if (call.isInlineAsm())
    return importInlineAssembly(call);
  auto *callee = dyn_cast<llvm::Function>(call.getCalledOperand()->stripPointerCastsAndAliases());
  if (!callee || callee->getFunctionType() != call.getFunctionType())
    return unsupported(callee ? "a call with another type than its callee's" : "an indirect call",
                       type);
  if (!callee->isDeclaration())
    return inlineCall(call, *callee);
  if (!callee->isIntrinsic())
    return importLibraryCall(call, callee->getName());

  ids::ID id = call.getIntrinsicID();
  auto [known, isNew] = intrinsics.try_emplace(callee);
  if (isNew) {
    llvm::SmallVector<llvm::Type *> overloads;
    if (!id || !ids::getIntrinsicSignature(id, callee->getFunctionType(), overloads)) {
      b.fail("LLVM 22 has no intrinsic '" + callee->getName() + "' with this type: " + kNewerLlvm);
      return undefined(type);
    }
    known->second = Intrinsic::find(ids::getBaseName(id).drop_front(strlen("llvm.")));
  }
  Imported result = callee->isTargetIntrinsic()
                        ? importTargetIntrinsic(call, known->second ? &*known->second : nullptr)
                        : importGenericIntrinsic(call);
  if (result.node && result.node->op < Op::Param && type->isIntegerTy())
    if (std::optional<llvm::ConstantRange> range = call.getRange())
      assumeRange(result.node, *range);
  return result;
}

} // namespace waveasm::llvmir
