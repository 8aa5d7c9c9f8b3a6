// The text of the dialect's types, modifiers and instructions.

#include "Internal.h"
#include "waveasm/Target/WaitFields.h"

#include "mlir/IR/Builders.h"

using namespace mlir;

namespace waveasm {

// Types.

static constexpr StringLiteral kVirtualNames[] = {"vreg", "areg", "sreg", "mask", "scc",
                                                  "m0",   "exec", "imm",  "off"};
static constexpr StringLiteral kPhysicalNames[] = {"v", "a", "s"};
static constexpr unsigned kRegisterFileSize = 1024;

ParseResult parseRegType(AsmParser &parser, RegType &type) {
  SMLoc start = parser.getCurrentLocation();
  StringRef name;
  if (parser.parseKeyword(&name))
    return failure();
  auto finish = [&](Bank bank, unsigned width, int reg) -> ParseResult {
    if (width - 1 >= RegType::kMaxWidth)
      return parser.emitError(start) << "a width is from 1 to " << RegType::kMaxWidth;
    if (reg != RegType::kVirtual && reg + width > kRegisterFileSize)
      return parser.emitError(start) << "no target has such a register";
    type = RegType::get(parser.getContext(), bank, width, reg);
    return success();
  };

  uint16_t first = 0, last = 0;
  if (const auto *found = llvm::find(kPhysicalNames, name); found != std::end(kPhysicalNames)) {
    if (parser.parseLess() || parser.parseInteger(first))
      return failure();
    last = first;
    if ((succeeded(parser.parseOptionalColon()) && parser.parseInteger(last)) ||
        parser.parseGreater())
      return failure();
    return finish(Bank(found - kPhysicalNames), last - first + 1, first);
  }
  const auto *found = llvm::find(kVirtualNames, name);
  if (found == std::end(kVirtualNames))
    return parser.emitError(start) << "unknown type '" << name << "'; expected one such as vreg, "
                                   << "sreg<2>, areg<16>, v<4:7>, mask, scc, m0, imm or off";
  Bank bank = Bank(found - kVirtualNames);
  if ((bank > Bank::Mask && bank != Bank::Exec) || failed(parser.parseOptionalLess()))
    return finish(bank, 1, RegType::kVirtual);
  if (bank == Bank::Mask && succeeded(parser.parseOptionalKeyword("vcc")))
    first = kVcc;
  else if (parser.parseInteger(first))
    return failure();
  if (parser.parseGreater())
    return failure();
  return bank < Bank::Mask ? finish(bank, first, RegType::kVirtual) : finish(bank, 1, first);
}

void printRegType(raw_ostream &os, RegType type) {
  unsigned bank = unsigned(type.bank()), width = type.declaredWidth();
  if (type.isPhysical() && type.bank() < Bank::Mask) {
    os << kPhysicalNames[bank] << '<' << type.reg();
    if (width > 1)
      os << ':' << type.reg() + width - 1;
    os << '>';
    return;
  }
  os << kVirtualNames[bank];
  if (type.reg() == kVcc)
    os << "<vcc>";
  else if (type.isPhysical() || width > 1)
    os << '<' << (type.isPhysical() ? type.reg() : width) << '>';
}

// Modifiers.

void modifiersToAttributes(const InstInfo &row, const Modifiers &modifiers, MLIRContext *context,
                           NamedAttrList &attributes) {
  Modifiers defaults = row.defaultModifiers();
#define WAVEASM_FIELD(type, member, name)                                                          \
  if (modifiers.member != defaults.member ||                                                       \
      (Modifier::member == Modifier::target && row.has(flag::Branch)))                             \
    attributes.append(name, Builder(context).getI64IntegerAttr(modifiers.member));
  WAVEASM_MODIFIERS(WAVEASM_FIELD)
#undef WAVEASM_FIELD
}

LogicalResult setModifier(const InstInfo &row, Modifiers &modifiers, NamedAttribute attribute,
                          function_ref<InFlightDiagnostic()> emitError) {
  StringRef name = attribute.getName().getValue();
  auto number = dyn_cast<IntegerAttr>(attribute.getValue());
  if (!isa<UnitAttr>(attribute.getValue()) && (!number || number.getValue().getBitWidth() > 64))
    return emitError() << "modifier '" << name << "' must be an integer";
  int64_t value = !number                                ? 1
                  : number.getValue().getBitWidth() == 1 ? number.getValue().getZExtValue()
                                                         : number.getValue().getSExtValue();
  std::string offered;
#define WAVEASM_FIELD(type, member, spelling)                                                      \
  if (row.modifiers & bit(Modifier::member)) {                                                     \
    if (name == (spelling)) {                                                                      \
      modifiers.member = type(value);                                                              \
      if (std::in_range<type>(value) || (sizeof(type) == 4 && llvm::isUInt<32>(value)))            \
        return success();                                                                          \
      return emitError() << value << " does not fit modifier '" << name << "'";                    \
    }                                                                                              \
    offered += (offered.empty() ? "; it takes " : ", ") + std::string(spelling);                   \
  }
  WAVEASM_MODIFIERS(WAVEASM_FIELD)
#undef WAVEASM_FIELD
  return emitError() << row.name << " has no modifier '" << name << "'" << offered;
}

// Instructions.

static ParseResult parseTypeList(OpAsmParser &parser, SmallVectorImpl<Type> &types) {
  auto parseOne = [&] {
    RegType type;
    ParseResult result = parseRegType(parser, type);
    types.push_back(type);
    return result;
  };
  if (failed(parser.parseOptionalLParen()))
    return parseOne();
  if (succeeded(parser.parseOptionalRParen()))
    return success();
  return failure(parser.parseCommaSeparatedList(parseOne) || parser.parseRParen());
}

static void printTypeList(OpAsmPrinter &printer, TypeRange types, bool alwaysParenthesize) {
  bool parenthesize = alwaysParenthesize || types.size() != 1;
  printer << (parenthesize ? "(" : "");
  llvm::interleaveComma(types, printer,
                        [&](Type type) { printRegType(printer.getStream(), cast<RegType>(type)); });
  printer << (parenthesize ? ")" : "");
}

/// Reads `{name = value, ...}`. Names with a dialect's prefix are ordinary attributes.
static ParseResult parseModifiers(OpAsmParser &parser, OperationState &state, const InstInfo &row) {
  SMLoc start = parser.getCurrentLocation();
  NamedAttrList attributes;
  if (parser.parseOptionalAttrDict(attributes))
    return failure();
  Modifiers &modifiers = state.getOrAddProperties<InstProperties>().modifiers;
  modifiers = row.defaultModifiers();
  for (NamedAttribute attribute : attributes) {
    StringRef name = attribute.getName().getValue();
    // Where a count goes depends on the target, so `encodeNamedCounts` does the rest.
    bool isCount =
        row.opcode == Opcode::s_waitcnt && !attributes.get("imm") &&
        llvm::is_contained(llvm::map_range(kCdnaCounts, [](auto &x) { return x.name; }), name);
    if (name.contains('.') || name == kFlatEncoding || name == kFlatReason || isCount)
      state.addAttribute(name, attribute.getValue());
    else if (failed(
                 setModifier(row, modifiers, attribute, [&] { return parser.emitError(start); })))
      return failure();
  }
  return success();
}

static void printModifiers(OpAsmPrinter &printer, InstOp op) {
  NamedAttrList attributes;
  modifiersToAttributes(op.row(), op.modifiers(), op->getContext(), attributes);
  for (NamedAttribute attribute : op->getDiscardableAttrs())
    if (attribute.getName() != kFlatOperands)
      attributes.push_back(attribute);
  if (attributes.empty())
    return;
  printer << " {";
  llvm::interleaveComma(attributes, printer, [&](NamedAttribute attribute) {
    printer.printKeywordOrString(attribute.getName().getValue());
    printer << " = ";
    auto number = dyn_cast<IntegerAttr>(attribute.getValue());
    if (number && number.getType().isInteger(64))
      printer << number.getInt();
    else
      printer << attribute.getValue();
  });
  printer << '}';
}

static ParseResult parseConstant(OpAsmParser &parser, OperationState &state) {
  SMLoc start = parser.getCurrentLocation();
  Attribute attribute;
  if (parser.parseAttribute(attribute))
    return failure();
  APInt bits;
  if (auto integer = dyn_cast<IntegerAttr>(attribute))
    bits = integer.getValue();
  else if (auto real = dyn_cast<FloatAttr>(attribute))
    bits = real.getValue().bitcastToAPInt();
  else
    return parser.emitError(start) << "expected a number such as 4, 0x7f or 1.0 : f32";
  if (bits.getBitWidth() > 64)
    return parser.emitError(start) << "a constant has at most 64 bits";
  state.getOrAddProperties<InstProperties>().value = bits.getSExtValue();
  state.addTypes(RegType::get(parser.getContext(), Bank::Imm));
  return success();
}

/// Reads the registers and constants of a flat instruction, after the opening parenthesis.
static ParseResult parseFlatOperands(OpAsmParser &parser, OperationState &state) {
  SmallVector<Attribute> operands;
  auto parseOne = [&]() -> ParseResult {
    int64_t value = 0;
    OptionalParseResult integer = parser.parseOptionalInteger(value);
    RegType type;
    if (integer.has_value() ? *integer : parseRegType(parser, type))
      return failure();
    operands.push_back(type ? Attribute(TypeAttr::get(type))
                            : parser.getBuilder().getI64IntegerAttr(value));
    return success();
  };
  if (parser.parseCommaSeparatedList(parseOne) || parser.parseRParen())
    return failure();
  state.addAttribute(kFlatOperands, parser.getBuilder().getArrayAttr(operands));
  return success();
}

static ParseResult parseRegions(OpAsmParser &parser, OperationState &state, const InstInfo &row,
                                SmallVectorImpl<OpAsmParser::Argument> &arguments) {
  if (arguments.size() != (row.opcode == Opcode::loop ? state.types.size() : 0))
    return parser.emitError(parser.getNameLoc()) << "a loop has one result for each carried value";
  for (auto [argument, type] : llvm::zip(arguments, state.types))
    argument.type = type;
  do {
    Region *region = state.addRegion();
    if (parser.parseRegion(*region, arguments))
      return failure();
    // An `if` without results need not spell out its yield.
    if (region->empty())
      region->emplaceBlock();
    Block &block = region->back();
    if (block.empty() || !block.back().hasTrait<OpTrait::IsTerminator>()) {
      OperationState yield(state.location, "waveasm.yield");
      block.push_back(Operation::create(yield));
    }
  } while (row.opcode == Opcode::if_ && succeeded(parser.parseOptionalKeyword("else")));
  return success();
}

ParseResult parseInst(OpAsmParser &parser, OperationState &state, const InstInfo &row) {
  Opcode opcode = row.opcode;
  if (opcode == Opcode::constant)
    return parseConstant(parser, state);
  if (opcode == Opcode::off || opcode == Opcode::exec) {
    state.addTypes(
        RegType::get(parser.getContext(), opcode == Opcode::off ? Bank::Off : Bank::Exec));
    return success();
  }
  if (row.format != Format::Structural && succeeded(parser.parseOptionalLParen()))
    return failure(parseFlatOperands(parser, state) || parseModifiers(parser, state, row));

  SmallVector<OpAsmParser::UnresolvedOperand> operands;
  SmallVector<OpAsmParser::Argument> arguments;
  // Without this, the next line's result would be taken for an operand.
  bool takesOperands = row.has(flag::Variadic)
                           ? opcode != Opcode::undef && opcode != Opcode::precolored &&
                                 opcode != Opcode::reload && opcode != Opcode::data_address
                           : row.numSources;
  if (opcode == Opcode::loop ? failed(parser.parseAssignmentList(arguments, operands))
                             : takesOperands && parser.parseOperandList(operands))
    return failure();
  if (parseModifiers(parser, state, row))
    return failure();

  SmallVector<Type> operandTypes;
  bool hasRegions = opcode == Opcode::loop || opcode == Opcode::if_;
  if (operands.empty() && !hasRegions)
    return failure(succeeded(parser.parseOptionalColon()) && parseTypeList(parser, state.types));
  if (parser.parseColon() || parseTypeList(parser, operandTypes) ||
      (succeeded(parser.parseOptionalArrow()) && parseTypeList(parser, state.types)) ||
      parser.resolveOperands(operands, operandTypes, parser.getNameLoc(), state.operands))
    return failure();
  return hasRegions ? parseRegions(parser, state, row, arguments) : success();
}

void printInst(OpAsmPrinter &printer, InstOp op) {
  if (op.is(Opcode::constant)) {
    int64_t value = op.properties().value;
    printer << ' ' << value;
    return;
  }
  if (op.is(Opcode::off) || op.is(Opcode::exec))
    return;
  if (auto flat = op->getAttrOfType<ArrayAttr>(kFlatOperands)) {
    printer << '(';
    llvm::interleaveComma(flat, printer, [&](Attribute operand) {
      if (auto type = dyn_cast<TypeAttr>(operand))
        printRegType(printer.getStream(), cast<RegType>(type.getValue()));
      else
        printer << cast<IntegerAttr>(operand).getInt();
    });
    printer << ')';
  } else if (op.is(Opcode::loop)) {
    printer << " (";
    llvm::interleaveComma(
        llvm::zip(op.body().getArguments(), op->getOperands()), printer,
        [&](auto pair) { printer << std::get<0>(pair) << " = " << std::get<1>(pair); });
    printer << ')';
  } else if (op->getNumOperands()) {
    printer << ' ' << op->getOperands();
  }
  printModifiers(printer, op);

  bool hasOperandTypes = op->getNumOperands() || op.isRegion();
  if (hasOperandTypes) {
    printer << " : ";
    printTypeList(printer, op->getOperandTypes(), true);
  }
  if (op->getNumResults()) {
    printer << (hasOperandTypes ? " -> " : " : ");
    printTypeList(printer, op->getResultTypes(), false);
  }
  for (Region &region : op->getRegions()) {
    printer << (region.getRegionNumber() ? " else " : " ");
    printer.printRegion(region, false, region.front().back().getNumOperands());
  }
}

/// Turns `s_waitcnt {vmcnt = 4}` into its immediate.
static WalkResult encodeNamedCounts(InstOp wait, const Target &target) {
  std::array<unsigned, 3> counts{~0u, ~0u, ~0u};
  for (auto [field, count] : llvm::zip(waitCounts(target), counts)) {
    Attribute given = wait->removeDiscardableAttr(field.name);
    if (!given)
      continue;
    auto number = dyn_cast<IntegerAttr>(given);
    if (!number || number.getValue().ugt(field.most()))
      return mlir::emitError(wait->getLoc())
             << "'" << field.name << "' must be an integer from 0 to " << field.most();
    count = number.getValue().getZExtValue();
    wait.modifiers().imm = encodeWaitCounts(target, counts);
  }
  return WalkResult::advance();
}

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &state) {
  StringAttr name;
  Region *body = state.addRegion();
  if (parser.parseSymbolName(name, "name", state.attributes) ||
      parser.parseOptionalAttrDictWithKeyword(state.attributes) || parser.parseRegion(*body))
    return failure();
  if (body->empty())
    body->emplaceBlock();
  auto id = dyn_cast_or_null<StringAttr>(state.attributes.get("target"));
  // The verifier reports a bad target.
  std::optional<Target> target = llvm::expectedToOptional(Target::parse(id ? id.getValue() : ""));
  auto encode = [&](Operation *op) {
    return InstOp::classof(op) && InstOp(op).is(Opcode::s_waitcnt) ? encodeNamedCounts(op, *target)
                                                                   : WalkResult::advance();
  };
  return failure(target && body->walk(encode).wasInterrupted());
}

void KernelOp::print(OpAsmPrinter &printer) {
  printer << ' ';
  printer.printSymbolName((*this)->getAttrOfType<StringAttr>("name").getValue());
  printer.printOptionalAttrDictWithKeyword((*this)->getAttrs(), {"name"});
  printer << ' ';
  printer.printRegion(getRegion());
}

ParseResult LabelOp::parse(OpAsmParser &parser, OperationState &state) {
  uint32_t number = 0;
  if (parser.parseInteger(number))
    return failure();
  state.addAttribute("number", parser.getBuilder().getI64IntegerAttr(number));
  return success();
}

void LabelOp::print(OpAsmPrinter &printer) {
  printer << ' ' << (*this)->getAttrOfType<IntegerAttr>("number").getInt();
}

} // namespace waveasm
