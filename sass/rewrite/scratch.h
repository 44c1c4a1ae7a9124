// Finds registers, a predicate and a scoreboard that probes can use without the kernel noticing.
#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "sass/instruction.h"
#include "sass/rewrite/sm90.h"

namespace fpprobe::sass {

// The probes' registers, by job. Pairs start at even numbers.
struct ScratchRegisters {
  static constexpr uint32_t kForCounting = 8;
  static constexpr uint32_t kForValues = 16;

  explicit ScratchRegisters(uint32_t first) : first_(first) {}

  // These hold their values from probe to probe.
  sm90::Register Counters() const { return first_; }    // A pair: this multiprocessor's counters.
  sm90::Register One() const { return first_ + 2; }     // A pair.
  sm90::Register Amount() const { return first_ + 4; }  // A pair, whose upper half stays 0.
  sm90::Register LowerLanes() const { return first_ + 6; }
  sm90::Register SavedPredicate() const { return first_ + 7; }
  // Only with kForValues.
  sm90::Register Address() const { return first_ + 8; }  // A pair.
  sm90::Register Classes() const { return first_ + 10; }
  static constexpr uint32_t kTemporaries = 5;
  sm90::Register Temporary(uint32_t i) const { return first_ + 11 + i; }

 private:
  uint32_t first_;
};

struct RegisterPlan {
  uint32_t registers = 0;  // What the twin must be launched with.
  // How many more it may take, above all others, where they make probes faster.
  uint32_t spare = 0;
  ScratchRegisters scratch;
};

// Absent if `count` scratch registers don't fit in `most_registers`.
std::optional<RegisterPlan> PlanRegisters(uint32_t kernel_registers, uint32_t most_registers,
                                          uint32_t count);

struct ScratchPredicate {
  uint8_t number = 0;
  bool in_use = false;        // By the kernel, so that probes must save and restore it.
  bool written_late = false;  // By an instruction that only a scoreboard waits for.
};

ScratchPredicate ChoosePredicate(std::span<const Instruction> instructions);
uint8_t ChooseScoreboard(std::span<const Instruction> instructions);

// Never false for an instruction that does write it.
bool MayWritePredicate(const Instruction& instruction, uint8_t number);

}  // namespace fpprobe::sass
