#include "analyzer/explain/stall_evidence.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {

std::string StallChange(const KernelChange& change) {
  const Samples* fast = change.fast.profile->run.samples.get();
  const Samples* slow = change.slow.profile->run.samples.get();
  if (fast == nullptr || slow == nullptr) return "";
  const auto per_issue = [](const Samples& samples, const std::string& reason) {
    const auto found = samples.by_reason.find(reason);
    return found == samples.by_reason.end() ? 0 : found->second / samples.by_reason.at("selected");
  };
  if (!change.fast.profile->code || !change.fast.profile->code->sampled_work ||
      !change.slow.profile->code || !change.slow.profile->code->sampled_work) {
    return "";
  }
  constexpr double kLeastNewCycles = 0.5;
  std::vector<std::pair<double, std::string>> growths;
  for (const auto& [reason, count] : slow->by_reason) {
    const double growth = per_issue(*slow, reason) - per_issue(*fast, reason);
    // A warp that is ready and not selected has lost nothing: another one issued.
    if (growth > kLeastNewCycles && reason != "not_selected") growths.emplace_back(growth, reason);
  }
  if (growths.empty()) return "";
  const std::string reason = std::ranges::max(growths).second;
  return absl::StrFormat("sampled: cycles of waiting for %s, for each instruction issued: %s",
                         DescribeStall(reason), change.FromTo([&](const Build& build) {
                           return FormatCount(per_issue(*build.profile->run.samples, reason));
                         }));
}

std::string DescribeStall(const std::string& reason) {
  static constexpr auto kMeanings = std::to_array<std::pair<std::string_view, const char*>>({
      {"long_scoreboard", "global or local memory"},
      {"short_scoreboard", "shared memory or special functions"},
      {"wait", "the previous result"},
      {"barrier", "other warps"},
      {"math_pipe_throttle", "a busy arithmetic unit"},
      {"mio_throttle", "the queue to shared memory and special functions"},
      {"lg_throttle", "the queue to global and local memory"},
      {"branch_resolving", "a branch"},
      {"no_instructions", "instructions to be fetched"},
      {"imc_miss", "constants"},
      {"gmma", "tensor cores"},
  });
  for (const auto& [name, meaning] : kMeanings) {
    if (name == reason) return absl::StrFormat("%s (%s)", meaning, reason);
  }
  return reason;
}

}  // namespace fpprobe::analyzer
