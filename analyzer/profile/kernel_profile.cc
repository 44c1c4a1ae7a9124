#include "analyzer/profile/kernel_profile.h"

#include <re2/re2.h>

#include <algorithm>

#include "analyzer/profile/program.h"

namespace fpprobe::analyzer {
namespace {

CodeProfile ProfileCode(const sass::KernelCode& code, const KernelRun& run) {
  const Program program(code);
  const std::vector<Purpose> purposes = FindPurposes(program);
  const Counts* counts = run.counts.get();
  CodeProfile profile{.static_mix = StaticMix(program),
                      .estimated_work = MeasureWorkload(program, purposes, run, nullptr),
                      .denormal_mode = InferDenormalMode(program),
                      .math = FindMathSites(program, counts)};
  if (counts != nullptr) {
    profile.executed_mix = ExecutedMix(program, *counts);
    profile.executed_work = MeasureWorkload(program, purposes, run, counts);
    profile.values = ProfileValues(program, *counts, profile.denormal_mode);
  }
  return profile;
}

}  // namespace

bool KernelProfile::HasCompilerOption(const char* pattern) const {
  return RE2::PartialMatch(kernel().compiler_options, std::string("(^| )(") + pattern + ")( |$)");
}

bool KernelProfile::IsDebugBuild() const {
  // -dopt keeps the debug information and optimises all the same.
  if (HasCompilerOption("-g|--device-debug")) return !HasCompilerOption("-O ?[1-3]|--?dopt.*");
  return kernel().compiler_options.empty() && kernel().has_debug_sections;
}

KernelProfile ProfileKernel(KernelRun run) {
  KernelProfile profile{.run = std::move(run)};
  const auto longest = std::ranges::max_element(profile.run.shapes, {}, [](const auto& entry) {
    return std::pair(entry.second.total_ns, entry.second.launches);
  });
  const Kernel& kernel = profile.kernel();
  if (longest != profile.run.shapes.end()) {
    profile.main_shape = longest->first;
    profile.residency = ResidencyOf(kernel, longest->first, profile.run.gpu);
  }
  if (kernel.code && sass::IsSupportedArchitecture(kernel.code->architecture)) {
    profile.code = ProfileCode(*kernel.code, profile.run);
  }
  return profile;
}

}  // namespace fpprobe::analyzer
