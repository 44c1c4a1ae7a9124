#include "ptx/fence/stored_types.h"

#include <algorithm>
#include <array>
#include <iterator>
#include <set>
#include <utility>

#include "ptx/text/instruction.h"
#include "ptx/text/phrases.h"

namespace fpprobe::ptx {
namespace {

using enum StoredType;

// kNothing for any other than the floating-point types that have a name of their own.
StoredType FloatTypeOf(std::string_view type) {
  if (IsIn(type, "f16 f16x2")) return kHalf;
  if (IsIn(type, "bf16 bf16x2")) return kBfloat16;
  if (IsIn(type, "f32 tf32 f32x2")) return kFloat;
  if (type == "f64") return kDouble;
  return IsFloatType(type) ? kInteger8 : kNothing;
}

// `bytes` of values of that type, or of integers if it is unknown or too large.
std::vector<StoredType> Filled(StoredType type, uint32_t bytes) {
  if (type == kNothing || BytesOf(type) > bytes) {
    type = bytes >= 8 ? kInteger64 : bytes == 4 ? kInteger32 : bytes == 2 ? kInteger16 : kInteger8;
  }
  std::vector<StoredType> types(bytes / BytesOf(type), type);
  return types;
}

// The operand with what a store or an atomic writes.
std::string_view DataOperand(const Statement& store) {
  const size_t index = !store.Is("atom") ? 1 : store.Has("cas") ? 3 : 2;
  return index < store.operands.size() ? std::string_view(store.operands[index]) : "";
}

bool IsConstant(const Function& function, const Uses& uses, std::string_view operand) {
  const std::optional<size_t> writer = uses.SoleWriter(operand);
  if (writer && function.body[*writer].Is("mov")) operand = function.body[*writer].operands.back();
  return IntegerIn(operand).has_value();
}

// A search backwards for the floating-point type that a value's bits have.
class Origins {
 public:
  Origins(const Module& module, const std::vector<Uses>& uses) : module_(module), uses_(uses) {}

  // kNothing if there is none.
  StoredType Of(const Function& function, std::string_view operand) {
    seen_.clear();
    pending_.clear();
    Add(function, operand);
    return Search();
  }

  // Compilers store a float constant as an integer. It takes the type of what else is stored
  // through the same pointer.
  StoredType OfConstant(const Function& function, const Statement& store, uint32_t bytes) {
    const std::string_view array = ArrayOf(function, AddressOperand(store));
    if (array.empty()) return kNothing;
    for (const Statement& other : function.body) {
      if (!MayWriteGlobalMemory(other) || ArrayOf(function, AddressOperand(other)) != array) {
        continue;
      }
      const std::vector<std::string_view> types = TypesOf(other);
      StoredType type = types.empty() ? kNothing : FloatTypeOf(types[0]);
      if (type == kNothing) type = Of(function, DataOperand(other));
      if (type != kNothing && BytesOf(type) <= bytes) return type;
    }
    return kNothing;
  }

  // That of what was in shared memory at `address` before `reader`.
  StoredType OfMemory(const Function& function, size_t reader, std::string_view address) {
    seen_.clear();
    pending_.clear();
    const StoredType stored = AddStoresBefore(function, reader, address, Space::kShared);
    return stored != kNothing ? stored : Search();
  }

 private:
  const Uses& UsesOf(const Function& function) const {
    return uses_[&function - module_.functions.data()];
  }

  void Add(const Function& function, std::string_view operand) {
    for (const std::string_view element : ElementsOf(operand)) {
      if (seen_.emplace(&function, element).second) pending_.emplace_back(&function, element);
    }
  }

  // The nearest origin decides.
  StoredType Search() {
    constexpr size_t kMostSteps = 200;
    for (size_t next = 0; next < std::min(pending_.size(), kMostSteps); ++next) {
      const auto [function, name] = pending_[next];
      if (const StoredType type = Visit(*function, name); type != kNothing) return type;
    }
    return kNothing;
  }

  StoredType Visit(const Function& function, std::string_view name) {
    if (FloatIn(name)) return name.size() == FloatLiteral(0).size() ? kFloat : kDouble;
    const Local* declared = function.Register(name);
    if (declared != nullptr && IsFloatType(declared->type)) return FloatTypeOf(declared->type);
    AddPassedValues(function, name);
    for (const size_t writer : UsesOf(function).Writers(name)) {
      if (const StoredType type = VisitWriter(function, writer, name); type != kNothing) {
        return type;
      }
    }
    return kNothing;
  }

  StoredType VisitWriter(const Function& function, size_t index, std::string_view name) {
    const Statement& writer = function.body[index];
    if (const std::optional<Call> call = CallOf(writer)) {
      const Function* callee = module_.FindFunction(call->callee);
      if (callee != nullptr && !callee->results.empty()) Add(*callee, callee->results[0]);
      return kNothing;
    }
    const std::vector<std::string_view> types = TypesOf(writer);
    if (types.empty() || writer.Is("setp testp")) return kNothing;
    if (IsFloatType(types[0])) return FloatTypeOf(types[0]);
    if (writer.Is("ld ldu ldmatrix")) return VisitLoad(function, index, name);
    // These move bits about, as in packing halves or in setting a sign.
    const bool resizes = writer.Is("cvt") && !IsFloatType(types.back());
    const size_t sources = resizes || writer.Is("mov shfl shl shr movmatrix") ? 1
                           : writer.Is("selp prmt bfi and or xor")            ? 2
                           : writer.Is("lop3")                                ? 3
                                                                              : 0;
    for (size_t i = 1; i <= sources && i < writer.operands.size(); ++i) {
      Add(function, writer.operands[i]);
    }
    return kNothing;
  }

  StoredType VisitLoad(const Function& function, size_t index, std::string_view name) {
    for (const size_t i : UsesOf(function).Readers(name)) {
      const Statement& reader = function.body[i];
      const std::vector<std::string_view> types = TypesOf(reader);
      if (IsFloatOperation(reader) && !reader.Is("mma wmma wgmma tcgen05 atom red") &&
          IsFloatType(types.back())) {
        return FloatTypeOf(types.back());
      }
    }
    const Statement& load = function.body[index];
    const Space space = SpaceOf(load);
    const std::optional<Address> address = AddressIn(AddressOperand(load));
    if (space == Space::kParameter && address) Add(function, address->base);
    if (space != Space::kShared && space != Space::kLocal) return kNothing;
    return AddStoresBefore(function, index, AddressOperand(load), space);
  }

  // What is stored to a parameter, here or by a caller.
  void AddPassedValues(const Function& function, std::string_view name) {
    if (function.Register(name) == nullptr) {
      for (const size_t i : UsesOf(function).Readers(name)) {
        if (function.body[i].Is("st")) Add(function, DataOperand(function.body[i]));
      }
    }
    const size_t position =
        std::ranges::find(function.parameters, name) - function.parameters.begin();
    if (position == function.parameters.size()) return;
    for (const Function& caller : module_.functions) {
      for (const size_t i : UsesOf(caller).Readers(function.name)) {
        const std::optional<Call> call = CallOf(caller.body[i]);
        if (call && position < call->arguments.size()) Add(caller, call->arguments[position]);
      }
    }
  }

  // Results are often turned about in shared memory on their way out. The last store to the same
  // array is taken to have written them.
  StoredType AddStoresBefore(const Function& function, size_t reader, std::string_view address,
                             Space space) {
    const std::string_view array = ArrayOf(function, address);
    for (size_t i = reader; i-- > 0;) {
      const Statement& store = function.body[i];
      if (!WritesMemory(store) || store.Is("mbarrier") || SpaceOf(store) != space ||
          ArrayOf(function, AddressOperand(store)) != array) {
        continue;
      }
      const std::vector<std::string_view> types = TypesOf(store);
      if (!store.Is("cp")) Add(function, DataOperand(store));
      return types.empty() ? kNothing : FloatTypeOf(types[0]);
    }
    return kNothing;
  }

  // The variable or the parameter from which an address was computed. Empty if it isn't found.
  std::string_view ArrayOf(const Function& function, std::string_view address) const {
    constexpr size_t kMostSteps = 32;
    std::vector<std::string_view> names = NamesIn(address);
    for (size_t next = 0; next < std::min(names.size(), kMostSteps); ++next) {
      if (function.Register(names[next]) == nullptr && !names[next].starts_with('%')) {
        return names[next];
      }
      for (const size_t i : UsesOf(function).Writers(names[next])) {
        const Statement& writer = function.body[i];
        if (writer.Is("ld") && writer.Has("param") && writer.Has("u64 b64")) {
          return AddressOperand(writer);
        }
        if (!writer.Is("mov add sub mad cvt cvta selp")) continue;
        std::ranges::copy(NamesRead(writer), std::back_inserter(names));
      }
    }
    return {};
  }

  using Value = std::pair<const Function*, std::string_view>;

  const Module& module_;
  const std::vector<Uses>& uses_;
  std::set<Value> seen_;
  std::vector<Value> pending_;
};

}  // namespace

uint32_t BytesOf(StoredType type) {
  constexpr std::array<uint32_t, 9> kBytes = {0, 1, 2, 4, 8, 2, 2, 4, 8};
  return kBytes.at(static_cast<size_t>(type));
}

StoredTypes::StoredTypes(const Module& module)
    : module_(module), uses_(module.functions.begin(), module.functions.end()) {}

std::vector<StoredType> StoredTypes::Of(const Function& function, size_t store) const {
  const Statement& instruction = function.body[store];
  const std::vector<std::string_view> named = TypesOf(instruction);
  Origins origins(module_, uses_);
  if (instruction.Is("cp") && named.empty()) {
    const StoredType type = origins.OfMemory(function, store, DataOperand(instruction));
    return {type == kNothing ? kInteger32 : type};
  }
  if (named.empty() || BytesOf(named[0]) == 0) return {};
  const uint32_t bytes = BytesOf(named[0]);
  const StoredType stated = FloatTypeOf(named[0]);
  if (instruction.Is("cp wmma")) return Filled(stated, bytes);

  std::vector<StoredType> types;
  const Uses& uses = uses_[&function - module_.functions.data()];
  for (const std::string_view element : ElementsOf(DataOperand(instruction))) {
    StoredType whole = stated != kNothing ? stated : origins.Of(function, element);
    if (whole == kNothing && instruction.Is("st") && IsConstant(function, uses, element)) {
      whole = origins.OfConstant(function, instruction, bytes);
    }
    // A struct's fields may be packed into one register, each with its own type.
    std::vector<std::string_view> fields;
    const std::optional<size_t> writer = uses.SoleWriter(element);
    if (writer && whole != kNothing && BytesOf(whole) < bytes && function.body[*writer].Is("mov") &&
        IsOfType(function.body[*writer], "b" + std::to_string(8 * bytes))) {
      fields = ElementsOf(function.body[*writer].operands.back());
    }
    if (fields.size() != 2 || stated != kNothing) {
      std::ranges::copy(Filled(whole, bytes), std::back_inserter(types));
      continue;
    }
    for (const std::string_view field : fields) {
      std::ranges::copy(Filled(origins.Of(function, field), bytes / 2), std::back_inserter(types));
    }
  }
  return types;
}

}  // namespace fpprobe::ptx
