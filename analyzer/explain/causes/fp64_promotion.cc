// fp64-promotion: double arithmetic in float code. Intent doesn't show, so advice is conditional.

#include <absl/strings/str_format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "analyzer/explain/cost_model.h"
#include "analyzer/explain/evidence.h"
#include "analyzer/explain/figures.h"

namespace fpprobe::analyzer {
namespace {

constexpr std::array kPromotionPurpose = {Purpose::kPromotion};

std::string RateClause(const KernelProfile& profile) {
  const uint32_t ratio = profile.run.gpu.fp32_to_fp64_ratio;
  return ratio > 0 ? absl::StrFormat("; this GPU runs FP64 at 1/%d of FP32's rate", ratio) : "";
}

void DescribePromotion(const KernelProfile& profile, Account& account) {
  account.title = "double arithmetic on float data";
  account.evidence.push_back("floats are converted to double, and no result is stored as one" +
                             RateClause(profile));
  if (profile.code->declares_doubles) {
    account.evidence.emplace_back("a variable is declared as a double, so this may be on purpose");
    account.advice =
        "unless the precision is wanted, declare it a float; a long sum then needs Kahan's or "
        "pairwise summation to stay accurate";
    return;
  }
  account.advice =
      "unless the precision is wanted, write literals with an f (3.14f) and keep variables and "
      "calls in float; fast math doesn't change FP64";
}

// Of its floating-point work, in tensor cores too.
double DoubleShare(const Workload& work) {
  double all = work.tallies.arithmetic;
  double doubles = work.tallies.fp64_arithmetic;
  for (const auto& [type, multiplications] : work.tallies.matrix_multiplications) {
    all += 2 * multiplications;
    if (type == sass::MatrixType::kFp64) doubles += 2 * multiplications;
  }
  return all > 0 ? doubles / all : 0;
}

// A copy or a fill has no arithmetic, but a template's name says what it moves.
bool NamesDoubleInPlaceOfFloat(const KernelChange& change) {
  static const RE2 kDouble(R"(\bdouble[234]?\b)");
  static const RE2 kFloat(R"(\bfloat[234]?\b)");
  const auto names = [](const Build& build, const RE2& type) {
    return RE2::PartialMatch(build.profile->kernel().name.full, type);
  };
  return names(change.slow, kDouble) && !names(change.slow, kFloat) && names(change.fast, kFloat) &&
         !names(change.fast, kDouble);
}

// The slow build's data are doubles, where the fast one's are not.
std::optional<Claim> ClaimDoubleData(const KernelChange& change) {
  constexpr double kLittle = 0.25;
  constexpr std::array kDoublePurpose = {Purpose::kDoubleData};
  const Workload& fast = *change.fast.work;
  const Workload& slow = *change.slow.work;
  if (DoubleShare(fast) > kLittle ||
      fast[Purpose::kDoubleData].cycles > kLittle * fast.total.cycles) {
    return std::nullopt;
  }
  const bool all_double = DoubleShare(slow) > 1 - kLittle;
  std::optional<Claim> claim;
  if (all_double || NamesDoubleInPlaceOfFloat(change)) {
    claim = {.account = {.source = HeaviestLines(slow[Purpose::kDoubleData].line_cycles)},
             .kind = Claim::Kind::kRoot,
             .confidence = all_double ? Confidence::kHigh : Confidence::kMedium};
  } else if (DoubleShare(fast) < kLittle * DoubleShare(slow)) {
    claim = Price(change, Surplus(change, Purpose::kDoubleData));
  }
  if (!claim) return std::nullopt;
  Account& account = claim->account;
  account.title = "double data and arithmetic";
  account.evidence = {absl::StrFormat("%s works on doubles, which are twice the bytes to move%s",
                                      change.slow.side, RateClause(*change.slow.profile)),
                      all_double ? "FP64's share of the floating-point work: " +
                                       change.FromTo([](const Build& build) {
                                         return FormatShare(DoubleShare(*build.work));
                                       })
                                 : InstructionGrowth(change, kDoublePurpose, "FP64")};
  account.advice =
      "if 7 significant digits will do in place of 16, keep the data in float (float32)";
  return claim;
}

std::optional<Claim> ClaimFp64Promotion(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  const Workload& slow = *change.slow.work;
  const Spending surplus = Surplus(change, Purpose::kPromotion);
  if (surplus.cycles <= slow[Purpose::kDoubleData].cycles) {
    if (std::optional<Claim> claim = ClaimDoubleData(change)) return claim;
  }
  std::optional<Claim> claim = Price(change, surplus);
  if (!claim) return std::nullopt;
  claim->account.evidence = {InstructionGrowth(change, kPromotionPurpose, "FP64 or conversions")};
  DescribePromotion(*change.slow.profile, claim->account);
  return claim;
}

// What the same code would lose on a GPU with few FP64 units, and otherwise like this one.
std::string OnSlowFp64(const KernelProfile& profile) {
  constexpr double kSlowestRatio = 64;
  const Build build = BuildOf(profile);
  const Demand& promoted = (*build.work)[Purpose::kPromotion].demand;
  const Demand in_float = build.work->total.demand.Plus(promoted, -1);
  // There the FP64 unit does the conversions too, at the same rate.
  const Gpu& gpu = profile.run.gpu;
  const double operations = promoted[Resource::kFp64] / (Fp32Cycles(gpu) * Fp64Slowness(gpu)) +
                            promoted[Resource::kIssue];
  Demand there = build.work->total.demand;
  there[Resource::kFp64] += kSlowestRatio * operations - promoted[Resource::kFp64];
  const LaunchModel model = ModelOf(build);
  const double float_ns = std::max(model.Ns(in_float), build.launch_ns - model.LastNs(promoted));
  return absl::StrFormat(
      "estimate for a GPU with FP64 at 1/64, such as a GeForce: %.1f× as long as in float",
      std::max(1.0, model.Ns(there) / float_ns));
}

std::optional<Observation> InspectFp64Promotion(const KernelProfile& profile) {
  std::optional<Observation> seen = Observe(profile, kPromotionPurpose, "are FP64 or conversions");
  if (!seen) return std::nullopt;
  DescribePromotion(profile, seen->account);
  constexpr uint32_t kSlowRatio = 32;
  if (profile.run.gpu.fp32_to_fp64_ratio < kSlowRatio) {
    seen->account.evidence.push_back(OnSlowFp64(profile));
  }
  return seen;
}

std::optional<std::string> RuleOutFp64(const KernelChange& change) {
  if (change.slow.work == nullptr) return std::nullopt;
  if (change.slow.profile->code->mix().all[sass::InstructionClass::kFp64] == 0)
    return "FP64 (none)";
  if ((*change.slow.work)[Purpose::kPromotion].cycles == 0) return std::nullopt;
  return Surplus(change, Purpose::kPromotion).cycles > 0 ? "FP64 (too little to matter)"
                                                         : "FP64 (as much in both)";
}

}  // namespace

extern const Cause kFp64Promotion = {"fp64-promotion", ClaimFp64Promotion, InspectFp64Promotion,
                                     RuleOutFp64};

}  // namespace fpprobe::analyzer
