#include "analyzer/profile/program.h"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "analyzer/profile/loops.h"

namespace fpprobe::analyzer {
namespace {

constexpr int kDeepestCall = 12;
// Keeps nested guesses from swamping every other loop.
constexpr double kHeaviestGuess = 1 << 20;

// Whether a branch that may go either way leads round each block. Loops are taken to be entered.
std::vector<bool> FindOptionalBlocks(const Program& program) {
  const std::vector<sass::Block>& blocks = program.flow.blocks;
  std::vector<uint32_t> loops_before(blocks.size() + 1);
  for (const sass::Loop& loop : program.flow.loops) {
    if (!program.sequences.roles[blocks[loop.header].begin].slow_path) {
      ++loops_before[loop.header + 1];
    }
  }
  std::partial_sum(loops_before.begin(), loops_before.end(), loops_before.begin());
  std::vector<bool> optional(blocks.size());
  uint32_t skipped_until = 0;
  for (uint32_t index = 0; index < blocks.size(); ++index) {
    optional[index] = index < skipped_until;
    const uint32_t last = blocks[index].end - 1;
    if (program.instructions[last].flow != sass::Flow::kBranch || !program.IsOwn(last) ||
        program.scaffolding[last] != Scaffold::kNone) {
      continue;
    }
    for (const uint32_t target : blocks[index].successors) {
      // The jump over a slow path is no choice of the program's.
      if (target > index + 1 && loops_before[target] == loops_before[index + 1] &&
          !program.sequences.roles[blocks[index + 1].begin].kind) {
        skipped_until = std::max(skipped_until, target);
      }
    }
  }
  return optional;
}

bool SeldomRuns(const Program& program, const sass::Block& block) {
  return program.scaffolding[block.end - 1] == Scaffold::kReport &&
         std::ranges::any_of(block.predecessors, [&](uint32_t before) {
           return program.scaffolding[program.flow.blocks[before].end - 1] == Scaffold::kCheck;
         });
}

// How often each block runs for one entry to its routine.
std::vector<double> BlockWeights(const Program& program, const std::vector<LoopTrips>& trips) {
  std::vector<double> of_loop;
  for (const sass::Loop& loop : program.flow.loops) {
    const LoopTrips& own = trips[of_loop.size()];
    const double outer = loop.parent ? of_loop[*loop.parent] : 1;
    of_loop.push_back(own.guessed && outer >= kHeaviestGuess ? outer : outer * own.trips);
  }
  const std::vector<bool> optional = FindOptionalBlocks(program);
  std::vector<double> weights;
  for (const sass::Block& block : program.flow.blocks) {
    // Where the lanes are known to part, the warp runs both sides.
    const bool half =
        optional[weights.size()] && program.lanes[block.begin].active == program.lanes[0].active;
    const bool runs = block.reachable && !SeldomRuns(program, block);
    weights.push_back(runs ? (block.loop ? of_loop[*block.loop] : 1) / (half ? 2 : 1) : 0);
  }
  return weights;
}

std::vector<double> RoutineWeights(const Program& program, const std::vector<double>& of_block,
                                   size_t routines) {
  const std::vector<sass::Block>& blocks = program.flow.blocks;
  std::vector<bool> by_pointer(routines, true);
  by_pointer[0] = false;
  for (const sass::Block& block : blocks) {
    if (block.callee) by_pointer[*block.callee] = false;
  }
  const auto candidates = static_cast<double>(std::ranges::count(by_pointer, true));
  std::vector<double> weights(routines);
  for (int depth = 0; depth <= kDeepestCall; ++depth) {
    std::vector<double> next(routines);
    double indirect_calls = 0;
    for (size_t i = 0; i < blocks.size(); ++i) {
      const sass::Block& block = blocks[i];
      const double calls = weights[block.routine] * of_block[i];
      if (block.callee && *block.callee != block.routine &&
          !program.sequences.roles[block.end - 1].slow_path) {
        next[*block.callee] += calls;
      } else if (!block.callee && block.routine == 0 &&
                 program.scaffolding[block.end - 1] == Scaffold::kCall) {
        indirect_calls += calls;
      }
    }
    for (size_t i = 0; i < routines; ++i) {
      if (by_pointer[i]) next[i] = std::max(1.0, indirect_calls / candidates);
    }
    next[0] = 1;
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
    is_helper.push_back(IsCompilerHelper(routine));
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

Program::Program(const sass::KernelCode& code, const Shape::Extent& block)
    : architecture(code.architecture),
      routines(code.routines),
      instructions(sass::Decode(code)),
      flow(sass::FindControlFlow(instructions, code.routines)),
      stalls(sass::FindStalls(instructions, flow)),
      sequences(sass::FindSequences(instructions, flow, code.routines)),
      lines(UserLines(code)),
      lanes(sass::lanes::FollowFirstWarp(instructions, flow, architecture, block)),
      weights(instructions.size()),
      in_loop(instructions.size()) {
  PlaceHelpersAtCallers(code, *this);
  scaffolding = FindScaffolding(*this, code);
  const std::vector<LoopTrips> trips = EstimateTrips(*this, block[0] * block[1] * block[2]);
  const std::vector<double> of_block = BlockWeights(*this, trips);
  const std::vector<double> of_routine = RoutineWeights(*this, of_block, code.routines.size());
  for (size_t i = 0; i < size(); ++i) {
    const sass::Block& home = BlockOf(i);
    if (sequences.roles[i].slow_path) continue;
    weights[i] = of_routine[home.routine] * of_block[flow.block_of[i]];
    in_loop[i] = home.loop || of_routine[home.routine] > 1;
    if (home.loop && weights[i] != 0) has_guessed_loops |= trips[*home.loop].guessed;
  }
}

}  // namespace fpprobe::analyzer
