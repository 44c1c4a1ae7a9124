// A kernel's decoded code with all that can be told of each instruction without running it. It is
// many times the size of the code, so only one is held at a time.
#pragma once

#include <vector>

#include "analyzer/profile/source_lines.h"
#include "sass/control_flow.h"
#include "sass/instruction.h"
#include "sass/sequences.h"

namespace fpprobe::analyzer {

struct Program {
  // `code` must outlive the source lines.
  explicit Program(const sass::KernelCode& code);

  size_t size() const { return instructions.size(); }
  // False for padding.
  bool Reachable(size_t index) const { return flow.blocks[flow.block_of[index]].reachable; }
  // The program's own instruction, as against part of a sequence that the compiler wrote.
  bool IsOwn(size_t index) const { return !sequences.roles[index].kind; }

  std::vector<sass::Instruction> instructions;
  sass::ControlFlow flow;
  sass::Sequences sequences;
  std::vector<SourceLine> lines;
  // A guess at how often a thread runs each instruction, from the loops around it.
  std::vector<double> weights;
  bool has_loops = false;  // Outside slow paths.
};

}  // namespace fpprobe::analyzer
