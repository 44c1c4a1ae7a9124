// A trace of real machine code, with made-up clocks of its warps.
#pragma once

#include <algorithm>
#include <cstdint>

#include "sass/isa/instruction.h"
#include "tests/analyzer/kernel_causes.h"

namespace fpprobe::analyzer {

inline uint32_t AddressInPolynomial(sass::Opcode opcode) {
  sass::KernelCode code;
  const auto instructions = ProgramOf("Polynomial", code).instructions;
  const auto found = std::ranges::find(instructions, opcode, &sass::Instruction::opcode);
  return (found - instructions.begin()) * sass::kInstructionBytes;
}

// A launch takes `load_us` in waiting for the load, and 250 µs in running the loop. Its eight waves
// of warps all end within the first half of it.
inline MadeUpTrace WithMadeUpClocks(uint64_t load_us, const char* build = "default") {
  constexpr uint64_t kLoopUs = 250;
  const uint64_t launch_ns = 1000 * (load_us + kLoopUs);
  const MadeUpKernel kernel =
      MadeUpKernel{"Polynomial", build}.Taking(launch_ns).Probed({.sample = MadeUpSample{}});
  return MadeUpTrace(kernel).Edit(Packet::kSampledCounts, [&](Packet& packet) {
    WarpClocks& clocks = *packet.mutable_sampled_counts()->mutable_clocks();
    clocks.set_launch_ns(launch_ns);
    for (uint64_t warp = 0; warp < 64; ++warp) {
      clocks.add_warp_start_ns(warp % 8 * launch_ns / 16);
      clocks.add_warp_duration_ns(launch_ns / 16);
    }
    const auto add = [&](sass::Opcode opcode, fpprobe::Wait wait, uint64_t us) {
      clocks.add_address(AddressInPolynomial(opcode));
      clocks.add_instructions(1);
      clocks.add_wait(wait);
      clocks.add_cycles(us * 1'000'000);
    };
    add(sass::Opcode::kLdg, WAIT_MEMORY, load_us);
    add(sass::Opcode::kFfma, WAIT_RUNNING, kLoopUs);
  });
}

}  // namespace fpprobe::analyzer
