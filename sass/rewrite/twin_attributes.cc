#include "sass/rewrite/twin_attributes.h"

#include <algorithm>
#include <array>
#include <map>
#include <span>
#include <utility>

#include "sass/elf/attributes.h"
#include "sass/isa/word.h"
#include "sass/rewrite/elf_writer.h"
#include "sass/rewrite/refusal.h"

namespace fpprobe::sass {
namespace {

// Attributes that hold no address and no symbol: the launch's shape and parameters, the
// resources that it needs, versions, and flags.
constexpr auto kPlainAttributes = std::to_array<uint8_t>(
    {0x04, 0x05, 0x10, 0x17, 0x19, 0x1e, 0x2a, 0x2b, 0x2c, 0x30, 0x35, 0x36, 0x37, 0x38,
     0x3d, 0x3e, 0x3f, 0x41, 0x42, 0x45, 0x4a, 0x4c, 0x50, 0x53, 0x54, 0x5b, 0x5f});

// Lists of records, each of which starts with the address of an instruction.
struct AddressList {
  uint8_t id;
  uint8_t words_per_record;
};
constexpr auto kAddressLists = std::to_array<AddressList>({
    {0x1c, 1},  // EXIT
    {0x1d, 1},  // Reads of the block index
    {0x28, 1},  // Cooperative-group instructions
    {0x2d, 1},  // Emulated FP16 atomics
    {0x2e, 2},  // Their registers
    {0x31, 1},  // Warp-wide instructions
    {0x39, 4},  // mbarrier instructions
    {0x44, 2},  // Loads with unused bytes
    {0x46, 1},  // Calls to the driver's functions
    {0x47, 1},  // MEMBAR.SYS
});

[[noreturn]] void RefuseAttribute(const Attribute& attribute) {
  throw Refusal("its cubin has attribute " + std::to_string(static_cast<int>(attribute.id)) +
                " in a form that fpprobe doesn't know");
}

bool IsPlainAttribute(const Attribute& attribute) {
  return std::ranges::find(kPlainAttributes, static_cast<uint8_t>(attribute.id)) !=
         kPlainAttributes.end();
}

void AppendAttribute(std::string& bytes, const Attribute& attribute) {
  AppendBytes(bytes, attribute.format);
  AppendBytes(bytes, attribute.id);
  AppendBytes(bytes, attribute.value);
  if (attribute.format != Attribute::kSizedFormat) return;
  bytes.append(reinterpret_cast<const char*>(attribute.payload.data()), attribute.value);
}

void SetPayload(Attribute& attribute, std::vector<uint32_t> payload) {
  if (payload.size() * sizeof(uint32_t) > UINT16_MAX) throw Refusal("it is too large");
  attribute.value = payload.size() * sizeof(uint32_t);
  attribute.payload = std::move(payload);
}

uint32_t InstructionAt(const Attribute& attribute, size_t at, const TwinSection& code) {
  const uint32_t address = attribute.payload[at];
  if (address % kInstructionBytes != 0 || address / kInstructionBytes >= code.OriginalSize()) {
    RefuseAttribute(attribute);
  }
  return address / kInstructionBytes;
}

// From each new address of a listed instruction to where its record starts in the list.
std::multimap<uint32_t, size_t> MovedRecords(const Attribute& list, size_t words_per_record,
                                             const TwinSection& code) {
  if (list.payload.size() % words_per_record != 0) RefuseAttribute(list);
  std::multimap<uint32_t, size_t> records;
  for (size_t at = 0; at < list.payload.size(); at += words_per_record) {
    for (const uint32_t place : code.PlacesOf(InstructionAt(list, at, code))) {
      records.emplace(place * kInstructionBytes, at);
    }
  }
  return records;
}

void MoveRecords(Attribute& list, size_t words_per_record, const TwinSection& code) {
  std::vector<uint32_t> payload;
  for (const auto& [address, at] : MovedRecords(list, words_per_record, code)) {
    const auto rest = std::span(list.payload).subspan(at + 1, words_per_record - 1);
    payload.push_back(address);
    payload.insert(payload.end(), rest.begin(), rest.end());
  }
  SetPayload(list, std::move(payload));
}

// There is a mask for each of the cooperative-group instructions, which another attribute lists.
void MoveGroupMasks(Attribute& masks, std::span<const Attribute> all, const TwinSection& code) {
  const auto list = std::ranges::find(all, AttributeId::kGroupInstructions, &Attribute::id);
  if (list == all.end() || list->payload.size() != masks.payload.size()) RefuseAttribute(masks);
  std::vector<uint32_t> payload;
  for (const auto& [address, at] : MovedRecords(*list, 1, code))
    payload.push_back(masks.payload[at]);
  SetPayload(masks, std::move(payload));
}

// Each record is the branch, a flag word, a count, and that many targets.
void MoveIndirectBranches(Attribute& list, const TwinSection& code) {
  constexpr size_t kHead = 3;
  const std::span<const uint32_t> words = list.payload;
  std::vector<uint32_t> payload;
  for (const CodeCopy& copy : code.copies) {
    for (size_t at = 0; at + kHead <= words.size(); at += kHead + words[at + 2]) {
      if (words[at + 2] > words.size() - at - kHead) RefuseAttribute(list);
      const uint32_t place = copy.new_index[InstructionAt(list, at, code)];
      if (place == CodeCopy::kLeftOut) continue;
      payload.insert(payload.end(), {place * kInstructionBytes, words[at + 1], words[at + 2]});
      for (const uint32_t target : words.subspan(at + kHead, words[at + 2])) {
        payload.push_back(copy.base * kInstructionBytes + target);
      }
    }
  }
  SetPayload(list, std::move(payload));
}

bool IsParameter(const Attribute& attribute) {
  return attribute.id == AttributeId::kParameter || attribute.id == AttributeId::kLargeParameter;
}

// A kernel without parameters has none of these attributes, so all are written anew.
void AddParameter(std::vector<Attribute>& attributes, const FunctionChanges& changes) {
  constexpr uint8_t kValueFormat = 3;
  constexpr uint32_t kInLaunchBank = 0x1f << 12;
  constexpr int kSizeShift = 18;
  const AddedParameter& added = changes.parameter.value();
  const uint32_t total = added.offset + added.bytes;
  std::erase_if(attributes, [](const Attribute& attribute) {
    return attribute.id == AttributeId::kParameterBytes ||
           attribute.id == AttributeId::kParameterBank;
  });
  const auto first = std::ranges::find_if(attributes, IsParameter);
  const bool large = first != attributes.end() && first->id == AttributeId::kLargeParameter;
  Attribute parameter{Attribute::kSizedFormat,
                      large ? AttributeId::kLargeParameter : AttributeId::kParameter};
  SetPayload(parameter, {0, added.offset << 16 | added.ordinal,
                         large ? added.bytes : added.bytes << kSizeShift | kInLaunchBank});
  attributes.insert(first, std::move(parameter));
  attributes.push_back({kValueFormat, AttributeId::kParameterBytes, static_cast<uint16_t>(total)});
  SetPayload(
      attributes.emplace_back(Attribute{Attribute::kSizedFormat, AttributeId::kParameterBank}),
      {changes.bank_symbol, total << 16 | added.first_offset});
}

void MoveSymbol(Attribute& attribute, size_t at, const SymbolMap& symbols) {
  const auto symbol = at < attribute.payload.size() ? symbols(attribute.payload[at]) : std::nullopt;
  if (!symbol) RefuseAttribute(attribute);
  attribute.payload[at] = *symbol;
}

}  // namespace

AddedParameter PlaceParameter(std::string_view section, uint32_t bank_bytes, uint32_t bytes) {
  constexpr uint32_t kAlignment = 8;
  uint32_t most_bytes = 4096;
  uint32_t used = 0;
  AddedParameter added{.bytes = bytes};
  for (const Attribute& attribute : ReadAttributes(section)) {
    if (IsParameter(attribute)) ++added.ordinal;
    if (attribute.id == AttributeId::kLargeParameter) most_bytes = 32764;
    if (attribute.id == AttributeId::kParameterBytes) used = attribute.value;
  }
  added.first_offset = bank_bytes - used;
  added.offset = (used + kAlignment - 1) / kAlignment * kAlignment;
  if (used > bank_bytes || added.first_offset % kAlignment != 0 ||
      added.offset + bytes > most_bytes) {
    throw Refusal("its parameters leave no room for the twin's");
  }
  return added;
}

std::string RewriteFunctionAttributes(std::string_view section, const FunctionChanges& changes,
                                      const SymbolMap& symbols) {
  const std::vector<Attribute> originals = ReadAttributes(section);
  std::vector<Attribute> attributes;
  for (Attribute attribute : originals) {
    const size_t words = attribute.payload.size();
    const auto* list =
        std::ranges::find(kAddressLists, static_cast<uint8_t>(attribute.id), &AddressList::id);
    if (list != kAddressLists.end()) {
      MoveRecords(attribute, list->words_per_record, changes.code);
    } else if (attribute.id == AttributeId::kGroupMasks) {
      MoveGroupMasks(attribute, originals, changes.code);
    } else if (attribute.id == AttributeId::kIndirectBranchTargets) {
      MoveIndirectBranches(attribute, changes.code);
    } else if (attribute.id == AttributeId::kParameterBank) {
      MoveSymbol(attribute, 0, symbols);
    } else if (attribute.id == AttributeId::kExternalFunctions) {
      for (size_t i = 0; i < words; ++i) MoveSymbol(attribute, i, symbols);
    } else if (attribute.id == AttributeId::kRegisterCap) {
      attribute.value = std::max<uint32_t>(attribute.value, changes.registers);
    } else if (attribute.id == AttributeId::kAnnotations) {
      continue;  // They mark spills for profilers.
    } else if (!IsPlainAttribute(attribute)) {
      RefuseAttribute(attribute);
    }
    attributes.push_back(std::move(attribute));
  }
  if (changes.parameter) AddParameter(attributes, changes);
  std::string bytes;
  for (const Attribute& attribute : attributes) AppendAttribute(bytes, attribute);
  return bytes;
}

std::string RewriteModuleAttributes(std::string_view section, uint32_t registers,
                                    const SymbolMap& symbols) {
  std::string bytes;
  for (Attribute& attribute : ReadAttributes(section)) {
    const AttributeId id = attribute.id;
    if (id == AttributeId::kRegisterCount || id == AttributeId::kFrameSize ||
        id == AttributeId::kMinStackSize || id == AttributeId::kMaxStackSize) {
      if (attribute.payload.size() != 2) RefuseAttribute(attribute);
      if (!symbols(attribute.payload[0])) continue;
      MoveSymbol(attribute, 0, symbols);
      if (id == AttributeId::kRegisterCount) attribute.payload[1] = registers;
    } else if (!IsPlainAttribute(attribute)) {
      RefuseAttribute(attribute);
    }
    AppendAttribute(bytes, attribute);
  }
  return bytes;
}

}  // namespace fpprobe::sass
