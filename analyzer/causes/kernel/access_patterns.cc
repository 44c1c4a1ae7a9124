// memory-pattern and bank-conflicts: a request takes more transactions than its bytes need, be they
// 32-byte sectors of global memory or wavefronts of shared memory.
#include <algorithm>

#include "analyzer/causes/generic_addresses.h"
#include "analyzer/causes/kernel_facts.h"

namespace fpprobe::analyzer {
namespace {

enum class Memory : bool { kGlobal, kShared };

Accesses AccessesIn(const Workload& work, Memory memory) {
  return memory == Memory::kShared ? work[AccessKind::kShared] : work.GlobalAccesses();
}

const Spending& WasteIn(const Workload& work, Memory memory) {
  return work[memory == Memory::kShared ? Purpose::kBankConflicts : Purpose::kScatter];
}

Diagnosis DiagnosePattern(const Builds& builds, Memory memory, const LineWeights& lines) {
  const bool shared = memory == Memory::kShared;
  const Accesses slow = AccessesIn(*builds.slow.work, memory);
  const Grounds grounds = slow.Measured()  ? Grounds::kExecuted
                          : slow.Certain() ? Grounds::kStatic
                                           : Grounds::kGuessed;
  const auto per_request = [&](const Build& build) {
    const Accesses accesses = AccessesIn(*build.work, memory);
    return accesses.requests > 0 ? std::optional(accesses.PerRequest()) : std::nullopt;
  };
  return {shared ? Symptom::kBankConflicts : Symptom::kUncoalesced,
          {builds.Of(shared ? Metric::kWavefrontsPerRequest : Metric::kSectorsPerRequest,
                     per_request, grounds),
           SlowFact(Metric::kLeastPerRequest, slow.least_transactions / slow.requests, grounds)},
          {shared ? Remedy::kPadRows : Remedy::kCoalesce},
          HeaviestLines(lines)};
}

// Contiguous lanes that start within a sector end in one more.
bool Straddles(const Tuning& tuning, const Accesses& aligned, const Accesses& slow) {
  return !tuning.ClearlyMore(aligned.Waste(), 1) &&
         tuning.ClearlyMore(slow.Waste(), aligned.Waste()) &&
         slow.PerRequest() <= aligned.PerRequest() + 1.01;
}

// Such requests also span two cache lines in place of one, and write sectors in part. The model
// counts neither, and at worst each is served twice.
void BlameAlignment(const KernelChange& change, Claim& claim) {
  claim.diagnosis.symptom = Symptom::kMisaligned;
  claim.diagnosis.remedies = {Remedy::kAlignPointers};
  claim.bound_ns =
      std::min(change.fast_ns, MostNs(change, (*change.slow.work)[Purpose::kGlobalAccess]));
}

// The faster launches of a kernel may be too short to probe when the slower ones aren't. Its code
// tells what aligned pointers would take, but not whether the fast side's were aligned.
std::optional<Claim> GuessMisalignment(const KernelChange& change) {
  if (!change.SameCode() || change.fast.shape != change.slow.shape ||
      BuildOf(*change.fast.profile).work->GlobalAccesses().Measured()) {
    return std::nullopt;
  }
  const Build probed = BuildOf(*change.slow.profile);
  const Accesses aligned = change.fast.work->GlobalAccesses();
  const Accesses slow = probed.work->GlobalAccesses();
  if (!slow.Measured() || !aligned.Certain() || !Straddles(change.tuning, aligned, slow)) {
    return std::nullopt;
  }
  Claim claim{.diagnosis = DiagnosePattern({probed}, Memory::kGlobal,
                                           (*probed.work)[Purpose::kScatter].line_cycles),
              .confidence = Confidence::kLow};
  claim.diagnosis.facts.front().values[0] = Value();
  AddIfSameCode(change, claim.diagnosis.facts);
  BlameAlignment(change, claim);
  return claim;
}

template <Memory kMemory>
std::optional<Claim> ClaimPattern(const KernelChange& change) {
  if (kMemory == Memory::kGlobal) {
    if (std::optional<Claim> guess = GuessMisalignment(change)) return guess;
  }
  const Tuning& tuning = change.tuning;
  const Accesses fast = AccessesIn(*change.fast.work, kMemory);
  const Accesses slow = AccessesIn(*change.slow.work, kMemory);
  const bool measured = slow.Measured() && (fast.Measured() || fast.requests == 0);
  // The code doesn't tell how addresses are aligned, which makes up to a quarter more sectors. Nor
  // can one side's estimate be held against the other's measurement of the same code.
  if (!(measured ? tuning.ClearlyMore(slow.Waste(), fast.Waste())
                 : tuning.MuchMore(slow.Waste(), fast.Waste())) ||
      (change.SameCode() && fast.Measured() != slow.Measured())) {
    return std::nullopt;
  }
  const Spending& waste = WasteIn(*change.slow.work, kMemory);
  std::optional<Claim> claim =
      ClaimSurplus(change, waste.Times(1 - (fast.Waste() - 1) / (slow.Waste() - 1)));
  if (!claim) return std::nullopt;
  const LineWeights grown =
      GrownLines(change, WasteIn(*change.fast.work, kMemory).line_cycles, waste.line_cycles);
  claim->diagnosis = DiagnosePattern(Both(change), kMemory,
                                     HeaviestLines(grown).empty() ? waste.line_cycles : grown);
  // Smaller requests can take fewer transactions and waste more, which only both sides' needs
  // show.
  if (slow.PerRequest() <= fast.PerRequest()) {
    claim->diagnosis.facts.back().values[0] = ValueOf(fast.least_transactions / fast.requests);
  }
  if (!measured) {
    claim->confidence = slow.gathers > fast.gathers ? Confidence::kLow : Confidence::kMedium;
  }
  AddIfSameCode(change, claim->diagnosis.facts);
  if (kMemory == Memory::kGlobal && measured && change.SameCode() &&
      Straddles(tuning, fast, slow)) {
    BlameAlignment(change, *claim);
    claim->confidence = Confidence::kMedium;
  }
  return claim;
}

template <Memory kMemory>
std::optional<Observation> InspectPattern(const Build& build, const Tuning&) {
  const Accesses accesses = AccessesIn(*build.work, kMemory);
  // Wider accesses could mend a smaller waste of words that the thread goes on to use.
  constexpr double kBeyondWidening = 4.5;
  if ((accesses.LastingWaste() < worth::kWaste && accesses.Waste() < kBeyondWidening) ||
      !accesses.Certain()) {
    return std::nullopt;
  }
  const Spending& waste = WasteIn(*build.work, kMemory);
  return Observation{DiagnosePattern({build}, kMemory, waste.line_cycles),
                     ShareOfTime(*build.profile, waste)};
}

template <Memory kMemory>
std::optional<Acquittal> AcquitPattern(const KernelChange& change) {
  if (!AccessesIn(*change.fast.work, kMemory).Measured() ||
      !AccessesIn(*change.slow.work, kMemory).Measured()) {
    return std::nullopt;
  }
  const Diagnosis diagnosis = DiagnosePattern(Both(change), kMemory, {});
  return Acquittal{.symptom = diagnosis.symptom, .facts = {diagnosis.facts.front()}};
}

}  // namespace

const Detector kMemoryPatternDetector = {.claim = InEitherMemory<ClaimPattern<Memory::kGlobal>>,
                                         .inspect = InspectPattern<Memory::kGlobal>,
                                         .acquit = AcquitPattern<Memory::kGlobal>,
                                         .inspect_needs_counts = true};
const Detector kBankConflictsDetector = {.claim = InEitherMemory<ClaimPattern<Memory::kShared>>,
                                         .inspect = InspectPattern<Memory::kShared>,
                                         .acquit = AcquitPattern<Memory::kShared>,
                                         .inspect_needs_counts = true};

}  // namespace fpprobe::analyzer
