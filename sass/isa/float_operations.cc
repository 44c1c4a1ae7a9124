#include "sass/isa/float_operations.h"

#include <algorithm>
#include <array>

#include "sass/isa/flexible_operand.h"
#include "sass/isa/float_bits.h"
#include "sass/isa/modifiers.h"
#include "sass/isa/traits.h"

namespace fpprobe::sass {
namespace {

using enum FloatType;

constexpr BitField kClampsToUnit{77, 1};  // .SAT
// Of half-precision arithmetic.
constexpr BitField kWidensHalf{78, 1};
constexpr BitField kHalfRelu{79, 1};
constexpr uint64_t kPlainHalfFmaOperation = 0x031;  // As against HFMA2.MMA.
// Of F2F, F2I, I2F, FRND and MUFU.
constexpr BitField kReadsUpperHalf{60, 1};
constexpr BitField kResultIsBfloat16{77, 1};
constexpr BitField kSourceIsBfloat16{86, 1};
constexpr BitField kFunctionIsOnBfloat16{73, 1};
// Of F2FP.
constexpr BitField kPackSource{73, 2};
constexpr BitField kPackResultLow{76, 1};
constexpr BitField kPackResultIsByte{87, 1};
constexpr BitField kPackResultIsOther{86, 1};
constexpr BitField kPackSaturates{77, 1};
constexpr BitField kPackMerges{78, 1};
constexpr BitField kPackReadsUpperHalf{88, 1};
constexpr BitField kPackMergesPair{90, 1};
// Of HMMA.
constexpr uint64_t kDenseMatrixOperation = 0x03c;
constexpr BitField kMatrixIsSparse{73, 1};
constexpr BitField kMatrixSumsInFp32{76, 1};
constexpr BitField kMatrixIsBfloat16{82, 1};
constexpr BitField kMatrixCondition{87, 4};
// Of HGMMA and QGMMA.
constexpr BitField kWarpgroupSumsInFp32{75, 1};

// The modifiers of the operand in one place of the word.
struct OperandPlace {
  BitField magnitude;
  BitField negated;
  BitField halves;  // Both, a float, the lower one twice or the upper one twice.
};
constexpr OperandPlace kPlaceA = {bits::kMagnitudeOfA, bits::kNegatesA, {74, 2}};
constexpr OperandPlace kFlexiblePlace = {
    bits::kMagnitudeOfFlexible, bits::kNegatesFlexible, {60, 2}};
constexpr OperandPlace kFloatPlaceC = {{74, 1}, bits::kNegatesC, {81, 2}};
constexpr OperandPlace kHalfPlaceC = {{83, 1}, {84, 1}, {81, 2}};

std::array<OperandPlace, 3> PlacesOf(const Instruction& instruction) {
  const OperandPlace c = instruction.Is(Opcode::kHfma2) ? kHalfPlaceC : kFloatPlaceC;
  if (instruction.Is(Opcode::kFfma, Opcode::kHfma2) &&
      form::VariesC(instruction.word.Get(bits::kForm))) {
    return {kPlaceA, c, kFlexiblePlace};
  }
  return {kPlaceA, kFlexiblePlace, c};
}

// Equal values get equal elements, whichever instruction names them.
FloatElement ElementOf(Operand operand, FloatType type, uint32_t shift = 0) {
  if (type == kFp64) return {operand, type};
  operand.type = type == kFp32 ? ValueType::kFp32 : ValueType::kFp16;
  operand.registers = 1;
  if (operand.kind == Operand::Kind::kConstant) {
    shift += operand.value % 4 * 8;
    operand.value -= operand.value % 4;
  }
  if (operand.kind == Operand::Kind::kImmediate && type != kFp32) {
    operand.value = operand.value >> shift & ((1U << FormatOf(type).Bits()) - 1);
    shift = 0;
  }
  return {operand, type, static_cast<uint8_t>(operand.IsZeroRegister() ? 0 : shift % 32)};
}

FloatInput InputAt(Word word, const OperandPlace& place, const FloatElement& element) {
  if (element.operand.kind == Operand::Kind::kImmediate) return {element};
  return {element, word.Get(place.magnitude) != 0, word.Get(place.negated) != 0};
}

// A scalar operation fills both halves alike, and the unused half of a pair is made from RZ.
void AddUnlessIdle(FloatOperation operation, FloatWork& work) {
  const auto is_zero = [](const FloatInput& in) { return in.element.operand.IsZeroRegister(); };
  if (std::ranges::all_of(operation.inputs, is_zero)) return;
  if (!work.operations.empty() && work.operations.back().inputs == operation.inputs) return;
  work.operations.push_back(std::move(operation));
}

std::optional<FloatType> TypeOf(const Operand& operand, bool is_bfloat16) {
  if (operand.type == ValueType::kOther) return std::nullopt;
  if (operand.type == ValueType::kFp16) return is_bfloat16 ? kBf16 : kFp16;
  return operand.IsDouble() ? kFp64 : kFp32;
}

FloatWork ArithmeticWork(const Instruction& instruction) {
  const FloatType type = instruction.instruction_class == InstructionClass::kFp64 ? kFp64 : kFp32;
  const std::array<OperandPlace, 3> places = PlacesOf(instruction);
  FloatOperation operation;
  for (size_t i = 0; i < places.size(); ++i) {
    const Operand& source = instruction.sources[i];
    if (source.kind == Operand::Kind::kNone) continue;
    const FloatElement element = ElementOf(source, type);
    operation.inputs.push_back(type == kFp32 ? InputAt(instruction.word, places[i], element)
                                             : FloatInput{element});
  }
  if (instruction.destination.IsRegister()) {
    operation.result = ElementOf(instruction.destination, type);
  }
  const bool rounds = instruction.Is(Opcode::kFadd, Opcode::kFmul, Opcode::kFfma);
  return {.operations = {std::move(operation)},
          .is_sum = instruction.Is(Opcode::kFadd, Opcode::kDadd),
          .flushes_results = rounds && instruction.FlushesInputs(),
          .zeroes_negatives = rounds && instruction.word.Get(kClampsToUnit) != 0};
}

FloatWork HalfWork(const Instruction& instruction) {
  const Word word = instruction.word;
  const FloatType type = IsBfloat16Arithmetic(instruction) ? kBf16 : kFp16;
  const bool widens = word.Get(kWidensHalf) != 0;
  const std::vector<Operand> sources = HalfSources(instruction);
  const std::array<OperandPlace, 3> places = PlacesOf(instruction);
  FloatWork work{.is_sum = instruction.Is(Opcode::kHadd2),
                 .flushes_results = instruction.ftz && !widens,
                 .zeroes_negatives = word.Get(kClampsToUnit) != 0 ||
                                     (instruction.Is(Opcode::kHfma2) && word.Get(kHalfRelu) != 0)};
  for (uint32_t half = 0; half < (widens ? 1U : 2U); ++half) {
    FloatOperation operation;
    for (size_t i = 0; i < sources.size(); ++i) {
      const bool is_immediate = sources[i].kind == Operand::Kind::kImmediate;
      const uint64_t halves = is_immediate ? 0 : word.Get(places[i].halves);
      const uint32_t shift = 16 * (halves == 0 ? half : halves % 2);
      operation.inputs.push_back(
          InputAt(word, places[i],
                  halves == 1 ? ElementOf(sources[i], kFp32) : ElementOf(sources[i], type, shift)));
    }
    if (!widens && instruction.destination.IsRegister()) {
      operation.result = ElementOf(instruction.destination, type, 16 * half);
    }
    AddUnlessIdle(std::move(operation), work);
  }
  return work;
}

// One input and one result, of which one may be an integer.
FloatWork UnaryWork(const Instruction& instruction) {
  const Word word = instruction.word;
  const bool is_function = instruction.Is(Opcode::kMufu);
  const Operand& source = instruction.sources[0];
  const auto from =
      TypeOf(source, word.Get(is_function ? kFunctionIsOnBfloat16 : kSourceIsBfloat16));
  const auto to = TypeOf(instruction.destination,
                         word.Get(is_function ? kFunctionIsOnBfloat16 : kResultIsBfloat16));
  // No integer is too large for any other type.
  if (!from && to != kFp16) return {};
  FloatOperation operation;
  if (from) {
    const bool upper = source.type == ValueType::kFp16 && word.Get(kReadsUpperHalf) != 0 &&
                       source.kind != Operand::Kind::kImmediate;
    operation.inputs.push_back({ElementOf(source, *from, upper ? 16 : 0)});
  }
  if (to && instruction.destination.IsRegister()) {
    operation.result = ElementOf(instruction.destination, *to);
  }
  const bool narrows = from && to && operation.result &&
                       FormatOf(*to).UnderflowExponent() > FormatOf(*from).UnderflowExponent();
  return {.operations = {std::move(operation)}, .narrows = narrows};
}

FloatWork PackWork(const Instruction& instruction) {
  constexpr std::array kSources = {kFp32, kFp16, kE5m2, kE4m3};
  constexpr std::array kResults = {kFp16, kBf16, kE5m2, kE4m3};
  const Word word = instruction.word;
  const FloatType from = kSources[word.Get(kPackSource)];
  const FloatType to = kResults[word.Get(kPackResultLow) + 2 * word.Get(kPackResultIsByte)];
  const auto from_bits = static_cast<uint32_t>(FormatOf(from).Bits());
  const auto to_bits = static_cast<uint32_t>(FormatOf(to).Bits());
  FloatWork work{.narrows = to_bits < from_bits && word.Get(kPackResultIsOther) == 0 &&
                            instruction.destination.IsRegister()};
  work.saturates = work.narrows && word.Get(kPackSaturates) != 0;
  const bool reads_b_alone = from == kFp32 && word.Get(kPackMerges) != word.Get(kPackMergesPair);
  const uint32_t first_bit = from_bits == 8 ? 16 * word.Get(kPackReadsUpperHalf) : 0;
  for (uint32_t part = 0; part < (reads_b_alone ? 1U : 2U); ++part) {
    FloatOperation operation{
        {{from == kFp32 ? ElementOf(instruction.sources[1 - part], from)
                        : ElementOf(instruction.sources[1], from, first_bit + part * from_bits)}}};
    if (work.narrows) operation.result = ElementOf(instruction.destination, to, part * to_bits);
    AddUnlessIdle(std::move(operation), work);
  }
  return work;
}

bool IsDenseMma(const Instruction& instruction) {
  const Word word = instruction.word;
  return instruction.Is(Opcode::kHmma) && word.Get(bits::kOperation) == kDenseMatrixOperation &&
         word.Get(kMatrixIsSparse) == 0 && word.Get(kMatrixCondition) == 0;
}

FloatWork MatrixWork(const Instruction& instruction) {
  const Word word = instruction.word;
  const auto nth = [&](BitField field, uint32_t index) {
    Operand operand = Operand::RegisterAt(word, field);
    if (operand.IsRegister())
      operand.value = std::min<uint32_t>(operand.value + index, kZeroRegister);
    return operand;
  };
  const MatrixProduct product = MatrixProductOf(instruction).value();
  const FloatType factor = product.type == MatrixType::kTf32  ? kTf32
                           : word.Get(kMatrixIsBfloat16) != 0 ? kBf16
                                                              : kFp16;
  // B has 8 columns and A has 16 rows, and both are spread over the warp.
  const auto depth = static_cast<uint32_t>(product.multiplications) / (16 * 8);
  const uint32_t b_registers = depth / (factor == kTf32 ? 4 : 8);
  FloatWork work;
  for (uint32_t i = 0; i < 3 * b_registers; ++i) {
    const Operand operand =
        i < b_registers ? nth(bits::kRegisterB, i) : nth(bits::kRegisterA, i - b_registers);
    if (operand.IsRegister()) work.factors.push_back(ElementOf(operand, factor));
  }
  const bool in_fp32 = word.Get(kMatrixSumsInFp32) != 0;
  for (uint32_t i = 0; i < 4; ++i) {
    const auto element = [&](BitField field) {
      return in_fp32 ? ElementOf(nth(field, i), kFp32)
                     : ElementOf(nth(field, i / 2), kFp16, i % 2 * 16);
    };
    work.operations.push_back({{{element(bits::kRegisterC)}}, element(bits::kDestination)});
  }
  return work;
}

CheckedType CheckedTypeOf(FloatType type) {
  constexpr std::array kTypes = {CheckedType::kFp64, CheckedType::kFp32, CheckedType::kFp32,
                                 CheckedType::kFp16, CheckedType::kBf16, CheckedType::kFp8,
                                 CheckedType::kFp8};
  return kTypes[static_cast<size_t>(type)];
}

}  // namespace

FloatWork FloatWorkOf(const Instruction& instruction) {
  using enum Opcode;
  if (instruction.uniform || instruction.LoadsConstant()) return {};
  if (instruction.Is(kFadd, kFmul, kFfma, kFmnmx, kFchk, kDadd, kDmul, kDfma)) {
    return ArithmeticWork(instruction);
  }
  if (instruction.Is(kHadd2, kHmul2, kHfma2)) return HalfWork(instruction);
  if (instruction.Is(kMufu, kF2f, kF2i, kI2f, kFrnd)) return UnaryWork(instruction);
  if (instruction.Is(kF2fp)) return PackWork(instruction);
  if (const Operand& other = instruction.sources[1];
      instruction.Is(kFsel) && other.kind == Operand::Kind::kImmediate &&
      other.value == (fp32::kSign | fp32::kInfinity) && instruction.destination.IsRegister()) {
    return {.operations = {{{{ElementOf(instruction.sources[0], kFp32)}},
                            ElementOf(instruction.destination, kFp32)}}};
  }
  if (instruction.Is(kF2ip)) {
    return {.operations = {{{{ElementOf(instruction.sources[0], kFp32)},
                             {ElementOf(instruction.sources[1], kFp32)}}}}};
  }
  return IsDenseMma(instruction) ? MatrixWork(instruction) : FloatWork{};
}

std::bitset<kCheckedTypeCount> CheckedTypesOf(const Instruction& instruction) {
  std::bitset<kCheckedTypeCount> types;
  const auto add = [&](CheckedType type) { return types.set(static_cast<size_t>(type)); };
  // The commonest need not be taken apart.
  if (instruction.Is(Opcode::kFadd, Opcode::kFmul, Opcode::kFfma)) return add(CheckedType::kFp32);
  if (IsFloatAtomic(instruction)) return add(CheckedType::kAtomic);
  if (instruction.instruction_class == InstructionClass::kTensor) {
    using enum Opcode;
    if (instruction.Is(kImma, kBmma, kIgmma, kBgmma, kUtcimma)) return types;
    return add(IsDenseMma(instruction) ? CheckedType::kMma : CheckedType::kOtherTensor);
  }
  for (const FloatOperation& operation : FloatWorkOf(instruction).operations) {
    for (const FloatInput& input : operation.inputs) add(CheckedTypeOf(input.element.type));
    if (operation.result) add(CheckedTypeOf(operation.result->type));
  }
  return types;
}

std::vector<Operand> HalfSources(const Instruction& instruction) {
  const Word word = instruction.word;
  std::vector<Operand> sources = {Operand::RegisterAt(word, bits::kRegisterA),
                                  FlexibleOperand(word)};
  if (instruction.Is(Opcode::kHfma2, Opcode::kVhmnmx)) {
    sources.insert(sources.end() - (form::VariesC(word.Get(bits::kForm)) ? 1 : 0),
                   Operand::RegisterAt(word, bits::kRegisterC));
  }
  return sources;
}

std::vector<FloatElement> AccumulatorsOf(const Instruction& instruction) {
  std::vector<FloatElement> elements;
  if (!instruction.Is(Opcode::kHgmma, Opcode::kQgmma)) return elements;
  const bool in_fp32 = instruction.word.Get(kWarpgroupSumsInFp32) != 0;
  Operand word = Operand::RegisterAt(instruction.word, bits::kDestination);
  const uint32_t end = std::min<uint32_t>(word.value + ResultRegisters(instruction), kZeroRegister);
  for (; word.value < end; ++word.value) {
    elements.push_back(ElementOf(word, in_fp32 ? kFp32 : kFp16));
    if (!in_fp32) elements.push_back(ElementOf(word, kFp16, 16));
  }
  return elements;
}

uint32_t ResultRegisters(const Instruction& instruction) {
  if (instruction.Is(Opcode::kHgmma, Opcode::kQgmma)) {
    // A thread has four values of every eight columns.
    return (instruction.word.Get(bits::kWarpgroupColumns) + 1) *
           (instruction.word.Get(kWarpgroupSumsInFp32) != 0 ? 4 : 2);
  }
  if (!instruction.Is(Opcode::kHmma)) return instruction.destination.registers;
  return instruction.word.Get(kMatrixSumsInFp32) != 0 ? 4 : 2;
}

Word WithoutFlushing(const Instruction& instruction) {
  Word word = instruction.word;
  word.Set(bits::kGuard, kTruePredicate).Set(bits::kGuardNegated, 0).Set(bits::kFlushToZero, 0);
  if (instruction.Is(Opcode::kFmul, Opcode::kFfma)) word.Set(bits::kFlushesAndZeroes, 0);
  if (instruction.Is(Opcode::kHfma2)) word.Set(bits::kOperation, kPlainHalfFmaOperation);
  return word;
}

}  // namespace fpprobe::sass
