#include "analyzer/profile/kernel_profile.h"

#include <re2/re2.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <string>
#include <utility>

#include "analyzer/load/parallel.h"
#include "analyzer/profile/experiments.h"
#include "analyzer/profile/loops.h"
#include "analyzer/profile/program.h"
#include "analyzer/profile/promotion.h"
#include "analyzer/profile/ptx_counts.h"
#include "analyzer/profile/ptx_links.h"
#include "analyzer/profile/sampled_counts.h"

namespace fpprobe::analyzer {
namespace {

// With fewer samples than this, the shares of a kernel's blocks are mostly noise.
constexpr double kFewestIssueSamples = 200;

std::vector<LoopProfile> ProfileLoops(const Program& program, const KernelRun& run, Basis basis) {
  const auto count = [&](uint32_t i) {
    if (basis == Basis::kExecuted)
      return run.counts->instructions[i].threads / run.counts->launches;
    return basis == Basis::kSampled ? run.samples->issuing[i] : 1;
  };
  std::vector<LoopProfile> loops;
  for (const sass::Loop& shape : program.flow.loops) {
    const uint32_t header = program.flow.blocks[shape.header].begin;
    const std::vector<uint32_t> body = OwnInstructions(program, loops.size());
    LoopProfile& loop = loops.emplace_back(LoopProfile{header * sass::kInstructionBytes});
    if (basis == Basis::kExecuted) {
      loop.trips = run.counts->instructions[header].active_threads / run.counts->launches;
    }
    for (const uint32_t i : body) loop.mix.Add(program.instructions[i], count(i));
  }
  return loops;
}

bool MostlyDeclared(const Program& program, const Promotion& promotion) {
  // Calls into the math library cut a few instructions off from the rest of their computation.
  constexpr double kMost = 0.8;
  double all = 0;
  double declared = 0;
  for (size_t i = 0; i < program.size(); ++i) {
    if (!promotion.promoted[i]) continue;
    all += program.weights[i];
    if (promotion.declared[i]) declared += program.weights[i];
  }
  return declared > kMost * all;
}

// What follows from the code and the block's shape alone, and is most of the work.
struct CodeStudy {
  CodeStudy(const sass::KernelCode& code, const Shape::Extent& block)
      : program(code, block),
        promotion(FindPromotion(program)),
        purposes(FindPurposes(program, promotion.promoted)) {}

  Program program;
  Promotion promotion;
  std::vector<Purpose> purposes;
};

CodeProfile ProfileCode(const CodeStudy& study, const KernelRun& run) {
  const auto& [program, promotion, purposes] = study;
  const Counts* counts = run.counts.get();
  CodeProfile profile{.static_mix = StaticMix(program),
                      .estimated_work = MeasureWorkload(program, purposes, run, Basis::kStatic),
                      .declares_doubles = MostlyDeclared(program, promotion),
                      .denormal_mode = InferDenormalMode(program),
                      .unchecked = FindUncheckedValues(program, counts),
                      .math = FindMathSites(program, counts)};
  if (run.samples && run.samples->issuing.size() == program.size() &&
      std::reduce(run.samples->issuing.begin(), run.samples->issuing.end()) >=
          kFewestIssueSamples) {
    profile.sampled_mix = SampledMix(program, *run.samples);
    profile.sampled_work =
        std::make_shared<Workload>(MeasureWorkload(program, purposes, run, Basis::kSampled));
  }
  if (counts != nullptr) {
    profile.executed_mix = counts->is_scaled ? PtxMix(*run.ptx) : ExecutedMix(program, *counts);
    profile.executed_work = MeasureWorkload(program, purposes, run, Basis::kExecuted);
    profile.values = ProfileValues(program, *counts, profile.denormal_mode);
  }
  if (std::optional<WarpTime> time = MeasureWarpTime(program, run)) {
    profile.warp_time = std::make_shared<WarpTime>(*std::move(time));
  }
  for (const Basis basis : {Basis::kStatic, Basis::kSampled, Basis::kExecuted}) {
    if (basis == Basis::kSampled && !profile.sampled_work) continue;
    if (basis == Basis::kExecuted && !profile.executed_work) continue;
    profile.loops[static_cast<size_t>(basis)] = ProfileLoops(program, run, basis);
  }
  return profile;
}

void FindMainShape(KernelProfile& profile) {
  const auto longest = std::ranges::max_element(profile.run.shapes, {}, [](const auto& entry) {
    return std::pair(entry.second.total_ns, entry.second.launches);
  });
  if (longest == profile.run.shapes.end()) return;
  profile.main_shape = longest->first;
  profile.residency = ResidencyOf(profile.kernel(), longest->first, profile.run.gpu);
  if (profile.residency)
    profile.fill = MeasureFill(profile.run, longest->first, *profile.residency);
}

std::string AsWholeOption(const std::string& pattern) { return "(^| )(" + pattern + ")( |$)"; }

}  // namespace

const KernelMix* CodeProfile::MixOn(Basis basis) const {
  if (basis == Basis::kStatic) return &static_mix;
  const std::optional<KernelMix>& found = basis == Basis::kExecuted ? executed_mix : sampled_mix;
  return found ? &*found : nullptr;
}

double KernelProfile::SampledFactor(double mean_ns) const {
  if (!code || !run.counts || !run.counts->sampling) return 1;
  const double threads = run.counts->launched_threads.value_or(0) / run.counts->launches;
  // The counts have been scaled to the average launch's threads.
  const double ns =
      threads > 0 ? run.counts->sampling->launch_ns * code->work().threads / threads : 0;
  return ns > 0 && mean_ns > 0 ? ns / mean_ns : 1;
}

double KernelProfile::UnevenFactor(double mean_ns) const {
  const double factor = SampledFactor(mean_ns);
  return IsAlike(factor, 1) ? 1 : factor;
}

bool KernelProfile::IsBuiltWithoutFma() const {
  static const RE2 kUnfused(AsWholeOption("--?fmad[ =]false"));
  return RE2::PartialMatch(kernel().compiler_options, kUnfused);
}

bool KernelProfile::IsDebugBuild() const {
  static const RE2 kDebug(AsWholeOption("-g|--device-debug"));
  // -dopt keeps the debug information and optimises all the same.
  static const RE2 kOptimised(AsWholeOption("-O ?[1-3]|--?dopt.*"));
  const std::string& options = kernel().compiler_options;
  if (RE2::PartialMatch(options, kDebug)) return !RE2::PartialMatch(options, kOptimised);
  return kernel().compiler_options.empty() && kernel().has_debug_sections;
}

void ProfileKernels(const std::vector<KernelProfile*>& profiles) {
  constexpr size_t kProfilesWorthAThread = 64;
  constexpr Shape kUsualShape = {.block = {256, 1, 1}};
  // Both sides, and all the ranks of each, mostly run the same kernels.
  struct Batch {
    Shape::Extent block;
    std::vector<KernelProfile*> profiles;
  };
  std::vector<Batch> batches;
  std::map<std::pair<const Kernel*, Shape::Extent>, size_t> latest;
  for (KernelProfile* profile : profiles) {
    FindMainShape(*profile);
    const Kernel& kernel = profile->kernel();
    if (!kernel.code || !sass::IsSupportedArchitecture(kernel.code->architecture)) continue;
    const Shape::Extent block = profile->main_shape.value_or(kUsualShape).block;
    size_t& batch = latest.try_emplace({&kernel, block}, batches.size()).first->second;
    if (batch == batches.size() || batches[batch].profiles.size() == kProfilesWorthAThread) {
      batch = batches.size();
      batches.push_back({block});
    }
    batches[batch].profiles.push_back(profile);
  }
  ForEachInParallel(batches.size(), 1 + profiles.size() / kProfilesWorthAThread, [&](size_t index) {
    const Batch& batch = batches[index];
    const CodeStudy study(*batch.profiles[0]->kernel().code, batch.block);
    for (KernelProfile* profile : batch.profiles) {
      std::shared_ptr<const Counts>& counts = profile->run.counts;
      if (counts && counts->sampling)
        counts = std::make_shared<Counts>(FillUnseen(study.program, *counts));
      if (profile->run.ptx && (!counts || counts->checked_launches == 0)) {
        const Counts* exact = counts && !counts->sampling ? counts.get() : nullptr;
        counts = std::make_shared<Counts>(CountsFromPtx(study.program, *profile->run.ptx, exact));
      }
      profile->code = ProfileCode(study, profile->run);
    }
  });
}

}  // namespace fpprobe::analyzer
