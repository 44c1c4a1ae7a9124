#include "sass/isa/traits.h"

#include "sass/isa/modifiers.h"

namespace fpprobe::sass {
namespace {

constexpr BitField kCarryIn{74, 1};
constexpr BitField kExtendedComparison{72, 1};
constexpr BitField kShiftIsNarrow{74, 1};
constexpr BitField kHalvesAreBfloat16{85, 1};
// .H0_H0 or .H1_H1 on an operand.
constexpr BitField kAIsOneHalf{75, 1};
constexpr BitField kFlexibleIsOneHalf{61, 1};
constexpr BitField kCIsOneHalf{82, 1};
constexpr BitField kHmmaIsDeep{75, 1};
constexpr BitField kHmmaIsShallow{78, 1};
constexpr BitField kHmmaIsTf32{83, 1};
constexpr BitField kGmmaIsTf32{77, 1};
constexpr BitField kGroupScoreboard{84, 3};
constexpr BitField kWarpgroupWaits{80, 1};
constexpr BitField kGroupsLeftUnderWay{72, 3};

}  // namespace

bool IsWideComparison(const Instruction& instruction) {
  return instruction.opcode == Opcode::kIsetp &&
         (instruction.word.Get(kExtendedComparison) != 0 || instruction.sources[0].registers == 2);
}

bool WorksOnHighWord(const Instruction& instruction) {
  const Opcode opcode = instruction.opcode;
  const Word word = instruction.word;
  if (opcode == Opcode::kShf) {
    // Of the two shifts of a 64-bit value, the one that takes bits from both words.
    return word.Get(kShiftIsNarrow) == 0 &&
           word.Get(bits::kTakesHighWord) != word.Get(bits::kShiftsRight);
  }
  if (IsOneOf(opcode, Opcode::kIadd3, Opcode::kImad, Opcode::kLea)) return word.Get(kCarryIn) != 0;
  return IsWideComparison(instruction);
}

bool IsFullProduct(const Instruction& instruction) {
  const uint64_t operation = instruction.word.Get(bits::kOperation);
  return instruction.opcode == Opcode::kImad &&
         (operation == kWideProductOperation || operation == kHighProductOperation);
}

bool IsCompareAndSwap(const Instruction& instruction) {
  const uint64_t operation = instruction.word.Get(bits::kOperation);
  return instruction.access == MemoryAccess::kAtomic &&
         (operation == 0x18b || operation == 0x18d || operation == 0x1a9);
}

bool IsFloatAtomic(const Instruction& instruction) {
  return instruction.access == MemoryAccess::kAtomic &&
         (instruction.ftz || IsFloatAtomicOperation(instruction.word.Get(bits::kOperation)));
}

bool IsReadOnlyLoad(const Instruction& instruction) {
  return instruction.Is(Opcode::kLdg) && instruction.caching.coherence == Coherence::kReadOnly;
}

bool IsBfloat16Arithmetic(const Instruction& instruction) {
  return instruction.Is(Opcode::kHadd2, Opcode::kHmul2, Opcode::kHfma2) &&
         instruction.word.Get(kHalvesAreBfloat16) != 0;
}

bool IsScalarHalfArithmetic(const Instruction& instruction) {
  const Word word = instruction.word;
  const uint64_t operands = word.Get(bits::kForm);
  return instruction.Is(Opcode::kHadd2, Opcode::kHmul2, Opcode::kHfma2) &&
         word.Get(kAIsOneHalf) != 0 &&
         (operands == form::kImmediateB || operands == form::kImmediateC ||
          word.Get(kFlexibleIsOneHalf) != 0) &&
         (!instruction.Is(Opcode::kHfma2) || word.Get(kCIsOneHalf) != 0);
}

bool IsIndexedLocalAccess(const Instruction& instruction) {
  constexpr uint32_t kStackPointer = 1;
  return instruction.space == MemorySpace::kLocal && instruction.Address().IsRegister() &&
         instruction.Address().value != kStackPointer;
}

std::optional<uint32_t> LoadedConstantBank(const Instruction& instruction) {
  if (!instruction.Is(Opcode::kLdc)) return std::nullopt;
  return instruction.word.Get(bits::kConstantBank);
}

bool IsIndexedConstantLoad(const Instruction& instruction) {
  return instruction.Is(Opcode::kLdc) && instruction.Address().IsRegister();
}

std::optional<Coherence> FenceScopeOf(const Instruction& instruction) {
  constexpr BitField kFenceScope{76, 3};
  if (!instruction.Is(Opcode::kMembar)) return std::nullopt;
  const uint64_t scope = instruction.word.Get(kFenceScope);
  return scope < 2 ? Coherence::kSm : scope == 2 ? Coherence::kGpu : Coherence::kSystem;
}

std::optional<CountedWait> CountedWaitOf(const Instruction& instruction) {
  constexpr BitField kOperationsLeft{38, 6};
  constexpr BitField kCountedScoreboard{44, 3};
  constexpr BitField kIsCounted{47, 1};
  const Word word = instruction.word;
  if (!instruction.Is(Opcode::kDepbar) || word.Get(kIsCounted) == 0 ||
      word.Get(kCountedScoreboard) >= kScoreboards) {
    return std::nullopt;
  }
  return CountedWait{static_cast<uint8_t>(word.Get(kCountedScoreboard)),
                     static_cast<uint8_t>(word.Get(kOperationsLeft))};
}

bool IsPlainBranch(const Instruction& instruction) {
  const Word word = instruction.word;
  return instruction.opcode == Opcode::kBra && instruction.target &&
         word.Get(bits::kForm) == form::kImmediateB && word.Get(bits::kBranchCondition) == 0 &&
         instruction.InputPredicate() == kTruePredicate && word.Get(bits::kPredicateInNegated) == 0;
}

bool IsAbsoluteCall(const Instruction& instruction) {
  return instruction.word.Get(bits::kOperation) == kAbsoluteCallOperation;
}

bool IsIndirectCall(const Instruction& instruction) {
  return instruction.flow == Flow::kCall && instruction.word.Get(bits::kForm) != form::kImmediateB;
}

std::optional<MatrixProduct> MatrixProductOf(const Instruction& instruction) {
  using enum MatrixType;
  if (instruction.instruction_class != InstructionClass::kTensor) return std::nullopt;
  const Opcode opcode = instruction.opcode;
  const Word word = instruction.word;
  if (opcode == Opcode::kDmma) return MatrixProduct{kFp64, false, 8 * 8 * 4};
  if (opcode == Opcode::kHmma) {
    const double depth = word.Get(kHmmaIsDeep) != 0 ? 16 : word.Get(kHmmaIsShallow) != 0 ? 4 : 8;
    return MatrixProduct{word.Get(kHmmaIsTf32) != 0 ? kTf32 : kSixteenBits, false, 16 * 8 * depth};
  }
  if (opcode == Opcode::kHgmma) {
    // Each of four warps has 16 rows.
    const double outputs = 16 * 8 * static_cast<double>(word.Get(bits::kWarpgroupColumns) + 1);
    return word.Get(kGmmaIsTf32) != 0 ? MatrixProduct{kTf32, true, outputs * 8}
                                      : MatrixProduct{kSixteenBits, true, outputs * 16};
  }
  // tcgen05 takes its types from a descriptor, so TF32 can't be told from FP16.
  if (opcode == Opcode::kUtchmma) return MatrixProduct{kSixteenBits, true, 128 * 128 * 16};
  if (instruction.Is(Opcode::kUtcimma, Opcode::kUtcqmma))
    return MatrixProduct{kEightBits, true, 128 * 128 * 32};
  if (IsWarpgroupProduct(opcode)) return MatrixProduct{kEightBits, true, 16 * 128 * 32};
  return MatrixProduct{kEightBits, false, 16 * 8 * 32};
}

bool EndsGroupOfProducts(const Instruction& instruction) {
  return IsWarpgroupProduct(instruction.opcode) &&
         instruction.word.Get(kGroupScoreboard) != kNoBarrier;
}

bool WaitsForMatrixProducts(const Instruction& instruction) {
  return instruction.opcode == Opcode::kWarpgroup && instruction.word.Get(kWarpgroupWaits) != 0;
}

bool WaitsForAllMatrixProducts(const Instruction& instruction) {
  return WaitsForMatrixProducts(instruction) && instruction.word.Get(kGroupsLeftUnderWay) == 0;
}

}  // namespace fpprobe::sass
