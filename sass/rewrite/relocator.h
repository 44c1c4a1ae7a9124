// Moves a kernel's instructions apart, so that other code fits between them.
//
// The new code is appended to each section. Every original instruction is replaced by a branch to
// its new place, so that return addresses and jump tables stay right without being found.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "sass/analysis/control_flow.h"
#include "sass/isa/instruction.h"
#include "sass/rewrite/assembler.h"
#include "sass/rewrite/scratch.h"

namespace fpprobe::sass {

// One text section of a kernel. Indices count from the start of the kernel's first section.
struct SourceSection {
  std::span<const Instruction> instructions;  // Of all its sections.
  const ControlFlow& flow;
  uint32_t begin;
  uint32_t end;
};

// Is called, in the order of the code, at each place where it may add instructions.
class Inserter {
 public:
  virtual ~Inserter() = default;

  // From here on the scratch registers begin at `first`.
  virtual void PlaceScratch(ops::Register first) = 0;
  // The scratch registers hold nothing here.
  virtual void FillScratch() = 0;

  virtual void StartBlock(const Block& block) = 0;
  // In place of all other calls, for a block to which nothing may be added.
  virtual void SkipBlock(const Block& block) = 0;
  // Control may leave the block next, or the scratch registers may be given up.
  virtual void Flush() = 0;
  // Returns whether added code will read the instruction's result.
  virtual bool Before(uint32_t index) = 0;
  virtual void After(uint32_t index) = 0;

  // Once, after the last block: code that only added branches lead to.
  virtual void AddOutOfLine() = 0;
  // Last, and only in the first section: what a thread runs before the kernel's first instruction.
  virtual void AddEntry() = 0;
};

// The warp runs what follows WARPSYNC.COLLECTIVE in a mode of its own, up to ENDCOLLECTIVE. Nothing
// is added to such a block. Throws Refusal.
bool IsInCollective(std::span<const Instruction> instructions, const Block& block);
// ptxas reads the result of a barrier's vote straight after the barrier, and so must the twin.
bool MustLeadBlock(const Instruction& instruction);
// A function of the driver's keeps no scratch register.
bool CallsDriver(const Instruction& instruction);

// Appends the section to `code`, and returns the new index of each of its instructions. Addresses
// that the code holds as numbers count from where `code` ended before. Throws Refusal.
std::vector<uint32_t> RelocateSection(const SourceSection& section, const RegisterPlan& plan,
                                      Inserter& inserter, Assembler& code);

}  // namespace fpprobe::sass
