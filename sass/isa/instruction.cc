#include "sass/isa/instruction.h"

#include <algorithm>

#include "sass/isa/branch_target.h"
#include "sass/isa/flexible_operand.h"
#include "sass/isa/modifiers.h"
#include "sass/isa/opcode_table.h"

namespace fpprobe::sass {
namespace {

constexpr BitField kMufuHalfFormat{72, 2};
constexpr BitField kMufuFunction{74, 4};
// In conversions: 1 is 16 bits, 2 is 32 and 3 is 64. A float format of 4 is BF16.
constexpr BitField kResultFormat{75, 2};
constexpr BitField kSourceFormat{84, 2};
constexpr BitField kPackUnpacks{73, 1};
constexpr BitField kAccessSize{73, 3};
constexpr BitField kFloatAtomicType{73, 4};
constexpr BitField kTensorCoreType{72, 2};
constexpr BitField kCopySize{74, 2};  // Of LDGSTS, from Blackwell on.
constexpr BitField kUniformRegisterB{32, 8};
constexpr BitField kWideMove{80, 1};  // CS2R less .32, MOV.64 and ISETP.S64.
constexpr BitField kWideAddition{73, 1};
constexpr BitField kWideMinimum{74, 1};

void DecodeOperands(OperandLayout layout, Instruction& out) {
  const Word word = out.word;
  const Operand a = Operand::RegisterAt(word, bits::kRegisterA);
  const Operand flexible = FlexibleOperand(word);
  const Operand c = Operand::RegisterAt(word, bits::kRegisterC);
  const uint64_t kind = word.Get(bits::kForm);
  const bool flexible_is_last = form::VariesC(kind);
  bool writes = true;
  switch (layout) {
    case OperandLayout::kNone:
      return;
    case OperandLayout::kDestinationOnly:
    case OperandLayout::kLoad:
      break;
    case OperandLayout::kB:
      out.sources = {flexible};
      break;
    case OperandLayout::kTestAB:
      writes = false;
      [[fallthrough]];
    case OperandLayout::kAB:
      out.sources = {a, flexible};
      break;
    case OperandLayout::kAC:
      out.sources = {a, kind == form::kRegisters ? c : flexible};
      break;
    case OperandLayout::kABC:
      out.sources = {a, flexible_is_last ? c : flexible, flexible_is_last ? flexible : c};
      break;
    case OperandLayout::kStore:
    case OperandLayout::kReduction:
      writes = false;
      [[fallthrough]];
    case OperandLayout::kAtomic:
      out.sources = {Operand::RegisterAt(word, bits::kRegisterB)};
      break;
  }
  if (writes && !out.uniform) out.destination = Operand::RegisterAt(word, bits::kDestination);
}

void SetType(Operand& operand, ValueType type, uint8_t registers) {
  if (operand.kind == Operand::Kind::kNone) return;
  operand.type = type;
  operand.registers = registers;
}

void SetAllTypes(Instruction& out, ValueType type, uint8_t registers) {
  SetType(out.destination, type, registers);
  for (Operand& source : out.sources) SetType(source, type, registers);
}

void SetFormat(Operand& operand, uint64_t format, bool is_float) {
  static constexpr std::array kFloats = {ValueType::kFp16, ValueType::kFp16, ValueType::kFp32,
                                         ValueType::kFp64};
  SetType(operand, is_float ? kFloats[format] : ValueType::kOther, format == 3 ? 2 : 1);
}

void DecodeConversion(Instruction& out) {
  const Opcode opcode = out.opcode;
  if (IsOneOf(opcode, Opcode::kF2f, Opcode::kFrnd, Opcode::kF2i, Opcode::kI2f)) {
    SetFormat(out.destination, out.word.Get(kResultFormat), opcode != Opcode::kF2i);
    SetFormat(out.sources[0], out.word.Get(kSourceFormat), opcode != Opcode::kI2f);
    out.ftz = opcode != Opcode::kI2f && out.word.Get(bits::kFlushToZero) != 0;
  } else if (opcode == Opcode::kUf2i) {
    out.ftz = out.word.Get(bits::kFlushToZero) != 0;
  } else if (opcode == Opcode::kI2fp) {
    out.destination.type = ValueType::kFp32;
  } else if (opcode == Opcode::kF2ip ||
             (opcode == Opcode::kF2fp && out.word.Get(kPackUnpacks) == 0)) {
    for (Operand& source : out.sources) SetType(source, ValueType::kFp32, 1);
  }
}

void DecodeSpecialFunction(Instruction& out) {
  const uint64_t function = out.word.Get(kMufuFunction) + 1;
  if (function > static_cast<uint64_t>(SpecialFunction::kTanh)) return;
  out.special_function = static_cast<SpecialFunction>(function);
  ValueType type = out.word.Get(kMufuHalfFormat) != 0 ? ValueType::kFp16 : ValueType::kFp32;
  if (out.special_function == SpecialFunction::kReciprocal64High ||
      out.special_function == SpecialFunction::kReciprocalRoot64High) {
    type = ValueType::kFp64High;
  }
  SetAllTypes(out, type, 1);
}

void DecodeAtomicSize(const Architecture& architecture, Instruction& out) {
  static constexpr std::array<uint8_t, 8> kBeforeHopper = {4, 4, 8, 4, 4, 8, 8, 0};
  static constexpr std::array<uint8_t, 8> kInteger = {4, 4, 8, 8, 16, 0, 0, 0};
  static constexpr std::array<uint8_t, 16> kFloat = {4, 8, 16, 4,  8, 16, 0,  0,
                                                     0, 4, 8,  16, 4, 8,  16, 8};
  const uint64_t operation = out.word.Get(bits::kOperation);
  if (!architecture.has_float_atomic_operations) {
    const uint64_t type = out.word.Get(kAccessSize);
    out.access_bytes = kBeforeHopper[type];
    out.ftz = type == 3 && out.space != MemorySpace::kShared;
  } else if (IsFloatAtomicOperation(operation)) {
    const uint64_t type = out.word.Get(kFloatAtomicType);
    out.access_bytes = kFloat[type];
    out.ftz = type >= 9 && type <= 11;
  } else {
    out.access_bytes = kInteger[out.word.Get(kAccessSize)];
  }
}

void DecodeMemory(const Architecture& architecture, Instruction& out) {
  static constexpr std::array<uint8_t, 8> kBytes = {1, 1, 2, 2, 4, 8, 16, 16};
  const uint64_t operation = out.word.Get(bits::kOperation);
  if (out.space == MemorySpace::kTexture || out.access == MemoryAccess::kOther ||
      (out.access == MemoryAccess::kCopy && out.uniform)) {
    return;
  }
  if (out.access == MemoryAccess::kAtomic) {
    out.strong = true;
    DecodeAtomicSize(architecture, out);
  } else if (out.Is(Opcode::kLdsm, Opcode::kStsm)) {
    out.access_bytes = 4 << out.word.Get(bits::kLog2Matrices);
  } else if (out.opcode == Opcode::kLdgsts && architecture.has_copy_size_field) {
    out.access_bytes = 4 << out.word.Get(kCopySize);
  } else if (operation == 0x17e || operation == 0x17f) {  // LDG.256 and STG.256
    out.access_bytes = 32;
  } else {
    out.access_bytes = kBytes[out.word.Get(kAccessSize)];
  }
  if (out.Is(Opcode::kLdg, Opcode::kStg, Opcode::kLd, Opcode::kSt)) {
    out.caching = DecodeCaching(out.word, architecture);
    out.strong = out.caching.coherence >= Coherence::kSm;
  }
  SetAllTypes(out, ValueType::kOther, std::clamp(out.access_bytes / 4, 1, 4));
}

// sm_120 added 64-bit forms of a few integer instructions.
void DecodeWideInteger(Instruction& out) {
  const Word word = out.word;
  const uint64_t kind = word.Get(bits::kForm);
  const Opcode opcode = out.opcode;
  if (opcode == Opcode::kSel && kind == form::kConstantC)
    out.sources[1] = Operand::RegisterAt(word, bits::kRegisterB);
  // Its immediate has 64 bits, from bit 24.
  if (opcode == Opcode::kMov && kind == form::kImmediateC)
    out.sources[0].value = word.Get({24, 32});
  if ((IsOneOf(opcode, Opcode::kMov, Opcode::kSel) && form::VariesC(kind)) ||
      (IsOneOf(opcode, Opcode::kMov, Opcode::kIsetp) && word.Get(kWideMove) != 0) ||
      (opcode == Opcode::kIadd && word.Get(kWideAddition) != 0) ||
      (opcode == Opcode::kImnmx && word.Get(kWideMinimum) != 0)) {
    SetAllTypes(out, ValueType::kOther, 2);
  }
}

void DecodeFlow(uint32_t address, uint32_t architecture, Instruction& out) {
  const Word word = out.word;
  const bool through_register =
      out.flow == Flow::kIndirectBranch || out.flow == Flow::kReturn ||
      (out.flow == Flow::kCall && word.Get(bits::kForm) != form::kImmediateB);
  const std::optional<int64_t> distance = RelativeDistance(word, architecture);
  if (distance && !through_register) out.target = address + kInstructionBytes + *distance;
  if (out.flow == Flow::kNext || out.flow == Flow::kConverge) return;
  out.conditional = out.Guarded() || word.Get(bits::kPredicateIn) != kTruePredicate ||
                    word.Get(bits::kPredicateInNegated) != 0;
  if (out.flow == Flow::kBranch) {
    out.conditional |=
        word.Get(bits::kBranchCondition) >= 2 || word.Get(bits::kForm) != form::kImmediateB;
  }
}

}  // namespace

Operand FlexibleOperand(Word word) {
  const auto get = [&](BitField field) { return static_cast<uint32_t>(word.Get(field)); };
  switch (word.Get(bits::kForm)) {
    case form::kImmediateC:
    case form::kImmediateB:
      return {.kind = Operand::Kind::kImmediate, .value = get(bits::kImmediate)};
    case form::kConstantC:
    case form::kConstantB:
      return {.kind = Operand::Kind::kConstant,
              .bank = static_cast<uint8_t>(get(bits::kConstantBank)),
              .value = get(bits::kConstantOffset)};
    case form::kUniformB:
    case form::kUniformC:
      return {.kind = Operand::Kind::kUniformRegister, .value = get(kUniformRegisterB)};
    default:
      return Operand::RegisterAt(word, bits::kRegisterB);
  }
}

bool Instruction::FlushesInputs() const {
  if (instruction_class == InstructionClass::kSpecialFunction) {
    return special_function != SpecialFunction::kTanh && sources[0].type != ValueType::kFp16;
  }
  if (instruction_class == InstructionClass::kFp16) return ftz;
  // Otherwise .FTZ is about FP32 values alone.
  return sources[0].type == ValueType::kFp32 &&
         (ftz || (IsOneOf(opcode, Opcode::kFmul, Opcode::kFfma) &&
                  word.Get(bits::kFlushesAndZeroes) != 0));
}

bool Instruction::LoadsConstant() const {
  return opcode == Opcode::kHfma2 && word.Get(bits::kForm) == form::kImmediateC &&
         word.Get(bits::kRegisterA) == kZeroRegister && word.Get(bits::kRegisterC) == kZeroRegister;
}

int64_t Instruction::AddressOffset() const { return word.GetSigned(bits::kMemoryOffset); }

Scheduling Instruction::Schedule() const {
  return {.stall_cycles = static_cast<uint8_t>(word.Get(bits::kStallCycles)),
          .write_barrier = static_cast<uint8_t>(word.Get(bits::kWriteBarrier)),
          .waits_for = word.Get(bits::kWaitMask)};
}

Instruction Decode(Word word, uint32_t address, uint32_t architecture) {
  Instruction out{.word = word};
  const OpcodeRow* row = FindOpcode(word, architecture);
  if (row == nullptr) return out;
  const Architecture& record = ArchitectureOf(architecture);
  out.architecture = architecture;
  out.opcode = row->opcode;
  out.instruction_class = row->instruction_class;
  out.uniform = row->uniform;
  out.guard = word.Get(bits::kGuard);
  out.guard_negated = word.Get(bits::kGuardNegated) != 0;
  out.flow = row->flow;
  out.space = row->space;
  out.access = row->access;
  DecodeOperands(row->layout, out);
  DecodeFlow(address, architecture, out);

  switch (out.instruction_class) {
    case InstructionClass::kFp16:
      // Both bits together are .OOB.
      out.ftz = word.Get(bits::kFlushToZero) != 0 &&
                (out.opcode != Opcode::kHfma2 || word.Get(bits::kFlushesAndZeroes) == 0);
      break;
    case InstructionClass::kFp32:
      out.ftz = word.Get(bits::kFlushToZero) != 0;
      SetAllTypes(out, ValueType::kFp32,
                  out.Is(Opcode::kFadd2, Opcode::kFmul2, Opcode::kFfma2) ? 2 : 1);
      break;
    case InstructionClass::kFp64:
      SetAllTypes(out, ValueType::kFp64, 2);
      break;
    case InstructionClass::kConversion:
      DecodeConversion(out);
      break;
    case InstructionClass::kSpecialFunction:
      DecodeSpecialFunction(out);
      break;
    case InstructionClass::kTensor:
      if (out.opcode == Opcode::kUtchmma && word.Get(kTensorCoreType) != 0) {
        out.opcode = word.Get(kTensorCoreType) == 1 ? Opcode::kUtcimma : Opcode::kUtcqmma;
      }
      break;
    case InstructionClass::kMemory:
      DecodeMemory(record, out);
      break;
    default:
      if (row->operation == kWideProductOperation) {
        out.destination.registers = out.sources[2].registers = 2;
      } else if (out.opcode == Opcode::kLepc ||
                 (out.opcode == Opcode::kCs2r && word.Get(kWideMove) != 0)) {
        out.destination.registers = 2;
      } else if (record.has_wide_integers) {
        DecodeWideInteger(out);
      }
  }
  return out;
}

std::vector<Instruction> Decode(const KernelCode& code) {
  std::vector<Instruction> instructions;
  instructions.reserve(code.text.size());
  for (const Word word : code.text) {
    instructions.push_back(
        Decode(word, instructions.size() * kInstructionBytes, code.architecture));
  }
  for (const LinkedCall& call : code.linked_calls) {
    const size_t index = call.address / kInstructionBytes;
    if (index < instructions.size()) instructions[index].target = call.target_address;
  }
  return instructions;
}

}  // namespace fpprobe::sass
