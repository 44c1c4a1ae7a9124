#include "analyzer/report/html/kernel_view.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/match/aligned_lines.h"
#include "analyzer/report/digest.h"
#include "analyzer/report/html/figure.h"
#include "analyzer/report/html/time_view.h"
#include "analyzer/report/kernel_digest.h"
#include "analyzer/report/limits.h"
#include "analyzer/report/waits.h"
#include "analyzer/report/wording/kernels.h"
#include "analyzer/report/wording/places.h"
#include "sass/isa/hardware.h"

namespace fpprobe::analyzer {
namespace {

// Steps of [most registers, occupancy], for the shape that took most time.
Json OccupancySteps(const KernelProfile& profile) {
  Json steps = Json::array();
  if (!profile.residency) return steps;
  sass::BlockDemand demand = DemandOf(profile.kernel(), *profile.main_shape);
  const uint32_t most = sass::MostRegistersFor(demand.threads);
  for (uint32_t registers = sass::kRegisterUnit; registers < most + sass::kRegisterUnit;
       registers += sass::kRegisterUnit) {
    demand.registers_per_thread = std::min(registers, most);
    const auto occupancy = sass::ComputeOccupancy(profile.run.gpu.limits, demand);
    if (!occupancy || occupancy->blocks == 0) break;
    if (!steps.empty() && steps.back()[1] == occupancy->fraction) steps.erase(steps.size() - 1);
    steps.push_back({demand.registers_per_thread, occupancy->fraction});
  }
  return steps;
}

std::string DescribeSpread(const KernelRun& run) {
  if (!run.times.median_ns || run.ranked_ns.empty()) return "No launch was timed.";
  const std::string median = FormatTime(*run.times.median_ns);
  if (run.times.timed_launches == 1) return median + " in its one timed launch";
  const double least = run.ranked_ns.front();
  const double most = run.ranked_ns.back();
  // Three digits of each end would hide a narrow spread.
  constexpr double kNarrow = 0.05;
  const std::string spread = most - least < kNarrow * most
                                 ? "within " + FormatTime(most - least) + " of each other"
                                 : "from " + FormatTime(least) + " to " + FormatTime(most);
  const std::string launches = FormatCount(run.times.timed_launches) + " timed launches";
  if (run.shapes.size() == 1) return absl::StrCat("median ", median, "; ", launches, ", ", spread);
  return absl::StrCat(launches, " of ", run.shapes.size(), " shapes, ", spread);
}

Json StretchView(const StretchValues& stretch) {
  return {
      {"launch", stretch.first_launch},
      {"count", Number(stretch.inputs + stretch.results)},
      {"text",
       absl::StrCat(stretch.launches > 1 ? FormatCount(stretch.launches) + " launches from " : "",
                    "launch ", stretch.first_launch, ": ", FormatCount(stretch.inputs), " inputs, ",
                    FormatCount(stretch.results), " results")}};
}

// Each class, and then their sum. Null if the kernel has no mix on that basis.
Json MixView(const KernelProfile& profile, Basis basis) {
  const KernelMix* mix = profile.code ? profile.code->MixOn(basis) : nullptr;
  if (mix == nullptr) return nullptr;
  Json counts = ArrayOf(kMixColumns, [&](const MixColumn& column) {
    return FigureView(std::round(mix->all[column.instruction_class]), FormatCount);
  });
  counts.push_back(FigureView(std::round(mix->all.total), FormatCount));
  return counts;
}

Json BytesView(std::optional<uint32_t> bytes) {
  return bytes ? Json(FormatCount(*bytes) + " bytes") : Json();
}

Json KernelSideView(const KernelEntry& entry, size_t side, const KernelSum& sum) {
  if (!entry.sides[side]) return nullptr;
  const KernelProfile& profile = *entry.sides[side];
  const Kernel& kernel = profile.kernel();
  const std::optional<CodeProfile>& code = profile.code;
  const std::optional<Residency>& residency = profile.residency;
  const std::optional<Shape>& shape = profile.main_shape;
  const std::optional<Throughput> throughput = ThroughputOf(profile);
  const LaunchTimes* of_shape = TimesOfOneShape(entry, side);
  return {
      {"name", kernel.name.full},
      {"launches", FigureView(profile.run.times.launches, FormatCount)},
      {"probedLaunches", FormatCount(profile.probed_launches())},
      {"total", FigureView(sum.ns[side], FormatTime)},
      {"median", of_shape != nullptr ? FigureView(of_shape->median_ns, FormatTime) : Json()},
      {"rankedNs", ArrayOf(profile.run.ranked_ns, [](double ns) { return Nanoseconds(ns); })},
      {"spread", DescribeSpread(profile.run)},
      {"shape", shape ? Json(FormatShape(*shape)) : Json()},
      {"shapes", profile.run.shapes.size()},
      {"sharedBytes", shape ? BytesView(shape->shared_bytes) : Json()},
      {"localBytes", BytesView(kernel.local_bytes)},
      {"registers", FigureView(kernel.registers, FormatCount)},
      {"occupancy", residency ? FigureView(residency->occupancy.fraction, FormatShare) : Json()},
      {"limiter", residency ? Json(NameOf(residency->occupancy.limiter)) : Json()},
      {"fill", TextOrNull(DescribeFill(profile))},
      {"steps", OccupancySteps(profile)},
      {"bound", TextOrNull(throughput ? DescribeBound(*throughput) : "")},
      {"mix", MixView(profile, entry.SharedBasis())},
      {"math", code ? Json(ListMath(*code)) : Json()},
      {"options", TextOrNull(kernel.compiler_options)},
      {"denormalMode", NameOf(code ? code->denormal_mode : DenormalMode::kUnknown)},
      {"subnormals", SubnormalSummary(profile)},
      {"overRun", code && code->values ? ArrayOf(code->values->over_run, StretchView) : Json()},
      {"notProbed", profile.run.not_probed},
      {"notChecked", profile.run.values_not_checked}};
}

// A row for each limit that some side is known to use, or may.
Json LimitViews(const Analysis& analysis, const KernelEntry& kernel) {
  std::vector<std::optional<Throughput>> sides(analysis.SideCount());
  for (size_t side = 0; side < sides.size(); ++side) {
    if (kernel.sides[side]) sides[side] = ThroughputOf(*kernel.sides[side]);
  }
  using Known = const std::optional<Throughput>&;
  Json rows = Json::array();
  for (size_t i = 0; i < kLimitCount; ++i) {
    const auto limit = static_cast<Limit>(i);
    if (std::ranges::none_of(sides, [&](Known side) { return side && IsUsed(*side, limit); })) {
      continue;
    }
    const auto share = [&](Known side) {
      return side ? FigureView((*side)[limit].Share(), FormatShare) : Json();
    };
    const auto rate = [&](Known side) { return TextOrNull(side ? FormatRate(*side, limit) : ""); };
    rows.push_back({{"label", NameOf(limit)},
                    {"shares", ArrayOf(sides, share)},
                    {"rates", ArrayOf(sides, rate)}});
  }
  return rows;
}

struct AccountsOfKernel {
  Json causes = Json::array();
  Json findings = Json::array();
  std::set<CauseId> cause_ids;
  // The lines that they name on each side, with the indices of the causes among them.
  Sides<std::map<SourceLine, std::set<size_t>>> lines;
};

// The lines that are named, and the heaviest of the rest (all, in a drill-down), in order.
Json LineViews(const Analysis& analysis, const KernelEntry& kernel, const AccountsOfKernel& own) {
  constexpr size_t kHeaviestShown = 6;
  const std::vector<AlignedLine> lines = AlignLines(kernel.profiles(), kernel.SharedBasis());
  const auto weight = [&](size_t i) {
    return std::max(lines[i].mix[0].total, lines[i].mix[1].total);
  };
  std::vector<size_t> ranked(lines.size());
  std::iota(ranked.begin(), ranked.end(), 0);
  std::ranges::stable_sort(ranked, std::greater(), weight);
  if (!analysis.drill_down && ranked.size() > kHeaviestShown) ranked.resize(kHeaviestShown);
  const std::set<size_t> heavy(ranked.begin(), ranked.end());
  Json views = Json::array();
  for (size_t i = 0; i < lines.size(); ++i) {
    const AlignedLine& line = lines[i];
    bool is_shown = weight(i) > 0 && heavy.contains(i);
    std::set<size_t> causes;
    Json counts = Json::array();
    for (size_t side = 0; side < analysis.SideCount(); ++side) {
      const bool has_lines = kernel.sides[side] && kernel.sides[side]->HasSourceLines();
      counts.push_back(
          FigureView(KnownIf(has_lines, std::round(line.mix[side].total)), FormatCount));
      const auto named = own.lines[side].find(line.lines[side].value_or(SourceLine()));
      if (named == own.lines[side].end()) continue;
      is_shown = true;
      causes.insert(named->second.begin(), named->second.end());
    }
    if (is_shown)
      views.push_back(
          {{"label", FormatAlignedLine(line, kernel)}, {"counts", counts}, {"causes", causes}});
  }
  return views;
}

// What is a kernel's cause is not told again as its finding.
std::vector<AccountsOfKernel> AccountsByKernel(const Analysis& analysis) {
  std::vector<AccountsOfKernel> accounts(analysis.kernels.size());
  for (const Attribution& cause : analysis.explanation.causes) {
    if (!cause.kernel) continue;
    AccountsOfKernel& own = accounts[*cause.kernel];
    for (const SourceLine& line : cause.diagnosis.source) {
      own.lines[cause.delta_ns > 0 ? 1 : 0][line.WithoutFolders()].insert(own.causes.size());
    }
    own.causes.push_back(CauseView(
        analysis, cause, AccountOf(analysis, cause).title + DoubtAbout(cause), cause.delta_ns));
    own.cause_ids.insert(cause.id);
  }
  for (const Finding& finding : analysis.findings) {
    if (!finding.kernel) continue;
    AccountsOfKernel& own = accounts[*finding.kernel];
    if (own.cause_ids.contains(finding.id)) continue;
    own.findings.push_back(FindingView(analysis, finding, AccountOf(analysis, finding).title));
    for (const SourceLine& line : finding.diagnosis.source) {
      own.lines[finding.side == std::string_view("a") ? 0 : 1].try_emplace(line.WithoutFolders());
    }
  }
  return accounts;
}

Json AccountView(CauseId id, const std::string& title, const Account& account) {
  const auto line_view = [](const SourceLine& line) -> Json {
    return {{"label", FormatLine(line)}, {"file", line.file}};
  };
  return {{"id", NameOf(id)},
          {"title", title},
          {"evidence", account.evidence},
          {"source", ArrayOf(account.source, line_view)},
          {"advice", account.advice}};
}

}  // namespace

Json CauseView(const Analysis& analysis, const Attribution& cause, const std::string& title,
               double ns) {
  return Merged(
      AccountView(cause.id, title, AccountOf(analysis, cause)),
      {{"change", FigureView(ns, FormatTimeChange)},
       {"share", analysis.delta_ns != 0 ? Json(FormatShare(ns / analysis.delta_ns)) : Json()}});
}

Json FindingView(const Analysis& analysis, const Finding& finding, const std::string& title) {
  return Merged(AccountView(finding.id, title, AccountOf(analysis, finding)),
                {{"side", finding.side}});
}

Json KernelViews(const Analysis& analysis) {
  std::vector<AccountsOfKernel> accounts = AccountsByKernel(analysis);
  Json views = Json::array();
  for (const KernelEntry& kernel : analysis.kernels) {
    AccountsOfKernel& own = accounts[views.size()];
    const KernelSum sum = SumOfKernels(analysis, std::array{&kernel});
    const Sides<LineTimes> times = {LineTimes(kernel.profiles()[0]),
                                    LineTimes(kernel.profiles()[1])};
    Json lines = LineViews(analysis, kernel, own);
    Json sides = Json::array();
    for (size_t side = 0; side < analysis.SideCount(); ++side) {
      sides.push_back(KernelSideView(kernel, side, sum));
    }
    views.push_back(
        {{"name", kernel.any().short_name},
         {"process", kernel.process},
         {"change", FigureView(kernel.delta_ns, FormatTimeChange)},
         {"changed", kernel.significant},
         {"identical", OrNull(kernel.IdenticalCode())},
         {"basis", kernel.SharedBasis() == Basis::kExecuted && kernel.any().HasPtxCounts()
                       ? "ptx"
                       : NameOf(kernel.SharedBasis())},
         {"lines", std::move(lines)},
         {"limits", LimitViews(analysis, kernel)},
         {"waits", WaitViews(analysis, times)},
         {"lineTimes", LineTimeViews(analysis, kernel, times)},
         {"causes", std::move(own.causes)},
         {"findings", std::move(own.findings)},
         {"sides", std::move(sides)}});
  }
  return views;
}

}  // namespace fpprobe::analyzer
