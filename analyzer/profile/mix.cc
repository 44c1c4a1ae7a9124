#include "analyzer/profile/mix.h"

#include <string_view>

#include "analyzer/profile/program.h"

namespace fpprobe::analyzer {
namespace {

static_assert(kMixColumns.size() == static_cast<size_t>(sass::InstructionClass::kOther) + 1);

// Divides last, so that whole counts stay whole.
template <typename Count>
KernelMix CountByClass(const Program& program, Count count_of, double launches) {
  KernelMix mix;
  for (size_t i = 0; i < program.size(); ++i) {
    const double count = count_of(i);
    if (count == 0) continue;
    mix.all.Add(program.instructions[i], count);
    if (program.lines[i].known()) mix.by_line[program.lines[i]].Add(program.instructions[i], count);
  }
  const auto per_launch = [&](Mix& sum) {
    sum.total /= launches;
    for (double& count : sum.by_class) count /= launches;
  };
  per_launch(mix.all);
  for (auto& [line, sum] : mix.by_line) per_launch(sum);
  return mix;
}

}  // namespace

void Mix::Add(const sass::Instruction& instruction, double count) {
  Add(ClassOf(instruction), count);
}

void Mix::Add(sass::InstructionClass of, double count) {
  total += count;
  by_class[static_cast<size_t>(of)] += count;
}

void Mix::AddScaled(const Mix& more, double factor) {
  total += factor * more.total;
  for (size_t i = 0; i < by_class.size(); ++i) by_class[i] += factor * more.by_class[i];
}

sass::InstructionClass ClassOf(const sass::Instruction& instruction) {
  return instruction.LoadsConstant() ? sass::InstructionClass::kMove
                                     : instruction.instruction_class;
}

bool IsArithmetic(const sass::Instruction& instruction) {
  return sass::IsFloatAddOrMultiply(instruction.opcode) && !instruction.LoadsConstant();
}

KernelMix SampledMix(const Program& program, const Samples& samples) {
  return CountByClass(
      program, [&](size_t i) { return samples.issuing[i]; }, 1);
}

KernelMix StaticMix(const Program& program) {
  return CountByClass(
      program, [&](size_t i) { return program.Reachable(i) ? 1.0 : 0.0; }, 1);
}

KernelMix ExecutedMix(const Program& program, const Counts& counts) {
  return CountByClass(
      program, [&](size_t i) { return counts.instructions[i].threads; }, counts.launches);
}

}  // namespace fpprobe::analyzer
