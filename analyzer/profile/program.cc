#include "analyzer/profile/program.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

namespace fpprobe::analyzer {
namespace {

// Trip counts aren't in the code. This many lets a loop's body outweigh what surrounds it.
constexpr double kAssumedTrips = 32;
constexpr uint32_t kDeepestLoop = 4;
constexpr int kDeepestCall = 12;

double BlockWeight(const Program& program, const sass::Block& block) {
  if (!block.reachable) return 0;
  const uint32_t depth = block.loop ? program.flow.loops[*block.loop].depth : 0;
  return std::pow(kAssumedTrips, std::min(depth, kDeepestLoop));
}

std::vector<double> RoutineWeights(const Program& program, size_t routines) {
  // The kernel, and functions that are reached only through pointers, are taken to run once.
  std::vector<double> entered(routines, 1);
  for (const sass::Block& block : program.flow.blocks) {
    if (block.callee && *block.callee != 0) entered[*block.callee] = 0;
  }
  std::vector<double> weights = entered;
  for (int depth = 0; depth < kDeepestCall; ++depth) {
    std::vector<double> next = entered;
    for (const sass::Block& block : program.flow.blocks) {
      if (!block.callee || *block.callee == block.routine ||
          program.sequences.roles[block.end - 1].slow_path) {
        continue;
      }
      next[*block.callee] += weights[block.routine] * BlockWeight(program, block);
    }
    if (next == weights) break;
    weights = std::move(next);
  }
  return weights;
}

// The compiler's helper routines have no lines of their own: the table lends them that of the
// kernel's last brace. They get their callers' line if those agree, and else none.
void PlaceHelpersAtCallers(const sass::KernelCode& code, Program& program) {
  std::vector<bool> is_helper;
  is_helper.reserve(code.routines.size());
  for (const sass::Routine& routine : code.routines) {
    is_helper.push_back(routine.address != 0 &&
                        (routine.name.find("__internal_") != std::string::npos ||
                         routine.name.find("__cuda_sm") != std::string::npos));
  }
  std::vector<std::set<SourceLine>> callers(code.routines.size());
  for (bool grew = true; std::exchange(grew, false);) {
    for (const sass::Block& block : program.flow.blocks) {
      if (!block.callee || *block.callee == block.routine) continue;
      const std::set<SourceLine> from = is_helper[block.routine]
                                            ? callers[block.routine]
                                            : std::set{program.lines[block.end - 1]};
      for (const SourceLine& line : from) grew |= callers[*block.callee].insert(line).second;
    }
  }
  for (const sass::Block& block : program.flow.blocks) {
    if (!is_helper[block.routine]) continue;
    const std::set<SourceLine>& lines = callers[block.routine];
    std::fill(program.lines.begin() + block.begin, program.lines.begin() + block.end,
              lines.size() == 1 ? *lines.begin() : SourceLine{});
  }
}

}  // namespace

Program::Program(const sass::KernelCode& code)
    : instructions(sass::Decode(code)),
      flow(sass::FindControlFlow(instructions, code.routines)),
      sequences(sass::FindSequences(instructions, flow, code.routines)),
      lines(UserLines(code)),
      weights(instructions.size()) {
  PlaceHelpersAtCallers(code, *this);
  const std::vector<double> routine_weights = RoutineWeights(*this, code.routines.size());
  for (const sass::Block& block : flow.blocks) {
    const double weight = routine_weights[block.routine] * BlockWeight(*this, block);
    for (uint32_t i = block.begin; i < block.end; ++i) {
      weights[i] = sequences.roles[i].slow_path ? 0 : weight;
      has_loops |= block.loop && weights[i] > 0;
    }
  }
}

}  // namespace fpprobe::analyzer
