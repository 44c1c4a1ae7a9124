// occupancy: registers or shared memory crossed a step, so fewer warps hide each other's waits.
#include <algorithm>

#include "analyzer/causes/kernel_facts.h"

namespace fpprobe::analyzer {
namespace {

using sass::OccupancyLimiter;

bool IsLimitedByResources(const Residency& residency) {
  return residency.occupancy.limiter == OccupancyLimiter::kRegisters ||
         residency.occupancy.limiter == OccupancyLimiter::kSharedMemory;
}

Diagnosis DiagnoseOccupancy(const Builds& builds) {
  const Residency& residency = *builds.slow.residency;
  const bool by_registers = residency.occupancy.limiter == OccupancyLimiter::kRegisters;
  const auto shared = [](const Build& build) { return build.shape.shared_bytes; };
  Diagnosis diagnosis{
      by_registers ? Symptom::kRegisterLimit : Symptom::kSharedMemoryLimit,
      {by_registers ? RegistersFact(builds) : builds.Of(Metric::kSharedBytes, shared),
       OccupancyFact(builds)},
      {by_registers ? Remedy::kCapRegisters : Remedy::kLessSharedMemory}};
  if (const std::optional<sass::OccupancyStep>& step = residency.next_step) {
    diagnosis.facts.push_back(SlowFact(Metric::kNextOccupancy, step->occupancy.fraction));
    diagnosis.facts.push_back(by_registers
                                  ? SlowFact(Metric::kRegistersForNext, step->registers_per_thread)
                                  : SlowFact(Metric::kSharedBytesForNext, step->shared_bytes));
  }
  return diagnosis;
}

std::optional<Claim> ClaimOccupancy(const KernelChange& change) {
  const Build& fast = change.fast;
  const Build& slow = change.slow;
  if (!fast.residency || !slow.residency || !IsLimitedByResources(*slow.residency)) {
    return std::nullopt;
  }
  // The slow build's resources in the fast one's shape, so as to leave out what the shape did.
  Shape shape = fast.shape;
  if (shape.BlockThreads() == slow.shape.BlockThreads()) {
    shape.shared_bytes = slow.shape.shared_bytes;
    shape.carveout_percent = slow.shape.carveout_percent;
  }
  Residency worse =
      ResidencyOf(slow.profile->kernel(), shape, fast.profile->run.gpu).value_or(*slow.residency);
  worse.warps_per_sm = std::max(worse.warps_per_sm, slow.residency->warps_per_sm);
  const double ratio = fast.residency->warps_per_sm / worse.warps_per_sm;
  if (ratio <= 1) return std::nullopt;
  Claim claim{.diagnosis = DiagnoseOccupancy(Both(change))};
  if (slow.work == nullptr) {
    if (worse.warps_per_sm >= change.tuning.plenty_of_warps) return std::nullopt;
    claim.bound_ns = change.fast_ns * (ratio - 1);
    return claim;
  }
  claim.price_ns = ResidencyPriceNs(change, *fast.residency, worse);
  claim.modelled = true;
  if (slow.work->executed()) claim.confidence = Confidence::kHigh;
  return claim;
}

std::optional<Observation> InspectOccupancy(const Build& build, const Tuning& tuning) {
  const std::optional<Residency>& now = build.residency;
  if (build.work == nullptr || build.work->total.cycles <= 0 || !now || !now->next_step ||
      !IsLimitedByResources(*now) || now->waves == 1 ||
      now->warps_per_sm >= tuning.plenty_of_warps ||
      *build.profile->kernel().registers >
          worth::kNearStep * now->next_step->registers_per_thread ||
      build.shape.shared_bytes > worth::kNearStep * now->next_step->shared_bytes) {
    return std::nullopt;
  }
  Residency next = *now;
  next.warps_per_sm *= now->next_step->occupancy.fraction / now->occupancy.fraction;
  const LaunchModel model = ModelOf(*build.profile);
  const Demand& demand = build.work->total.demand;
  return Observation{DiagnoseOccupancy({build}), 1 - model.On(next).Ns(demand) / model.Ns(demand)};
}

std::optional<Acquittal> AcquitOccupancy(const KernelChange& change) {
  const std::optional<Residency>& fast = change.fast.residency;
  const std::optional<Residency>& slow = change.slow.residency;
  if (!fast || !slow) return std::nullopt;
  // It may be how another cause works, such as smaller blocks.
  if (slow->occupancy.fraction < fast->occupancy.fraction &&
      slow->warps_per_sm < fast->warps_per_sm) {
    return std::nullopt;
  }
  return Acquittal{.symptom = Symptom::kRegisterLimit,
                   .facts = {OccupancyFact(Both(change)), RegistersFact(Both(change))}};
}

}  // namespace

const Detector kOccupancyDetector = {.claim = ClaimOccupancy,
                                     .inspect = InspectOccupancy,
                                     .acquit = AcquitOccupancy,
                                     .needs_code = false};

}  // namespace fpprobe::analyzer
