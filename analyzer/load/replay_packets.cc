#include "analyzer/load/replay_packets.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analyzer/input/invalid_trace.h"
#include "analyzer/input/limits.h"
#include "analyzer/load/kernel_packets.h"
#include "analyzer/load/order_statistics.h"
#include "base/printable.h"

namespace fpprobe::analyzer {
namespace {

static_assert(static_cast<int>(KernelEdit::Kind::kCarveout) == EditKind_MAX);

void RequireAtMost(size_t count, size_t most, const char* things) {
  if (count > most)
    throw InvalidTrace(absl::StrFormat("it is over the limit of %d %s", most, things));
}

void ReadTimes(const Variant& packet, ReplayedVariant& variant) {
  // For normal noise: sigmas in a median deviation, times a median's error over a mean's.
  constexpr double kErrorsInDeviation = 1.4826 * 1.2533;
  std::vector<double> ns(packet.duration_ns().begin(), packet.duration_ns().end());
  variant.median_ns = Median(ns).value_or(0);
  for (double& one : ns) one = std::abs(one - variant.median_ns);
  variant.error_ns = kErrorsInDeviation * Median(ns).value_or(0) / std::sqrt(ns.size());
}

OutputDifference ReadOutputs(const OutputChange& packet) {
  Require(packet.changed() <= packet.values() &&
              std::max({packet.changed_integers(), packet.new_nonfinite(), packet.new_zeros()}) <=
                  packet.changed(),
          "a replay changed more values than it stored");
  Require(packet.max_relative_error() >= 0 && packet.max_absolute_error() >= 0 &&
              packet.max_magnitude() >= 0,
          "a replay's error is negative or not a number");
  OutputDifference outputs{.values = static_cast<double>(packet.values()),
                           .changed = static_cast<double>(packet.changed()),
                           .changed_integers = static_cast<double>(packet.changed_integers()),
                           .new_nonfinite = static_cast<double>(packet.new_nonfinite()),
                           .new_zeros = static_cast<double>(packet.new_zeros())};
  if (packet.has_max_relative_error()) outputs.max_relative_error = packet.max_relative_error();
  if (!packet.has_max_absolute_error()) return outputs;
  outputs.max_absolute_error = packet.max_absolute_error();
  if (packet.max_magnitude() > 0 && std::isfinite(packet.max_magnitude())) {
    outputs.max_error_of_peak = packet.max_absolute_error() / packet.max_magnitude();
  }
  return outputs;
}

VariantFault ReadFault(const Variant& packet) {
  static constexpr std::array<const char*, VariantFailure_ARRAYSIZE> kReasons = {
      "it was not timed",
      "the driver rejected it",
      "it ran far longer than the unedited kernel",
      "it reached a trap or a failed assert",
      "it would have stored outside the memory that was saved",
      "the GPU reported an error"};
  const std::string detail = Printable(packet.failure_detail());
  return {kReasons[packet.failure()] + (detail.empty() ? "" : " (" + detail + ")"), packet.fatal(),
          !packet.has_failure() && !packet.fatal()};
}

ReplayedVariant ReadVariant(const Variant& packet) {
  ReplayedVariant variant;
  if (packet.has_registers()) variant.registers = packet.registers();
  if (packet.has_local_bytes()) variant.local_bytes = packet.local_bytes();
  if (!packet.duration_ns().empty()) ReadTimes(packet, variant);
  if (packet.has_failure() || packet.fatal() || variant.median_ns == 0) {
    variant.fault = ReadFault(packet);
  } else if (packet.has_outputs()) {
    variant.outputs = ReadOutputs(packet.outputs());
  }
  return variant;
}

KernelEdit ReadEdit(const Edit& packet) {
  KernelEdit edit{.kind = static_cast<KernelEdit::Kind>(packet.kind())};
  if (packet.kind() == EDIT_KIND_REGISTER_CAP || packet.kind() == EDIT_KIND_CARVEOUT) {
    if (packet.has_amount()) edit.amount = packet.amount();
  } else if (packet.line() != 0) {
    edit.file = Printable(packet.file());
    edit.line = packet.line();
  }
  return edit;
}

}  // namespace

void AddReplay(const Replay& packet, KernelReplays& replays) {
  RequireAtMost(replays.launches.size() + 1, kMaxReplaysOfKernel, "replays of one kernel");
  RequireAtMost(packet.variant_size(), kMaxVariants, "variants of one launch");
  ReplayedLaunch launch{.number = packet.launch_number(),
                        .shape = ReadShape(packet),
                        .original = ReadVariant(packet.original()),
                        .control = ReadVariant(packet.control()),
                        .untried_variants = packet.untried_variants()};
  for (const Variant& variant : packet.variant()) {
    RequireAtMost(variant.edit_size(), kMaxEditsOfVariant, "edits in one variant");
    // A newer recorder may know more kinds of edit.
    const auto is_unknown = [](const Edit& edit) { return edit.kind() == EDIT_KIND_UNSPECIFIED; };
    if (variant.edit().empty() || std::ranges::any_of(variant.edit(), is_unknown)) continue;
    KernelEdits& edits = launch.variants.emplace_back(ReadVariant(variant)).edits;
    for (const Edit& edit : variant.edit()) edits.insert(ReadEdit(edit));
  }
  replays.launches.push_back(std::move(launch));
}

void AddReplayRefusal(const ReplayRefusal& packet, KernelReplays& replays) {
  replays.lacks_ptx |= packet.lacks_ptx();
  if (!packet.lacks_ptx()) replays.refusals.insert(Printable(packet.reason()));
}

}  // namespace fpprobe::analyzer
