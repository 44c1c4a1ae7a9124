#include "ptx/rewrite/register_cap.h"

#include <algorithm>

#include "ptx/text/phrases.h"

namespace fpprobe::ptx {
namespace {

// ptxas takes .maxnreg at its word, even where the declared block then can't be launched.
uint32_t MostRegisters(const Function& kernel) {
  constexpr uint64_t kMostThreads = 1024;
  constexpr uint64_t kRegistersPerBlock = 65536;
  // Warps are dealt to four schedulers, and registers come in eights.
  constexpr uint64_t kThreadStep = 4 * 32;
  constexpr uint64_t kRegisterStep = 8;
  constexpr uint64_t kMostPerThread = 255;
  uint64_t threads = 1;
  for (const Tuning& tuning : kernel.tuning) {
    if (!IsIn(tuning.name, ".maxntid .reqntid")) continue;
    Scanner scanner(tuning.value);
    do {
      const uint64_t extent = std::min(IntegerIn(scanner.Next()).value_or(1), kMostThreads);
      threads = std::clamp<uint64_t>(threads * extent, 1, kMostThreads);
    } while (scanner.Accept(","));
  }
  threads = (threads + kThreadStep - 1) / kThreadStep * kThreadStep;
  return std::min(kRegistersPerBlock / threads / kRegisterStep * kRegisterStep, kMostPerThread);
}

}  // namespace

bool SharesOutRegisters(const Module& module) {
  return module.AnyInstruction([](const Statement& each) { return each.Is("setmaxnreg"); });
}

void SetRegisterCap(Function& kernel, std::optional<uint32_t> registers) {
  kernel.RemoveTuning(".maxnreg .minnctapersm .maxnctapersm");
  if (!registers) return;
  kernel.tuning.push_back(
      {".maxnreg", std::to_string(std::clamp(*registers, 1U, MostRegisters(kernel)))});
}

}  // namespace fpprobe::ptx
