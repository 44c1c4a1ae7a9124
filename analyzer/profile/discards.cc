#include "analyzer/profile/discards.h"

#include <algorithm>
#include <bitset>
#include <utility>

#include "analyzer/profile/program.h"
#include "sass/isa/float_operations.h"

namespace fpprobe::analyzer {
namespace {

// A little over the part of a launch that one followed warp can stand for.
constexpr double kUnsampledShare = 0.02;
// After a shuffle, a guard that drops this many lanes and no whole warp picks the lane with the
// total.
constexpr double kLeastDroppedByReduction = 0.45;

using Registers = std::bitset<sass::kZeroRegister + 1>;

// Returns whether it computes from one of the `unwritten` registers, and brings those up to date.
bool FollowUnwritten(const sass::Instruction& instruction, Registers& unwritten) {
  const auto is_unwritten = [&](const sass::Operand& operand) {
    return operand.IsRegister() && unwritten[operand.value];
  };
  const bool is_half = instruction.instruction_class == sass::InstructionClass::kFp16;
  // PRMT is how a 16-bit value is put beside an unwritten half.
  const bool reads = !instruction.Is(sass::Opcode::kPrmt) &&
                     (is_half ? std::ranges::any_of(sass::HalfSources(instruction), is_unwritten)
                              : std::ranges::any_of(instruction.sources, is_unwritten));
  // What these write is not decoded.
  if (instruction.flow == sass::Flow::kCall || instruction.space == sass::MemorySpace::kTexture ||
      instruction.instruction_class == sass::InstructionClass::kTensor) {
    unwritten.reset();
  }
  const sass::Operand& result = instruction.destination;
  for (uint32_t i = 0; result.IsRegister() && i < result.registers; ++i) {
    unwritten[std::min<uint32_t>(result.value + i, sass::kZeroRegister)] = reads;
  }
  return reads;
}

// The instructions that, on some path, work on a register that nothing has written, or on what was
// made from one. A block reduction does that in the threads beyond its output.
std::vector<bool> FindUnwrittenReads(const Program& program) {
  const std::vector<sass::Block>& blocks = program.flow.blocks;
  std::vector<bool> reads(program.size());
  std::vector<Registers> at_entry(blocks.size());
  at_entry.front().set();
  for (bool again = true; std::exchange(again, false);) {
    for (size_t b = 0; b < blocks.size(); ++b) {
      Registers unwritten = at_entry[b];
      for (uint32_t i = blocks[b].begin; i < blocks[b].end; ++i) {
        reads[i] = FollowUnwritten(program.instructions[i], unwritten);
      }
      for (const uint32_t next : blocks[b].successors) {
        again |= next <= b && (unwritten & ~at_entry[next]).any();
        at_entry[next] |= unwritten;
      }
    }
  }
  return reads;
}

}  // namespace

Discards::Discards(const Program& program, const Counts& counts)
    : program_(program),
      counts_(counts),
      conditions_(sass::FindKeepConditions(program.instructions, program.flow, program.routines)),
      reads_unwritten_(FindUnwrittenReads(program)) {}

// Of the warps that reach a branch, about the part in which it fails for all lanes.
std::optional<double> Discards::WarpShareOf(const sass::KeepCondition& condition) const {
  const sass::Instruction& reader = program_.instructions[condition.reader];
  const double warps = counts_.instructions[condition.reader].warps;
  const size_t next = condition.reader + 1;
  if (reader.flow == sass::Flow::kNext || warps == 0 || next == program_.size() ||
      program_.BlockOf(next).predecessors.size() != 1) {
    return std::nullopt;
  }
  const double falling = std::min(counts_.instructions[next].warps / warps, 1.0);
  return condition.negated == reader.guard_negated ? falling : 1 - falling;
}

// Of the lanes that reach its reader, the part for which it fails.
double Discards::ShareOf(const sass::KeepCondition& condition) const {
  const InstructionCounts& ran = counts_.instructions[condition.reader];
  if (ran.active_threads <= 0) return 0;
  const double run = ran.threads / ran.active_threads;
  const bool keeps_if_run =
      condition.negated == program_.instructions[condition.reader].guard_negated;
  // Snapshots see few of a branch's passes, but all are counted.
  return std::max(keeps_if_run ? 1 - run : run,
                  counts_.sampling ? WarpShareOf(condition).value_or(0) : 0);
}

Discarded Discards::Of(size_t index) const {
  const double operations =
      counts_.instructions[index].threads *
      static_cast<double>(sass::FloatWorkOf(program_.instructions[index]).operations.size());
  // Such a result is dropped somewhere, though no condition says where.
  if (reads_unwritten_[index] && conditions_[index].empty()) return {.at_most = operations};
  if (counts_.value_events.at(index).kept_only) return {};
  Discarded discarded;
  for (const sass::KeepCondition& condition : conditions_[index]) {
    if (counts_.has_all_events && condition.IsKnownAtOnce()) continue;
    const sass::Instruction& reader = program_.instructions[condition.reader];
    // Nothing counts a selection's lanes, nor those of an instruction that no snapshot saw.
    const bool is_counted = reader.guard == condition.predicate &&
                            (reader.flow != sass::Flow::kNext ||
                             counts_.instructions[condition.reader].unseen_warps == 0);
    const double share = is_counted ? ShareOf(condition) : 1;
    if (condition.of_other_lanes && share >= kLeastDroppedByReduction &&
        WarpShareOf(condition).value_or(0) == 0) {
      continue;
    }
    discarded.all |= is_counted && share >= 1 && !counts_.sampling;
    discarded.at_most += share * operations;
    if (!counts_.sampling) continue;
    // An instruction may have only a few snapshots, and all of them in warps that discard.
    const double unsure = share > 0 ? 1 : reader.flow == sass::Flow::kNext ? kUnsampledShare : 0;
    discarded.unsampled += unsure * operations;
  }
  return discarded;
}

}  // namespace fpprobe::analyzer
