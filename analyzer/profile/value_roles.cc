#include "analyzer/profile/value_roles.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "analyzer/profile/program.h"
#include "sass/isa/float_bits.h"

namespace fpprobe::analyzer {
namespace {

using sass::Opcode;
using sass::SpecialFunction;

// From an exponential to a reciprocal there are two rescalings, and the sum.
constexpr int kStepsToReciprocal = 6;
// To a product with a softmax's output there are a rescaling and the division by the sum.
constexpr int kStepsFromExponential = 4;
// __logf rescales its result, and changes its base.
constexpr int kStepsToFloor = 3;

bool IsLogarithm(const Program& program, uint32_t index) {
  return program.instructions[index].special_function == SpecialFunction::kLog2 ||
         program.sequences.roles[index].kind == sass::SequenceKind::kLibraryLog;
}

// It is in the arm that refines an estimate, where the other arm calls the root's slow path.
bool IsBesideSlowRoot(const Program& program, uint32_t index) {
  const std::vector<sass::Block>& blocks = program.flow.blocks;
  const std::vector<uint32_t>& before = program.BlockOf(index).predecessors;
  return before.size() == 1 && std::ranges::any_of(blocks[before[0]].successors, [&](uint32_t arm) {
           return blocks[arm].callee && program.sequences.roles[blocks[arm].end - 1].kind ==
                                            sass::SequenceKind::kIeeeRoot;
         });
}

}  // namespace

ValueRoles::ValueRoles(const Program& program)
    : program_(program), data_flow_(program.instructions, program.flow) {
  for (uint32_t i = 0; i < program.size(); ++i) {
    const sass::Instruction& instruction = program.instructions[i];
    if (instruction.ftz && IsBesideSlowRoot(program, i)) {
      std::ranges::copy_if(
          Ancestors(i, 1), std::inserter(root_estimates_, root_estimates_.end()), [&](uint32_t at) {
            return program.instructions[at].special_function == SpecialFunction::kReciprocalRoot &&
                   program.IsOwn(at);
          });
    } else if (instruction.special_function == SpecialFunction::kReciprocal) {
      const std::set<uint32_t> steps = Ancestors(i, kStepsToReciprocal);
      if (std::ranges::any_of(steps, [&](uint32_t at) { return IsExponential(at); }) &&
          std::ranges::any_of(steps, [&](uint32_t at) { return AddsOne(at); })) {
        std::ranges::copy_if(steps, std::inserter(absorbed_, absorbed_.end()), [&](uint32_t at) {
          return IsExponential(at) || AddsOne(at) ||
                 program.sequences.roles[at].kind == sass::SequenceKind::kLibraryExp;
        });
      }
    } else if (instruction.Is(Opcode::kFmnmx) && data_flow_.Constant(i, instruction.sources[1])) {
      std::ranges::copy_if(Ancestors(i, kStepsToFloor), std::inserter(absorbed_, absorbed_.end()),
                           [&](uint32_t at) { return IsLogarithm(program, at); });
    }
  }
}

std::set<uint32_t> ValueRoles::Ancestors(uint32_t index, int steps) const {
  std::set<uint32_t> found = {index};
  for (std::vector<uint32_t> latest = {index}; steps > 0; --steps) {
    for (const uint32_t at : std::exchange(latest, {})) {
      const sass::Instruction& instruction = program_.instructions[at];
      if (at != index && instruction.instruction_class != sass::InstructionClass::kFp32) continue;
      for (const sass::Operand& source : instruction.sources) {
        for (const uint32_t origin : data_flow_.Origins(at, source).instructions) {
          if (found.insert(origin).second) latest.push_back(origin);
        }
      }
    }
  }
  return found;
}

bool ValueRoles::IsExponential(uint32_t index) const {
  return program_.instructions[index].special_function == SpecialFunction::kExp2;
}

bool ValueRoles::AddsOne(uint32_t index) const {
  const sass::Instruction& instruction = program_.instructions[index];
  return instruction.Is(Opcode::kFadd, Opcode::kFfma) &&
         data_flow_.Constant(index, instruction.sources[instruction.Is(Opcode::kFfma) ? 2 : 1]) ==
             sass::fp32::kOne;
}

Witness ValueRoles::WitnessOf(uint32_t index) const {
  using enum sass::SequenceKind;
  using enum Witness;
  const sass::Instruction& instruction = program_.instructions[index];
  const sass::Role& role = program_.sequences.roles[index];
  const bool is_function = instruction.Is(Opcode::kMufu);
  if (root_estimates_.contains(index)) return kOfNans;
  // An infinity that the program itself selects is a constant.
  if (!role.kind) return instruction.Is(Opcode::kFsel) ? kOfNothing : kOfAll;
  // Only this sequence tests its operand first, so that zero gets no further than the slow path.
  if (role.kind == kIeeeReciprocal) return is_function ? kOfZeroDivisors : kOfNothing;
  if (role.slow_path) return kOfNothing;
  switch (*role.kind) {
    case kIeeeDivision:
      return is_function ? kOfZeroDivisors : kOfInfinities;
    case kFp64Division:
    case kFp64Reciprocal:
      return is_function ? kOfZeroDivisors : kOfNothing;
    case kIeeeRoot:
    case kFp64Root:
      return is_function ? kOfNans : kOfNothing;
    case kFp64ReciprocalRoot:
      return is_function ? kOfAll : kOfNothing;
    case kLibraryLog:
      // Its last steps make a NaN for a negative operand, and select minus infinity for zero.
      return instruction.Is(Opcode::kFsel) ? kOfInfinities : kOfNans;
    case kLibraryExp: {
      const auto is_last = [&](uint32_t at) { return IsExponential(at); };
      return !is_function && std::ranges::any_of(Ancestors(index, 1), is_last) ? kOfInfinities
                                                                               : kOfNothing;
    }
    default:
      return kOfNothing;
  }
}

bool ValueRoles::MayOverflowMask(uint32_t index) const {
  return program_.IsOwn(index) && !program_.instructions[index].Is(Opcode::kMufu);
}

bool ValueRoles::FlushesHarmlessly(uint32_t index) const {
  return program_.instructions[index].special_function == SpecialFunction::kCos ||
         std::ranges::any_of(Ancestors(index, kStepsFromExponential),
                             [&](uint32_t at) { return IsExponential(at); });
}

}  // namespace fpprobe::analyzer
