// extra-work: more instructions were executed. It keeps those that no narrower cause is for.
#include <algorithm>

#include "analyzer/causes/kernel_facts.h"

namespace fpprobe::analyzer {
namespace {

using sass::InstructionClass;

// In a launch, by thread.
double OfClass(const Build& build, InstructionClass of) {
  const Mix& mix = build.profile->code->executed_mix->all;
  return mix[of] / mix.total * build.work->total.instructions;
}

Fact ClassFact(const KernelChange& change, const MixColumn& column) {
  const auto per_thread = [&](const Build& build) {
    return OfClass(build, column.instruction_class) / std::max(1.0, build.work->threads);
  };
  return Both(change).Of(Metric::kInstructionsOfClass, per_thread, Grounds::kExecuted,
                         column.title);
}

Diagnosis DiagnoseExtraWork(const KernelChange& change) {
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  const Tuning& tuning = change.tuning;
  const auto per_thread = [](const Workload& work) {
    return work.total.instructions / std::max(1.0, work.threads);
  };
  Diagnosis diagnosis{Symptom::kMoreInstructions,
                      InstructionFacts(Both(change)),
                      {change.SameCode() ? Remedy::kCheckInputs : Remedy::kSeeGrownLines}};
  std::vector<Fact>& facts = diagnosis.facts;
  if (slow.basis == Basis::kStatic) {
    facts = {WorkFact(Both(change), Metric::kInstructions, per_thread)};
    if (!slow.absolute) facts.back().grounds = Grounds::kGuessed;
  }
  if (fast.threads != slow.threads) {
    facts.push_back(
        Both(change).Of(Metric::kThreads, [](const Build& build) { return build.work->threads; }));
  }
  AddIfSameCode(change, facts);
  if (slow.threads / fast.threads > per_thread(slow) / per_thread(fast)) {
    diagnosis.symptom = Symptom::kMoreThreads;
    if (!change.SameCode()) diagnosis.remedies = {Remedy::kCoarsenThreads};
    return diagnosis;
  }
  // Only some of the math library's functions are recognised, and fast math shortens them all.
  if (change.fast.profile->code->denormal_mode == DenormalMode::kFlushed &&
      change.slow.profile->code->denormal_mode == DenormalMode::kPreserved) {
    facts.push_back(DenormalModeFact(Both(change)));
    facts.push_back(FlushableFact(change.slow));
  }
  if (!slow.executed()) return diagnosis;
  const MixColumn& grown = *std::ranges::max_element(kMixColumns, {}, [&](const MixColumn& column) {
    return OfClass(change.slow, column.instruction_class) -
           OfClass(change.fast, column.instruction_class);
  });
  facts.push_back(ClassFact(change, grown));
  const double branches = OfClass(change.fast, InstructionClass::kControl);
  if (!change.SameCode() && branches > tuning.slight_share * fast.total.instructions &&
      tuning.ClearlyMore(branches, OfClass(change.slow, InstructionClass::kControl))) {
    facts.push_back(ClassFact(change, *std::ranges::find(kMixColumns, InstructionClass::kControl,
                                                         &MixColumn::instruction_class)));
    diagnosis.remedies = {Remedy::kKeepBranches};
  }
  return diagnosis;
}

std::optional<Claim> ClaimExtraWork(const KernelChange& change) {
  const Spending& fast = change.fast.work->total;
  const Spending& slow = change.slow.work->total;
  if (fast.cycles <= 0 || slow.cycles <= 0) return std::nullopt;
  const std::optional<double> known_unit = KnownUnit(change);
  const double unit = known_unit.value_or(ComputationRatio(change));
  const double growth = slow.cycles / (unit * fast.cycles);
  Claim claim{.diagnosis = DiagnoseExtraWork(change), .modelled = true};
  claim.forecast_ns = ForecastNs(change, slow.demand);
  claim.spending.line_cycles = GrownLines(change, fast.line_cycles, slow.line_cycles, unit);
  claim.diagnosis.source = HeaviestLines(claim.spending.line_cycles);
  // Fewer lanes make more issues of the same instructions, which is no more work.
  if (!known_unit ||
      !IsBeyondChance(slow.cycles - unit * fast.cycles, unit * fast.cycles_error,
                      slow.cycles_error) ||
      (change.slow.work->executed() && slow.instructions <= fast.instructions)) {
    return claim;
  }
  // Instructions account for waits in proportion to their number, and for no longer ones.
  Demand demand = slow.demand;
  for (const Resource waits : {Resource::kLatency, Resource::kRoundTrips}) {
    demand[waits] = std::min(demand[waits], fast.demand[waits] * unit * growth);
  }
  claim.price_ns = std::max(0.0, ForecastNs(change, demand));
  claim.spending.cycles = slow.cycles - unit * fast.cycles;
  // Unless it computes more, an unrecognised cause may be what the instructions are for.
  if (change.slow.work->executed() &&
      (change.SameCode() || change.tuning.ClearlyMore(ComputationRatio(change), 1))) {
    claim.confidence = Confidence::kHigh;
  }
  // Without counts the trips are guessed, and in samples divergence looks the same.
  if (!change.slow.work->absolute) claim.confidence = Confidence::kLow;
  return claim;
}

}  // namespace

const Detector kExtraWorkDetector = {ClaimExtraWork};

}  // namespace fpprobe::analyzer
