// kernel-swapped: a library, or the program, picked other kernels for the same job.

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>

#include "analyzer/explain/figures.h"
#include "analyzer/explain/host_figures.h"
#include "analyzer/explain/side_cause.h"
#include "analyzer/match/kernel_names.h"

namespace fpprobe::analyzer {
namespace {

Family FamilyOfLongest(const ProcessView& view) {
  return FamilyOf(view.kernels[0].profile->kernel().name);
}

// As against one kernel's work that is spread over several.
bool IsReplacement(const Loss& loss) {
  constexpr double kMostOfGroup = 0.7;
  constexpr double kManyMoreLaunches = 1.5;
  const KernelShare slow = loss.slow.KernelTotal();
  const KernelShare fast = loss.fast.KernelTotal();
  if (fast.launches == 0 || slow.launches == 0 || (!slow.alone && !fast.alone)) return false;
  if (slow.launches < kManyMoreLaunches * fast.launches) return true;
  // Helpers that come with a library's kernel, such as transposes, are a few for each call.
  constexpr double kMostKernelsACall = 6;
  const KernelShare& longest = loss.slow.kernels[0];
  if (FamilyOfLongest(loss.slow) == Family::kMathLibrary) {
    return slow.launches <= kMostKernelsACall * fast.launches;
  }
  return longest.alone && longest.ns > kMostOfGroup * slow.ns &&
         longest.launches < kManyMoreLaunches * fast.launches;
}

// "libcublas.so.12.8.4.1 → libcublas.so.13.1.0.3", for those that both sides loaded.
std::vector<std::string> ChangedLibraries(const Loss& loss) {
  const auto stem = [](const std::string& name) { return name.substr(0, name.find('.')); };
  const std::vector<std::string>& fast = loss.fast.activity.platform->libraries;
  std::vector<std::string> changes;
  for (const std::string& name : loss.slow.activity.platform->libraries) {
    const auto other = std::ranges::find(fast, stem(name), stem);
    if (other == fast.end() || std::ranges::count(fast, name) > 0) continue;
    changes.push_back(
        loss.FromTo([&](const ProcessView& view) { return &view == &loss.slow ? name : *other; }));
  }
  return changes;
}

std::optional<Bid> BidForSwap(const Loss& loss) {
  if ((loss.where != Where::kKernel && loss.where != Where::kOtherLaunches) ||
      !IsReplacement(loss) ||
      loss.slow.kernels[0].profile->run.gpu.name != loss.fast.kernels[0].profile->run.gpu.name) {
    return std::nullopt;
  }
  const bool by_library =
      FamilyOfLongest(loss.slow) != Family::kOwn && FamilyOfLongest(loss.fast) != Family::kOwn;
  Bid bid{
      {.title = by_library ? "the library picked another kernel" : "another kernel does the work",
       .evidence = {absl::StrFormat("%s runs %s", loss.slow.side, FormatKernelShares(loss.slow)),
                    absl::StrFormat("%s runs %s", loss.fast.side, FormatKernelShares(loss.fast))},
       .advice = by_library ? "libraries pick by version, data type, sizes, alignment (multiples "
                              "of 16 bytes), layout, workspace and determinism settings: compare "
                              "those at this call"
                            : "find what selects the kernel (sizes, alignment, a flag or a "
                              "fallback), and restore it"},
      0,
      loss.ns,
      by_library ? Confidence::kHigh : Confidence::kMedium};
  if (const std::vector<std::string> libraries = ChangedLibraries(loss); !libraries.empty()) {
    bid.account.evidence.push_back("libraries: " + absl::StrJoin(libraries, ", "));
  }
  return bid;
}

}  // namespace

extern const SideCause kKernelSwapped = {"kernel-swapped", BidForSwap};

}  // namespace fpprobe::analyzer
