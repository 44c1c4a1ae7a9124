#include "sass/rewrite/twin_source.h"

#include <algorithm>
#include <optional>
#include <string>

#include "sass/rewrite/eligibility.h"
#include "sass/rewrite/refusal.h"

namespace fpprobe::sass {
namespace {

// A twin is about five times its kernel's size, and takes time to make in proportion.
constexpr size_t kMostInstructionsToProbe = 200'000;

const Target& TargetOf(const Cubin& cubin) {
  const Target* target = FindTarget(cubin.architecture());
  if (target == nullptr) {
    throw Refusal("there are no probes for sm_" + std::to_string(cubin.architecture()));
  }
  if (cubin.elf().header().e_type != ET_EXEC) throw Refusal("its cubin is not fully linked");
  return *target;
}

uint32_t RegistersOfAll(const Cubin& cubin, uint32_t kernel) {
  std::optional<uint32_t> registers = cubin.Resources(kernel).registers;
  if (!registers) throw Refusal("its cubin doesn't say how many registers it uses");
  for (const uint32_t section : cubin.TextSections(kernel)) {
    for (const uint32_t function : cubin.FunctionsIn(section)) {
      registers = std::max(*registers, cubin.Resources(function).registers.value_or(0));
    }
  }
  return *registers;
}

}  // namespace

TwinSource::TwinSource(const Cubin& cubin, uint32_t kernel)
    : target(TargetOf(cubin)), code(cubin.Code(kernel)) {
  if (code.text.size() > kMostInstructionsToProbe) throw Refusal("it is too large");
  instructions = Decode(code);
  CheckMovable(cubin, kernel, code, instructions);
  flow = FindControlFlow(instructions, code.routines);
  CheckNoInlineRecursion(instructions, flow, code.architecture);
  registers = RegistersOfAll(cubin, kernel);
}

BankUses TwinSource::Banks() const {
  return {.parameters = FindBankUse(instructions, flow, kLaunchBank),
          .constants = FindBankUse(instructions, flow, kUserConstantBank),
          .addresses = FindBankUse(instructions, flow, kAddressBank)};
}

}  // namespace fpprobe::sass
