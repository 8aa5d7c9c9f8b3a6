// Reads MLIR. Wave sends the generic form, in which most lines repeat the attributes and types of
// an earlier one. So the framing of that form is read here, and MLIR's parser gets each distinct
// attribute and type once. Anything else, every error included, goes whole to MLIR's parser.

#include "Positions.h"

#include "waveasm/Import/Mlir.h"

#include "mlir/AsmParser/AsmParser.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Verifier.h"
#include "mlir/Parser/Parser.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/SourceMgr.h"

using namespace mlir;

namespace waveasm {
namespace {

/// Every method that returns false or null has met something that it leaves to MLIR's parser.
class GenericFormReader {
public:
  GenericFormReader(llvm::MemoryBufferRef input, MLIRContext *context)
      : context(context), file(StringAttr::get(context, input.getBufferIdentifier())),
        rest(input.getBuffer()), lineStart(rest.data()) {}

  OwningOpRef<ModuleOp> read() {
    skipSpace();
    Location location = here();
    if (!take("module {"))
      return nullptr;
    skipSpace();
    if (!rest.starts_with("\""))
      return nullptr;
    constexpr size_t kBytesPerLine = 128;
    values.reserve(rest.size() / kBytesPerLine);
    ScopedDiagnosticHandler silence(context, [&](Diagnostic &) { hadDiagnostic = true; });
    OwningOpRef<ModuleOp> module = ModuleOp::create(location);
    bool isRead = readOps(*module->getBody());
    skipSpace();
    return isRead && rest.empty() && !hadDiagnostic ? std::move(module) : nullptr;
  }

private:
  /// The characters of a value's name, which the generic form keeps short.
  using ValueName = uint64_t;

  bool take(StringRef text) { return rest.consume_front(text); }

  void skipSpace() {
    for (; !rest.empty() && (rest.front() == ' ' || rest.front() == '\n');
         rest = rest.drop_front()) {
      if (rest.front() == '\n') {
        ++line;
        lineStart = rest.data() + 1;
      }
    }
  }

  Location here() { return FileLineColLoc::get(file, line, rest.data() - lineStart + 1); }

  StringRef takeFront(size_t length) {
    StringRef front = rest.take_front(length);
    rest = rest.drop_front(front.size());
    return front;
  }

  /// `%12` or `%arg3`; zero if there is neither.
  ValueName readValueName() {
    if (!take("%"))
      return 0;
    ValueName name = take("arg") ? 'a' : 'n';
    size_t digits = 0;
    for (; digits < rest.size() && llvm::isDigit(rest[digits]); ++digits)
      name = name << 8 | rest[digits];
    takeFront(digits);
    return digits && digits < sizeof(ValueName) ? name : 0;
  }

  bool define(ValueName name, Value first) {
    scope.push_back(name);
    return name && values.try_emplace(name, first).second;
  }

  Value readUse() {
    Value first = values.lookup(readValueName());
    unsigned index = 0;
    if (!first || (take("#") && rest.consumeInteger(10, index)))
      return nullptr;
    if (!index)
      return first;
    Operation *op = first.getDefiningOp();
    return op && index < op->getNumResults() ? op->getResult(index) : Value();
  }

  /// The text up to the next comma, closing bracket or line end outside brackets and strings.
  /// It is empty if it would not mean the same when taken out of the file.
  StringRef takePiece() {
    size_t end = 0;
    for (int depth = 0; end < rest.size(); ++end) {
      char c = rest[end];
      if (c == '"')
        end = rest.find_first_of("\"\\\n", end + 1);
      if (c == '/' || end == StringRef::npos || rest[end] != c)
        return {};
      bool closes = c == ')' || c == ']' || c == '}' || (c == '>' && end && rest[end - 1] != '-');
      if (c == '\n' || (!depth && (closes || c == ',')))
        break;
      depth += (c == '(' || c == '[' || c == '{' || c == '<') - closes;
    }
    return takeFront(end);
  }

  template <typename Item, typename Parse>
  Item readRemembered(DenseMap<StringRef, Item> &known, Parse parse) {
    StringRef text = takePiece();
    Item &item = known[text];
    // A distinct attribute's number has its meaning across the whole file.
    if (!item && !text.empty() && !text.contains("distinct"))
      item = parse(text);
    return item;
  }

  Type readType() {
    return readRemembered(types, [&](StringRef text) { return parseType(text, context); });
  }

  Attribute readAttribute() {
    return readRemembered(attributes,
                          [&](StringRef text) { return parseAttribute(text, context); });
  }

  /// Items between commas, after an opening bracket.
  bool readList(StringRef closer, function_ref<bool()> readItem) {
    if (take(closer))
      return true;
    do {
      if (!readItem())
        return false;
    } while (take(", "));
    return take(closer);
  }

  DictionaryAttr readDictionary(StringRef closer) {
    SmallVector<NamedAttribute, 8> entries;
    bool isRead = readList(closer, [&] {
      StringRef name = rest.take_while([](char c) { return llvm::isAlnum(c) || c == '_'; });
      if (name.empty() || llvm::isDigit(name.front()))
        return false;
      takeFront(name.size());
      Attribute value = take(" = ") ? readAttribute() : UnitAttr::get(context);
      Attribute &key = names[name];
      if (!key)
        key = StringAttr::get(context, name);
      if (value)
        entries.emplace_back(cast<StringAttr>(key), value);
      return value != nullptr;
    });
    if (!isRead || DictionaryAttr::findDuplicate(entries, /*isSorted=*/false))
      return nullptr;
    return DictionaryAttr::getWithSorted(context, entries);
  }

  /// Only a region of at most one block.
  bool readRegion(Region &region) {
    if (!take("{"))
      return false;
    skipSpace();
    if (take("}"))
      return true;
    Block &block = region.emplaceBlock();
    size_t outerNames = scope.size();
    auto readArgument = [&] {
      Location location = here();
      ValueName name = readValueName();
      Type type = take(": ") ? readType() : nullptr;
      return type && define(name, block.addArgument(type, location));
    };
    if (take("^bb0") && ((take("(") && !readList(")", readArgument)) || !take(":")))
      return false;
    if (!readOps(block))
      return false;
    while (scope.size() > outerNames)
      values.erase(scope.pop_back_val());
    return true;
  }

  /// Up to and including the closing brace.
  bool readOps(Block &block) {
    for (skipSpace(); !take("}"); skipSpace())
      if (!readOp(block))
        return false;
    return true;
  }

  bool readOp(Block &block) {
    ValueName resultName = 0;
    unsigned numResults = 0;
    if (rest.starts_with("%")) {
      resultName = readValueName();
      numResults = 1;
      if ((take(":") && rest.consumeInteger(10, numResults)) || !numResults || !take(" = "))
        return false;
    }
    Location location = here();
    if (!take("\""))
      return false;
    StringRef name = takeFront(rest.find('"'));
    SmallVector<Value, 8> operands;
    if (!take("\"(") || !readList(")", [&] { return operands.emplace_back(readUse()) != nullptr; }))
      return false;

    std::pair shape(name, rest.take_front(rest.find('\n')));
    Operation *op = nullptr;
    if (Operation *model = models.lookup(shape)) {
      if (model->getOperandTypes() != ValueRange(operands).getTypes())
        return false;
      takeFront(shape.second.size());
      op = Operation::create(location, model->getName(), model->getResultTypes(), operands,
                             model->getRawDictionaryAttrs(), model->getPropertiesStorage(), {}, 0);
      block.push_back(op);
    } else if (!(op = readNewShape(name, location, operands, block))) {
      return false;
    } else if (!op->getNumRegions()) {
      models[shape] = op;
    }
    return op->getNumResults() == numResults && rest.starts_with("\n") &&
           (!numResults || define(resultName, op->getResult(0)));
  }

  /// What follows the operands.
  Operation *readNewShape(StringRef name, Location location, ValueRange operands, Block &block) {
    context->getOrLoadDialect(name.split('.').first);
    std::optional<RegisteredOperationName> kind = RegisteredOperationName::lookup(name, context);
    if (!kind)
      return nullptr;
    OperationState state(location, *kind);
    state.addOperands(operands);
    DictionaryAttr properties;
    if (take(" <{") && !(properties = readDictionary("}>")))
      return nullptr;
    if (take(" (") &&
        (!readList(")", [&] { return readRegion(*state.addRegion()); }) || state.regions.empty()))
      return nullptr;
    if (take(" {")) {
      DictionaryAttr others = readDictionary("}");
      // MLIR's parser also accepts properties here.
      if (!others ||
          llvm::any_of(kind->getAttributeNames(),
                       [&](StringAttr inherent) { return others.contains(inherent); }) ||
          others.contains("operand_segment_sizes") || others.contains("result_segment_sizes"))
        return nullptr;
      state.attributes = others;
    }

    SmallVector<Type, 8> operandTypes;
    auto readTypes = [&](SmallVectorImpl<Type> &list) {
      return readList(")", [&] { return list.emplace_back(readType()) != nullptr; });
    };
    if (!take(" : (") || !readTypes(operandTypes) || !take(" -> ") ||
        !(take("(") ? readTypes(state.types) : state.types.emplace_back(readType()) != nullptr) ||
        operands.getTypes() != operandTypes)
      return nullptr;
    Operation *op = Operation::create(state);
    block.push_back(op);
    auto error = [&] { return emitError(location); };
    return !properties || succeeded(op->setPropertiesFromAttribute(properties, error)) ? op
                                                                                       : nullptr;
  }

  MLIRContext *context;
  StringAttr file;
  StringRef rest;
  const char *lineStart;
  unsigned line = 1;
  bool hadDiagnostic = false;

  /// The name of several results leads to the first.
  DenseMap<ValueName, Value> values;
  /// The names in `values`, innermost last.
  SmallVector<ValueName, 0> scope;
  DenseMap<StringRef, Type> types;
  DenseMap<StringRef, Attribute> attributes, names;
  /// An op for each name and text after the operands.
  DenseMap<std::pair<StringRef, StringRef>, Operation *> models;
};

} // namespace

OwningOpRef<ModuleOp> parseMlir(llvm::MemoryBufferRef input, MLIRContext *context) {
  source::DistinctPositions positions;
  if (OwningOpRef<ModuleOp> module = GenericFormReader(input, context).read())
    return succeeded(verify(*module)) ? std::move(module) : nullptr;
  llvm::SourceMgr sources;
  sources.AddNewSourceBuffer(llvm::MemoryBuffer::getMemBuffer(input), {});
  return parseSourceFile<ModuleOp>(sources, ParserConfig(context));
}

} // namespace waveasm
