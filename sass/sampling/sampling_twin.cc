#include "sass/sampling/sampling_twin.h"

#include <algorithm>
#include <span>
#include <string>
#include <utility>

#include "sass/isa/traits.h"
#include "sass/rewrite/stack_pointer.h"
#include "sass/rewrite/twin_attributes.h"
#include "sass/rewrite/twin_source.h"
#include "sass/sampling/sample_request.h"
#include "sass/sampling/sampling_code.h"
#include "sass/sampling/warp_code.h"

namespace fpprobe::sass {
namespace {

// A followed warp keeps its counts in uniform registers, which other code is free to overwrite.
void CheckStaysInItsCode(const Cubin& cubin, uint32_t kernel, const KernelCode& code,
                         std::span<const Instruction> instructions) {
  if (cubin.TextSections(kernel).size() > 1) {
    throw Refusal("it calls functions that are linked apart, as with -G or -rdc");
  }
  const auto through_pointer = [](const Instruction& instruction) {
    return IsIndirectCall(instruction) && !IsAbsoluteCall(instruction);
  };
  if (std::ranges::any_of(instructions, through_pointer)) {
    throw Refusal("it calls a function through a pointer");
  }
  for (const std::string& name : code.external_functions) {
    // That one never returns.
    if (name != "__assertfail")
      throw Refusal("it calls " + name + ", which may overwrite its counts");
  }
}

AddedParameter PlaceRequest(const Cubin& cubin, uint32_t kernel) {
  const ElfFile& elf = cubin.elf();
  const auto attributes = cubin.AttributeSection(cubin.TextSections(kernel).front());
  const auto bank = elf.FindSection(".nv.constant0." + std::string(elf.symbols()[kernel].name));
  if (!attributes || !bank) throw Refusal("its parameters leave no room for the twin's");
  return PlaceParameter(elf.sections()[*attributes].data, elf.sections()[*bank].data.size(),
                        sizeof(SampleRequest));
}

}  // namespace

SamplingTwin MakeSamplingTwin(const Cubin& cubin, uint32_t kernel, const TwinRequest& request) {
  const TwinSource source(cubin, kernel);
  const auto& [target, code, instructions, flow, registers] = source;
  CheckStaysInItsCode(cubin, kernel, code, instructions);
  CheckStackPointer(instructions);
  SamplingPlan plan = PlanSampling(target, instructions, flow,
                                   FindKeepConditions(instructions, flow, code.routines));
  const TimingPlan timing = PlanTiming(source, plan);
  const AddedParameter parameter = PlaceRequest(cubin, kernel);
  plan.map.parameter_ordinal = parameter.ordinal;
  plan.map.parameter_offset = parameter.offset;

  // No thread is given fewer.
  static_assert(kStartRegisters + kReservedRegisters <= kRegisterUnit);
  TwinCode twin{.parameter = parameter, .registers = timing.registers};
  twin.sections.push_back(WriteSamplingCode(target, instructions, flow, plan, timing,
                                            parameter.first_offset + parameter.offset));
  return {LinkTwin(target, cubin, kernel, twin, source.Banks(), request), std::move(plan.map)};
}

}  // namespace fpprobe::sass
