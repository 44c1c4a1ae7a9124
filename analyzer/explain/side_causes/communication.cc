// communication: more time in the kernels that exchange data with other ranks, and wait for them.

#include <absl/strings/str_format.h>

#include <algorithm>

#include "analyzer/explain/figures.h"
#include "analyzer/explain/host_figures.h"
#include "analyzer/explain/side_cause.h"
#include "analyzer/explain/stragglers.h"
#include "analyzer/match/kernel_names.h"

namespace fpprobe::analyzer {
namespace {

constexpr const char* kCommunicationAdvice =
    "such a kernel also waits for the slowest rank, so compare folders with all ranks' traces; "
    "then look at message sizes, at the transport (NCCL_DEBUG=INFO) and at overlap with "
    "computation";

bool Communicates(const KernelRun& run) {
  return FamilyOf(run.kernel->name) == Family::kCommunication;
}

std::optional<Bid> BidForCommunication(const Loss& loss) {
  if (loss.slow.kernels.empty() || !Communicates(loss.slow.kernels[0].profile->run))
    return std::nullopt;
  return Bid{{.title = "more time communicating with other ranks",
              .evidence = {"communication kernels: " + loss.FromTo([](const ProcessView& view) {
                const KernelShare total = view.KernelTotal();
                return absl::StrFormat("%s in %s", FormatTime(total.ns),
                                       FormatCountOf(total.launches, "launch", "launches"));
              })},
              .advice = kCommunicationAdvice},
             loss.ns,
             loss.ns,
             Confidence::kHigh};
}

std::optional<Observation> InspectCommunication(const ProcessView& view, SiteResolver&) {
  constexpr double kLargeShare = 0.25;
  double ns = 0;
  for (const KernelRun& kernel : view.run->kernels)
    ns += Communicates(kernel) ? kernel.times.total_ns : 0;
  if (ns <= kLargeShare * view.PartNs(Part::kGpuWork)) return std::nullopt;
  return Observation{
      {.title = FormatTime(ns) + " in communication kernels", .advice = kCommunicationAdvice},
      view.ShareOfRun(ns)};
}

}  // namespace

extern const SideCause kCommunication = {kCommunicationId, BidForCommunication,
                                         InspectCommunication};

}  // namespace fpprobe::analyzer
