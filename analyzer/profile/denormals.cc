#include "analyzer/profile/denormals.h"

#include <algorithm>
#include <array>

#include "analyzer/profile/program.h"
#include "analyzer/profile/promotion.h"
#include "analyzer/profile/sampled_counts.h"
#include "sass/analysis/data_flow.h"
#include "sass/isa/float_bits.h"

namespace fpprobe::analyzer {
namespace {

constexpr uint32_t kInverseTwoPiBits = 0x3e22f983;

bool MultipliesBy(const sass::Instruction& instruction, uint32_t bits) {
  const sass::Operand& factor = instruction.sources[1];
  return instruction.opcode == sass::Opcode::kFmul &&
         factor.kind == sass::Operand::Kind::kImmediate && factor.value == bits;
}

// After a conversion from double, this makes a subnormal result underflow to zero.
bool FlushesResult(const sass::Instruction& instruction) {
  return instruction.Guarded() && MultipliesBy(instruction, sass::fp32::kSmallestNormal);
}

void Accumulate(ValueCounts& sum, const ValueCounts& more) {
  sum.inputs += more.inputs;
  sum.results += more.results;
  sum.flushed_inputs += more.flushed_inputs;
  sum.new_nonfinite_results += more.new_nonfinite_results;
}

void DivideBy(double launches, ValueCounts& sum) {
  sum = {sum.inputs / launches, sum.results / launches, sum.flushed_inputs / launches,
         sum.new_nonfinite_results / launches};
}

void NoteOnset(uint64_t launch, ValueProfile& profile) {
  if (launch > 0) profile.first_launch = std::min(launch, profile.first_launch.value_or(launch));
}

StretchValues OwnValues(const Program& program, const CheckedStretch& stretch) {
  StretchValues values{.first_launch = stretch.first_launch, .launches = stretch.launches};
  for (const auto& [i, seen] : stretch.by_instruction) {
    if (program.IsOwn(i)) values.results += seen.results / stretch.launches;
    if (program.IsOwn(i) || program.sequences.roles[i].reads_operands) {
      values.inputs += seen.inputs / stretch.launches;
    }
  }
  return values;
}

}  // namespace

const char* NameOf(DenormalMode mode) {
  static constexpr std::array kNames = {"unknown", "preserved", "flushed", "mixed"};
  return kNames[static_cast<size_t>(mode)];
}

std::vector<uint32_t> FindConversionFlushes(const Program& program) {
  const sass::DataFlow data_flow(program.instructions, program.flow);
  std::vector<uint32_t> flushes;
  for (uint32_t i = 0; i < program.size(); ++i) {
    const sass::Instruction& instruction = program.instructions[i];
    if (instruction.opcode == sass::Opcode::kF2f && instruction.sources[0].IsRegister()) {
      const auto input = data_flow.Reaching(i, instruction.sources[0].value).Only();
      if (input && MultipliesBy(program.instructions[*input], sass::fp32::kOne))
        flushes.push_back(*input);
    } else if (FlushesResult(instruction)) {
      const auto test = data_flow.ReachingPredicate(i, instruction.guard).Only();
      if (test && TouchesFp64(program.instructions[*test]))
        flushes.insert(flushes.end(), {*test, i});
    }
  }
  return flushes;
}

DenormalMode InferDenormalMode(const Program& program) {
  bool flushes = false;
  bool preserves = false;
  for (size_t i = 0; i < program.size(); ++i) {
    const sass::Instruction& instruction = program.instructions[i];
    const sass::Opcode opcode = instruction.opcode;
    if (!sass::IsOneOf(opcode, sass::Opcode::kFadd, sass::Opcode::kFmul, sass::Opcode::kFfma) ||
        !program.IsOwn(i) || !program.Reachable(i)) {
      continue;
    }
    // These two have no .FTZ in either mode. The first scales an angle for MUFU.SIN or MUFU.COS.
    if (MultipliesBy(instruction, kInverseTwoPiBits) || FlushesResult(instruction)) continue;
    (instruction.FlushesInputs() ? flushes : preserves) = true;
  }
  if (flushes) return preserves ? DenormalMode::kMixed : DenormalMode::kFlushed;
  return preserves ? DenormalMode::kPreserved : DenormalMode::kUnknown;
}

std::optional<ValueProfile> ProfileValues(const Program& program, const Counts& counts,
                                          DenormalMode mode) {
  if (counts.checked_launches == 0) return std::nullopt;
  ValueProfile profile;
  for (size_t i = 0; i < program.size(); ++i) {
    const InstructionCounts& seen = counts.instructions[i];
    if (seen.subnormal_inputs + seen.subnormal_results + seen.new_nonfinite_results == 0) continue;
    const sass::Instruction& instruction = program.instructions[i];
    const bool is_fp32 = !TouchesFp64(instruction) ||
                         instruction.sources[0].type == sass::ValueType::kFp32 ||
                         instruction.destination.type == sass::ValueType::kFp32;
    ValueCounts rest{seen.subnormal_inputs, seen.subnormal_results,
                     instruction.FlushesInputs() ? seen.subnormal_inputs : 0,
                     seen.new_nonfinite_results};
    ValueCounts own;
    if (program.IsOwn(i)) {
      std::swap(own, rest);
      NoteOnset(seen.first_subnormal_result, profile);
    } else if (program.sequences.roles[i].reads_operands) {
      // Whether the operation as a whole flushes is up to the mode, not to this one instruction.
      own.inputs = rest.inputs;
      own.flushed_inputs = is_fp32 && mode == DenormalMode::kFlushed ? own.inputs : 0;
      rest.inputs = rest.flushed_inputs = 0;
    }
    if (own.inputs > 0) NoteOnset(seen.first_subnormal_input, profile);
    if (is_fp32) profile.flushable += own.inputs - own.flushed_inputs + own.results;
    Accumulate(profile.own, own);
    Accumulate(profile.scratch, rest);
    if (program.lines[i].known() && (own.AnySubnormal() || own.new_nonfinite_results > 0)) {
      Accumulate(profile.by_line[program.lines[i]], own);
    }
  }
  profile.flushable /= counts.checked_launches;
  DivideBy(counts.checked_launches, profile.own);
  DivideBy(counts.checked_launches, profile.scratch);
  for (auto& [line, sum] : profile.by_line) DivideBy(counts.checked_launches, sum);
  const auto first = counts.checked_launch_numbers.find(profile.first_launch.value_or(0));
  if (profile.first_launch && first != counts.checked_launch_numbers.begin()) {
    profile.had_earlier_probes = true;
    if (WouldHaveShownSubnormals(counts, *std::prev(first), *first)) {
      profile.last_clean_launch = *std::prev(first);
    }
  }
  for (const auto& [number, stretch] : counts.checked_stretches) {
    profile.over_run.push_back(OwnValues(program, stretch));
  }
  return profile;
}

}  // namespace fpprobe::analyzer
