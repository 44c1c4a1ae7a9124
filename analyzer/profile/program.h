// A kernel's decoded code with all that can be told of each instruction without running it. It is
// many times the size of the code, so only one is held at a time.
#pragma once

#include <span>
#include <vector>

#include "analyzer/model/run.h"
#include "analyzer/profile/scaffolding.h"
#include "analyzer/profile/source_lines.h"
#include "sass/analysis/control_flow.h"
#include "sass/analysis/first_warp.h"
#include "sass/analysis/stalls.h"
#include "sass/idioms/sequences.h"
#include "sass/isa/instruction.h"

namespace fpprobe::analyzer {

struct Program {
  // `code` must outlive the routines and the source lines.
  explicit Program(const sass::KernelCode& code, const Shape::Extent& block = {256, 1, 1});

  size_t size() const { return instructions.size(); }
  const sass::Block& BlockOf(size_t index) const { return flow.blocks[flow.block_of[index]]; }
  // False for padding.
  bool Reachable(size_t index) const { return BlockOf(index).reachable; }
  // The program's own instruction, as against part of a sequence that the compiler wrote.
  bool IsOwn(size_t index) const { return !sequences.roles[index].kind; }

  uint32_t architecture;
  std::span<const sass::Routine> routines;
  std::vector<sass::Instruction> instructions;
  sass::ControlFlow flow;
  std::vector<sass::Stall> stalls;
  sass::Sequences sequences;
  std::vector<SourceLine> lines;
  std::vector<sass::lanes::LaneUse> lanes;
  std::vector<Scaffold> scaffolding;
  // A guess at how often a warp runs each instruction, from the loops and branches around it.
  std::vector<double> weights;
  std::vector<bool> in_loop;       // Or in a function that a loop calls.
  bool has_guessed_loops = false;  // Outside slow paths.
};

}  // namespace fpprobe::analyzer
