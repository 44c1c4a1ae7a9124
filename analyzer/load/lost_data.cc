#include "analyzer/load/lost_data.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>

namespace fpprobe::analyzer {
namespace {

struct LossKind {
  std::string_view name;
  std::string_view what;
  std::string_view why;
};

constexpr std::string_view kPcSamples = "PC samples";

constexpr auto kLossKinds = std::to_array<LossKind>({
    {"dropped_activity_records", "records of GPU work", "CUPTI had no room for them"},
    {"unread_activity_buffers", "records of GPU work", "it couldn't read CUPTI's buffer"},
    {"overwritten_launch_calls", "launch calls", "they came faster than it could write"},
    {"undelivered_launches", "launches", "CUPTI gave no record of them"},
    {"untimed_launches", "the times of launches", "CUPTI gave none"},
    {"unreadable_modules", "the code of kernels", "it couldn't parse their module"},
    {"unread_probed_launches", "the counts of launches", "their context ended first"},
    {"dropped_ranges", "NVTX ranges", "there were too many"},
    {"dropped_pc_samples", kPcSamples, "the GPU dropped them"},
    {"full_pc_sample_buffers", kPcSamples, "the GPU's buffer was full"},
    {"unread_sampled_instructions", kPcSamples, "the last ones didn't fit its buffer"},
    {"unplaced_pc_samples", kPcSamples, "they are in a function that several kernels call"},
    {"unreported_conditional_nodes", "work in conditional graph nodes", "this CUPTI is too old"},
    {"unrecorded_graph_launches", "graph launches", "CUPTI was counting instructions"},
});

// Null for a name from a later release.
const LossKind* KindOfLoss(std::string_view name) {
  const auto* kind = std::ranges::find(kLossKinds, name, &LossKind::name);
  return kind == kLossKinds.end() ? nullptr : kind;
}

}  // namespace

std::string DescribeLoss(std::string_view name, uint64_t count) {
  const std::string counter = absl::StrFormat("%s = %d", std::string(name), count);
  const LossKind* kind = KindOfLoss(name);
  if (kind == nullptr) return "the recorder lost or skipped data: " + counter;
  return absl::StrFormat("the recorder lost %s, because %s (%s)", std::string(kind->what),
                         std::string(kind->why), counter);
}

bool IsLossOfPcSamples(std::string_view name) {
  const LossKind* kind = KindOfLoss(name);
  return kind != nullptr && kind->what == kPcSamples;
}

}  // namespace fpprobe::analyzer
