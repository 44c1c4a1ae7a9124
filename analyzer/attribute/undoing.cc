#include "analyzer/attribute/undoing.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>

namespace fpprobe::analyzer {
namespace {

using Kind = KernelEdit::Kind;

const KernelEdits kFlushing = {{Kind::kFlush}};

struct Undoing {
  KernelEdits edits;
  // The cause costs at most so many times what the edits gain: 1 if they undo all of it, and
  // infinite if they leave a part that may be any size.
  double reach = 1;
};

bool Advises(const Bid& bid, Remedy remedy) {
  return std::ranges::count(bid.claim.diagnosis.remedies, remedy) > 0;
}

bool HasMath(const Build& build, MathFamily family, Precision precision) {
  return std::ranges::any_of(build.profile->code->math, [&](const MathSite& site) {
    return site.operation.family == family && site.operation.precision == precision;
  });
}

bool OnlyFastBuildFlushes(const KernelChange& change) {
  return change.fast.profile->code->denormal_mode == DenormalMode::kFlushed &&
         change.slow.profile->code->denormal_mode != DenormalMode::kFlushed;
}

Undoing UndoPreciseMath(const Bid& bid, const KernelChange& change) {
  Undoing undoing;
  if (Advises(bid, Remedy::kFastRoot)) undoing.edits.insert({Kind::kRoot});
  if (Advises(bid, Remedy::kFastDivision)) {
    undoing.edits.insert({Kind::kDivision});
    // The edit is -prec-div=false. Fast math divides in fewer steps still, and a product in none.
    const bool divides = HasMath(change.fast, MathFamily::kDivision, Precision::kApproximate);
    undoing.reach = divides ? 1 + change.tuning.large_growth : change.tuning.model_error;
  }
  for (const Remedy remedy :
       {Remedy::kFastSinCos, Remedy::kFastExponentials, Remedy::kFewerFp64Divisions}) {
    if (Advises(bid, remedy)) undoing.reach = HUGE_VAL;
  }
  return undoing;
}

// A variable that is declared a double stays one, and so does a call of the math library.
Undoing UndoPromotion(const KernelChange& change) {
  const bool all =
      !change.slow.profile->code->declares_doubles &&
      !change.tuning.ClearlyMore(InFastUnits(change, change.slow.work->tallies.fp64_arithmetic),
                                 change.fast.work->tallies.arithmetic);
  return {{{Kind::kNarrowing}}, all ? 1 : HUGE_VAL};
}

// The PTX keeps whatever else the checks made the compiler give up.
Undoing UndoAsserts(const Bid& bid, const std::vector<Bid>& bids) {
  const bool hindered = std::ranges::any_of(bids, [](const Bid& other) {
    return other.id == CauseId::kLoopUnrolling || other.id == CauseId::kMemoryWidth;
  });
  return {{{Kind::kAsserts}}, hindered || Advises(bid, Remedy::kGuardPrintf) ? HUGE_VAL : 1};
}

Undoing UndoRegisters(const KernelChange& change) {
  const std::optional<uint32_t>& registers = change.fast.profile->kernel().registers;
  if (!registers || registers == change.slow.profile->kernel().registers) return {};
  return {{{Kind::kRegisterCap, registers}}};
}

Undoing UndoCarveout(const KernelChange& change, double reach) {
  const Shape& fast = change.fast.shape;
  const Shape& slow = change.slow.shape;
  if (fast.carveout_percent == slow.carveout_percent || fast.shared_bytes != slow.shared_bytes) {
    return {};
  }
  return {{{Kind::kCarveout, fast.carveout_percent}}, reach};
}

Undoing UndoingOf(const Bid& bid, const std::vector<Bid>& bids, const KernelChange& change) {
  if (bid.id == CauseId::kPreciseMath) return UndoPreciseMath(bid, change);
  switch (bid.claim.diagnosis.symptom) {
    case Symptom::kSubnormalScaling:
    case Symptom::kSubnormalOperands:
      // Where it is the data that changed, the zeros that are left may take the slow path too.
      return {kFlushing, OnlyFastBuildFlushes(change) ? 1 : HUGE_VAL};
    case Symptom::kUnfusedProducts:
      return {{{Kind::kContraction}}};
    case Symptom::kPromotion:
      return UndoPromotion(change);
    case Symptom::kAsserts:
      return UndoAsserts(bid, bids);
    case Symptom::kSpills:
    case Symptom::kStackData:
    case Symptom::kRegisterLimit:
      return UndoRegisters(change);
    case Symptom::kSharedMemoryLimit:
      return UndoCarveout(change, 1);
    case Symptom::kSmallerL1:
      return UndoCarveout(change, HUGE_VAL);
    default:
      return {};
  }
}

// Registers and carve-outs are set to the fast build's own, so it has nothing to gain.
bool HasSitesFor(const Build& build, const KernelEdit& edit) {
  switch (edit.kind) {
    case Kind::kDivision:
      return HasMath(build, MathFamily::kDivision, Precision::kIeee);
    case Kind::kRoot:
      return HasMath(build, MathFamily::kRoot, Precision::kIeee);
    case Kind::kFlush:
      return build.profile->code->denormal_mode != DenormalMode::kFlushed;
    case Kind::kContraction:
      return (*build.work)[Purpose::kUnfusedMultiply].in_code > 0;
    case Kind::kNarrowing:
      return (*build.work)[Purpose::kPromotion].in_code > 0;
    case Kind::kAsserts:
      return (*build.work)[Purpose::kChecks].in_code > 0;
    default:
      return false;
  }
}

KernelEdits EditsWithSites(const Build& build, const KernelEdits& edits) {
  KernelEdits kept;
  std::ranges::copy_if(edits, std::inserter(kept, kept.end()),
                       [&](const KernelEdit& edit) { return HasSitesFor(build, edit); });
  return kept;
}

// Kernels that were built in quite different ways differ in more than an edit can undo.
bool CanBeTested(const std::vector<Bid>& bids, const KernelChange& change) {
  return change.slow.work != nullptr &&
         std::ranges::none_of(bids, [](const Bid& bid) { return bid.claim.rewrites; });
}

const Experiment* SoundExperiment(const KernelExperiments& all, const KernelEdits& edits) {
  const Experiment* found = all.Find(edits);
  return found != nullptr && found->stands_for_run ? found : nullptr;
}

class Tester {
 public:
  Tester(const KernelChange& change, double lost_ns)
      : change_(change),
        lost_ns_(lost_ns),
        fast_(ExperimentsOn(change.fast.profile->run)),
        slow_(ExperimentsOn(change.slow.profile->run)) {}

  void TestAll(std::vector<Bid>& bids) const {
    Bid* precise = nullptr;
    std::vector<Bid*> flushed;
    for (Bid& bid : bids) {
      const Undoing undoing = UndoingOf(bid, bids, change_);
      if (undoing.edits.empty()) continue;
      const bool by_cap = undoing.edits.begin()->kind == Kind::kRegisterCap;
      bid.test = by_cap ? MeasureCaps(bid.id) : Measure(undoing);
      if (bid.test && bid.id == CauseId::kPreciseMath) precise = &bid;
      if (bid.test && undoing.edits == kFlushing) flushed.push_back(&bid);
    }
    if (precise != nullptr) TestWithFlushing(*precise, UndoingOf(*precise, bids, change_), flushed);
    ShareOneEdit(flushed);
  }

 private:
  std::optional<CauseTest> Measure(const Undoing& undoing) const {
    const Experiment* slow = SoundExperiment(slow_, undoing.edits);
    if (slow == nullptr) return std::nullopt;
    const double slow_ns = change_.slow_ns * change_.launches;
    const double fast_ns = change_.fast_ns * change_.launches;
    double gain_ns = slow->Gain() * slow_ns;
    double noise_ns = slow->noise * slow_ns;
    const KernelEdits shared = EditsWithSites(change_.fast, undoing.edits);
    const Experiment* fast = shared.empty() ? nullptr : SoundExperiment(fast_, shared);
    if (fast != nullptr && fast->Gains()) {
      gain_ns -= fast->Gain() * fast_ns;
      noise_ns = std::hypot(noise_ns, fast->noise * fast_ns);
    }
    if (noise_ns > change_.tuning.minor_share * lost_ns_) return std::nullopt;
    gain_ns = gain_ns > noise_ns ? std::min(gain_ns, lost_ns_) : 0;
    return CauseTest{.experiment = *slow,
                     .least_ns = shared.empty() || fast != nullptr ? gain_ns : 0,
                     .most_ns = std::isinf(undoing.reach) ? HUGE_VAL : undoing.reach * gain_ns,
                     .noise_ns = noise_ns};
  }

  // Any cap may do, or none. Of those that undo most of the cause, the one that gained most counts.
  std::optional<CauseTest> MeasureCaps(CauseId id) const {
    std::optional<CauseTest> partial;
    for (const Experiment& experiment : slow_.experiments) {
      if (experiment.edits.size() != 1 || experiment.edits.begin()->kind != Kind::kRegisterCap)
        continue;
      const std::optional<double> reach = ReachOfCap(id, experiment);
      std::optional<CauseTest> test = reach ? Measure({experiment.edits, *reach}) : std::nullopt;
      if (test && std::isfinite(*reach)) return test;
      if (!partial) partial = std::move(test);
    }
    return partial;
  }

  // A cap may trade spills for occupancy. It has undone either only if it left neither.
  std::optional<double> ReachOfCap(CauseId id, const Experiment& experiment) const {
    const Kernel& slow = change_.slow.profile->kernel();
    const std::optional<Residency> residency =
        ResidencyOf({.registers = experiment.registers, .barriers = slow.barriers},
                    change_.slow.shape, change_.slow.profile->run.gpu);
    const std::optional<uint32_t>& local_bytes = experiment.local_bytes;
    if (!residency || !change_.fast.residency || !local_bytes) return std::nullopt;
    // More warps than the fast build had would gain what was never lost.
    const double more_warps = residency->warps_per_sm - change_.fast.residency->warps_per_sm;
    if (id == CauseId::kOccupancy ? more_warps != 0 : local_bytes >= slow.local_bytes)
      return std::nullopt;
    return more_warps >= 0 && local_bytes <= change_.fast.profile->kernel().local_bytes ? 1
                                                                                        : HUGE_VAL;
  }

  // Flushing shortens the sequences of division and roots too, and approximating them removes their
  // slow paths. What the edits gain only together, or either gains alone, is halved between them.
  void TestWithFlushing(Bid& precise, Undoing undoing, const std::vector<Bid*>& flushed) const {
    if (flushed.empty() && !OnlyFastBuildFlushes(change_)) return;
    undoing.edits.insert({Kind::kFlush});
    const std::optional<CauseTest> joint = Measure(undoing);
    if (!joint) {
      // The fast build's sequences are shorter than any that was replayed.
      if (flushed.empty()) precise.test->most_ns *= change_.tuning.model_error;
      return;
    }
    if (flushed.empty()) {
      precise.test = joint;
      return;
    }
    const double overlap_ns =
        precise.test->least_ns + flushed.front()->test->least_ns - joint->least_ns;
    const auto adjust = [&](CauseTest& test) {
      // One that gained nothing alone isn't given the other's noise.
      if (test.least_ns == 0 && overlap_ns >= -joint->noise_ns) return;
      test.least_ns = std::max(0.0, test.least_ns - overlap_ns / 2);
      test.most_ns = std::max(test.least_ns, test.most_ns - overlap_ns / 2);
    };
    adjust(*precise.test);
    for (Bid* bid : flushed) adjust(*bid->test);
  }

  // One edit that undoes several causes measures only their sum, which the model's prices divide.
  static void ShareOneEdit(const std::vector<Bid*>& bids) {
    if (bids.size() < 2) return;
    double prices_ns = 0;
    for (const Bid* bid : bids) prices_ns += bid->claim.price_ns;
    for (Bid* bid : bids) {
      const double part = prices_ns > 0 ? bid->claim.price_ns / prices_ns : 1.0 / bids.size();
      bid->test->least_ns *= part;
      if (std::isfinite(bid->test->most_ns)) bid->test->most_ns *= part;
    }
  }

  const KernelChange& change_;
  double lost_ns_;
  KernelExperiments fast_;
  KernelExperiments slow_;
};

}  // namespace

ReplayNeeds NeedsOf(const std::vector<Bid>& bids, const KernelChange& change) {
  ReplayNeeds needs;
  if (!CanBeTested(bids, change)) return needs;
  for (const Bid& bid : bids) needs.edits.merge(UndoingOf(bid, bids, change).edits);
  needs.in_fast_build = !EditsWithSites(change.fast, needs.edits).empty();
  return needs;
}

void TestBids(const KernelChange& change, double lost_ns, std::vector<Bid>& bids) {
  if (CanBeTested(bids, change) && change.slow.profile->run.replays) {
    Tester(change, lost_ns).TestAll(bids);
  }
}

}  // namespace fpprobe::analyzer
