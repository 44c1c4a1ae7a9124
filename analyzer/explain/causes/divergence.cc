// divergence: lanes of a warp take different paths, so each instruction serves fewer threads.

#include <absl/strings/str_format.h>

#include <algorithm>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"

namespace fpprobe::analyzer {
namespace {

// Lanes that the block has no threads for are the launch shape's doing.
double Convergence(const Workload& work, const Shape& shape) {
  return std::min(1.0, work.LaneUse() / LaneFill(shape));
}

std::string ActiveLanes(const Workload& work) {
  return absl::StrFormat("%.1f", work.LaneUse() * kWarpLanes);
}

Account DivergenceAccount(const Workload& work, const std::string& lanes) {
  return {.title = "divergent warps",
          .evidence = {"active lanes per executed instruction, of 32: " + lanes},
          .source = HeaviestLines(work.line_idle_cycles),
          .advice =
              "order the data so that neighbouring threads take the same path and loop "
              "equally often"};
}

std::optional<Claim> ClaimDivergence(const KernelChange& change) {
  constexpr double kLeastLoss = 0.05;
  const Workload* slow = change.slow.work;
  if (slow == nullptr || !slow->executed || slow->total.cycles <= 0) return std::nullopt;
  const double loss =
      1 - Convergence(*slow, change.slow.shape) / Convergence(*change.fast.work, change.fast.shape);
  // Lanes that wait while others take a slow path are part of that cause.
  const double cycles =
      std::min(slow->regular_cycles * loss,
               slow->total.cycles - change.fast.work->total.cycles - change.claimed_cycles);
  if (loss < kLeastLoss) return std::nullopt;
  std::optional<Claim> claim = Price(change, Scaled(slow->total, cycles / slow->total.cycles));
  if (!claim) return std::nullopt;
  claim->account = DivergenceAccount(
      *slow, change.FromTo([](const Build& build) { return ActiveLanes(*build.work); }));
  claim->account.evidence.push_back(InstructionGrowth(change));
  return claim;
}

std::optional<Observation> InspectDivergence(const KernelProfile& profile) {
  constexpr double kLeastWaste = 0.3;
  if (!profile.code || !profile.code->executed_work || !profile.main_shape) return std::nullopt;
  const Workload& work = *profile.code->executed_work;
  const double waste = 1 - Convergence(work, *profile.main_shape);
  if (waste < kLeastWaste) return std::nullopt;
  return Observation{DivergenceAccount(work, ActiveLanes(work)), waste};
}

}  // namespace

extern const Cause kDivergence = {"divergence", ClaimDivergence, InspectDivergence};

}  // namespace fpprobe::analyzer
