#include "analyzer/report/wording/edits.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analyzer/match/owner.h"
#include "base/figures.h"

namespace fpprobe::analyzer {
namespace {

using Kind = KernelEdit::Kind;

struct Recipe {
  Kind kind;
  // For one line, or with an amount, which stands for #. It follows its kind's other row.
  bool is_specific;
  const char* cuda;
  const char* triton;
  const char* numba;
};

constexpr const char* kNumbaFastMath =
    "@cuda.jit(fastmath=True), which also flushes and approximates all math";
constexpr const char* kNoSetting = "there is no setting for it";
// clang-format off
constexpr auto kRecipes = std::to_array<Recipe>({
    {Kind::kDivision, false, "-prec-div=false (and / for any __fdiv_rn)", "/ or tl.fdiv in place of tl.div_rn", kNumbaFastMath},
    {Kind::kDivision, true, "__fdividef(x, y) on that line", "/ or tl.fdiv in place of tl.div_rn on that line", "cuda.libdevice.fast_fdividef(x, y) on that line"},
    {Kind::kRoot, false, "-prec-sqrt=false (and sqrtf for any __fsqrt_rn)", "tl.sqrt in place of tl.sqrt_rn", kNumbaFastMath},
    {Kind::kRoot, true, "sqrt.approx.f32 as inline PTX on that line, or -prec-sqrt=false with __fsqrt_rn on the lines that must stay exact", "tl.sqrt in place of tl.sqrt_rn on that line", "@cuda.jit(fastmath=True), with cuda.libdevice.fsqrt_rn on the lines that must stay exact"},
    {Kind::kFlush, false, "-ftz=true", kNoSetting, kNumbaFastMath},
    {Kind::kContraction, false, "drop -fmad=false, __fmul_rn and __fadd_rn", "drop enable_fp_fusion=False", "drop cuda.libdevice.fmul_rn and fadd_rn"},
    {Kind::kNarrowing, false, "write literals with an f (3.14f)", "cast with .to(tl.float32)", "write constants as np.float32(3.14)"},
    {Kind::kNarrowing, true, "write that line's literals with an f (3.14f)", "cast that line's values with .to(tl.float32)", "write that line's constants as np.float32(3.14)"},
    {Kind::kAsserts, false, "-DNDEBUG", "unset TRITON_DEBUG", "drop debug=True"},
    {Kind::kRegisterCap, false, "drop -maxrregcount, __maxnreg__ and the least blocks of __launch_bounds__", "drop maxnreg", "drop max_registers"},
    {Kind::kRegisterCap, true, "-maxrregcount=#, or __maxnreg__(#) on the kernel", "launch with maxnreg=#", "@cuda.jit(max_registers=#)"},
    {Kind::kCarveout, false, "leave cudaFuncAttributePreferredSharedMemoryCarveout and the cache preference unset", kNoSetting, kNoSetting},
    {Kind::kCarveout, true, "cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, #)", kNoSetting, kNoSetting},
});
// clang-format on

std::string OutputsOf(double count) { return FormatCountOf(count, "output", "outputs"); }

}  // namespace

std::string HowToGet(const KernelEdit& edit, const Kernel& kernel) {
  const Owner owner = OwnerOf(kernel);
  const auto* recipe = std::ranges::find(kRecipes, edit.kind, &Recipe::kind);
  const auto* next = recipe + 1;
  if ((edit.line != 0 || edit.amount) && next != kRecipes.end() && next->is_specific) {
    recipe = next;
  }
  const char* text = owner == Owner::kTriton  ? recipe->triton
                     : owner == Owner::kNumba ? recipe->numba
                                              : recipe->cuda;
  return (owner == Owner::kLibrary ? "if you compile " + LibraryOf(kernel) + "'s kernels, " : "") +
         absl::StrReplaceAll(text, {{"#", absl::StrCat(edit.amount.value_or(0))}});
}

std::string HowToGet(const KernelEdits& edits, const Kernel& kernel) {
  std::vector<std::string> steps;
  for (const KernelEdit& edit : edits) {
    std::string step = HowToGet(edit, kernel);
    if (std::ranges::count(steps, step) == 0) steps.push_back(std::move(step));
  }
  return absl::StrJoin(steps, "; ");
}

bool CanGet(const KernelEdits& edits, const Kernel& kernel) {
  return std::ranges::none_of(
      edits, [&](const KernelEdit& edit) { return HowToGet(edit, kernel) == kNoSetting; });
}

bool IsPartOfFastMath(const KernelEdits& edits, const Kernel& kernel) {
  return OwnerOf(kernel) == Owner::kUser &&
         (edits.contains({Kind::kDivision}) || edits.contains({Kind::kRoot}));
}

std::string FormatError(const std::optional<double>& error) {
  if (!error) return "?";
  return *error == 0 ? "0" : absl::StrFormat("%.1e", *error);
}

std::string AlarmOf(const Experiment& experiment) {
  if (!experiment.outputs) return "";
  const OutputDifference& outputs = *experiment.outputs;
  std::vector<std::string> clauses;
  const auto add = [&](double count, const char* what) {
    if (count > 0)
      clauses.push_back(OutputsOf(count) + (count == 1 ? " becomes " : " become ") + what);
  };
  add(outputs.new_nonfinite, "NaN OR INFINITE");
  add(outputs.new_zeros, "ZERO");
  if (experiment.has_large_error) {
    const double error = outputs.max_error_of_peak.value();
    clauses.push_back(absl::StrCat("outputs MOVE BY ",
                                   error > 1 ? "MORE THAN" : "UP TO " + FormatShare(error) + " of",
                                   " the largest one"));
  }
  return absl::StrJoin(clauses, ", and ");
}

std::string WordOutputs(const OutputDifference& outputs) {
  if (outputs.values == 0) return "it stored no output to compare";
  if (outputs.changed == 0) return "none of " + OutputsOf(outputs.values) + " changes";
  std::string text =
      absl::StrCat(FormatCount(outputs.changed), " of ", OutputsOf(outputs.values), " change");
  if (outputs.max_relative_error > 0) {
    absl::StrAppend(&text, ", by at most ", FormatError(outputs.max_relative_error),
                    " of their value");
    if (outputs.max_error_of_peak)
      absl::StrAppend(&text, " and ", FormatError(outputs.max_error_of_peak),
                      " of the largest output");
  }
  if (outputs.changed_integers > 0) {
    absl::StrAppend(&text, " (", FormatCount(outputs.changed_integers), " not floating-point)");
  }
  return text;
}

void TellTest(const CauseTest& test, const KernelProfile& profile,
              std::vector<std::string>& evidence, std::string& advice) {
  const Experiment& experiment = test.experiment;
  const std::string edits = Describe(experiment.edits);
  const std::optional<OutputDifference>& outputs = experiment.outputs;
  const bool alarming = experiment.HarmsOutputs();
  // The first line of evidence is always shown, and a long fix is cut at its end.
  evidence.insert(evidence.begin(),
                  absl::StrFormat("replayed with %s, a launch takes %s in place of %s%s%s", edits,
                                  FormatTime(experiment.edited_ns), FormatTime(experiment.base_ns),
                                  alarming ? ", but " + AlarmOf(experiment) : "",
                                  std::isinf(test.most_ns) ? "; that may undo only a part" : ""));
  if (test.most_ns > test.least_ns && IsPartOfFastMath(experiment.edits, profile.kernel())) {
    evidence.emplace(evidence.begin() + 1, absl::StripSuffix(kRestOfFastMath, "."));
  }
  if (advice.empty() || !outputs) return;
  absl::StrAppend(&advice, ". With ", edits, ", ",
                  alarming ? AlarmOf(experiment) : WordOutputs(*outputs));
  const std::optional<OutputDifference> own = ExperimentsOn(profile.run).own_outputs;
  if (own && own->changed > 0) advice += "; between two runs with no edit, " + WordOutputs(*own);
}

}  // namespace fpprobe::analyzer
