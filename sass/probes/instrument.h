// Runs passes over a kernel's code, as the relocator moves it.
#pragma once

#include <cstdint>
#include <span>

#include "sass/analysis/control_flow.h"
#include "sass/isa/instruction.h"
#include "sass/probes/counter_map.h"
#include "sass/probes/probe_pass.h"
#include "sass/rewrite/scratch.h"
#include "sass/rewrite/twin_code.h"

namespace fpprobe::sass {

struct ProbedCode {
  TwinCode code;
  CounterMap counters;
};

// `section_sizes` divide `instructions`, and count instructions. `plan` must have the registers
// that the passes need. Throws Refusal.
ProbedCode Instrument(const Target& target, std::span<const Instruction> instructions,
                      const ControlFlow& flow, std::span<const KeepConditions> keep_conditions,
                      std::span<const uint32_t> section_sizes, const RegisterPlan& plan,
                      std::span<const ProbePass* const> passes);

}  // namespace fpprobe::sass
