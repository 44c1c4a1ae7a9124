#include "analyzer/report/text_kernels.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "analyzer/report/text_drill_down.h"
#include "analyzer/report/waits.h"
#include "analyzer/report/wording/callers.h"
#include "analyzer/report/wording/kernels.h"
#include "analyzer/report/wording/places.h"

namespace fpprobe::analyzer {
namespace {

using sass::InstructionClass;

constexpr size_t kMostKernelsInDetail = 4;
constexpr size_t kMostLinesInDetail = 3;

// What one launch is like. These follow the totals in a kernel's row.
struct LaunchColumn {
  const char* title;
  std::string (*describe)(const KernelEntry& kernel, size_t side);
};

constexpr std::array<LaunchColumn, 3> kLaunchColumns = {{
    {"median",
     [](const KernelEntry& kernel, size_t side) -> std::string {
       const LaunchTimes* times = TimesOfOneShape(kernel, side);
       if (times == nullptr || !times->median_ns) return "?";
       return FormatTime(*times->median_ns) +
              (kernel.sides[side]->run.shapes.size() > 1 ? "*" : "");
     }},
    {"registers",
     [](const KernelEntry& kernel, size_t side) -> std::string {
       const std::optional<uint32_t>& registers = kernel.sides[side]->kernel().registers;
       return registers ? FormatCount(*registers) : "?";
     }},
    {"occupancy",
     [](const KernelEntry& kernel, size_t side) -> std::string {
       const std::optional<Residency>& residency = kernel.sides[side]->residency;
       return residency ? FormatShare(residency->occupancy.fraction) : "?";
     }},
}};

// One figure if both sides agree, or else "x → y".
std::string LaunchCell(const Analysis& analysis, const KernelEntry& kernel,
                       const LaunchColumn& column) {
  const auto of = [&](size_t side) {
    return kernel.sides[side] ? column.describe(kernel, side) : std::string("-");
  };
  return !analysis.comparing || of(0) == of(1) ? of(0) : of(0) + " → " + of(1);
}

void WriteKernelTable(const Analysis& analysis, const KernelTotals& totals, const Detail& detail,
                      Page& page) {
  std::vector<Page::Row> rows = totals.Table(detail.kernels);
  bool has_other_shapes = false;
  for (const LaunchColumn& column : kLaunchColumns) {
    std::vector<Page::Row> wider = rows;
    wider[0].emplace_back(column.title);
    bool is_starred = false;
    for (size_t i = 0; i < totals.RowsFor(detail.kernels); ++i) {
      wider[i + 1].push_back(LaunchCell(analysis, *totals.ranked()[i], column));
      is_starred |= wider[i + 1].back().find('*') != std::string::npos;
    }
    // Names would need lines of their own.
    if (detail.verbose == 0 && Page::WidthOf(wider) > Terminal().columns) break;
    rows = std::move(wider);
    has_other_shapes |= is_starred;
  }
  page.Gap();
  page.Table(rows);
  std::string key = totals.Key(detail.kernels);
  if (has_other_shapes) {
    absl::StrAppend(&key, key.empty() ? "" : " ", "* Of one of the kernel's launch shapes.");
  }
  if (!key.empty()) page.Paragraph("  ", key);
}

std::string FloatShares(const Mix& mix) {
  return absl::StrFormat("%s FP32, %s FP64", FormatShare(mix[InstructionClass::kFp32] / mix.total),
                         FormatShare(mix[InstructionClass::kFp64] / mix.total));
}

std::string DescribeLaunch(const KernelProfile& profile) {
  const Shape& shape = *profile.main_shape;
  std::string text = FormatShape(shape);
  if (profile.run.shapes.size() > 1) {
    absl::StrAppend(&text, " (1 of ", profile.run.shapes.size(), " shapes)");
  }
  absl::StrAppend(&text, ", ", FormatCount(shape.shared_bytes), " bytes shared");
  if (const auto local = profile.kernel().local_bytes) {
    absl::StrAppend(&text, ", ", FormatCount(*local), " local");
  }
  if (!profile.residency) return text;
  absl::StrAppend(&text, "; occupancy limited by ", NameOf(profile.residency->occupancy.limiter));
  if (const auto& step = profile.residency->next_step) {
    std::vector<std::string> needs;
    if (step->registers_per_thread < profile.kernel().registers) {
      needs.push_back(absl::StrCat(step->registers_per_thread, " registers"));
    }
    if (step->shared_bytes < shape.shared_bytes)
      needs.push_back(FormatCount(step->shared_bytes) + " bytes");
    absl::StrAppend(&text, " (", FormatShare(step->occupancy.fraction), " at ",
                    absl::StrJoin(needs, " and "), ")");
  }
  return text;
}

std::string DescribeMix(const CodeProfile& code) {
  constexpr double kLeastShown = 0.05;
  constexpr std::array kCounted = {"in the code (static)", "sampled", "executed a launch"};
  const Mix& mix = code.mix().all;
  std::string text =
      absl::StrFormat("%s %s %s: %s", FormatCount(mix.total),
                      code.work().scaled ? "PTX operations" : "instructions",
                      kCounted[static_cast<size_t>(code.work().basis)], FloatShares(mix));
  for (const MixColumn& column : kMixColumns) {
    const InstructionClass of = column.instruction_class;
    if (of != InstructionClass::kFp32 && of != InstructionClass::kFp64 &&
        mix[of] >= kLeastShown * mix.total) {
      absl::StrAppend(&text, ", ", FormatShare(mix[of] / mix.total), " ", column.title);
    }
  }
  return text;
}

std::string DescribeLines(const KernelMix& mix) {
  LineWeights weights;
  for (const auto& [line, of_line] : mix.by_line) weights[line] = of_line.total;
  std::vector<std::string> items;
  for (const SourceLine& line : HeaviestLines(weights)) {
    if (items.size() == kMostLinesInDetail) break;
    items.push_back(absl::StrFormat("%s %s (%s)", FormatLine(line),
                                    FormatShare(weights[line] / mix.all.total),
                                    FloatShares(mix.by_line.at(line))));
  }
  return absl::StrJoin(items, ", ");
}

std::string DescribeDenormals(const KernelProfile& profile) {
  std::string text = absl::StrCat("Denormal mode: ", NameOf(profile.code->denormal_mode), ".");
  if (!profile.code->values) return text;
  absl::StrAppend(&text, " ", SubnormalSummary(profile));
  LineWeights weights;
  for (const auto& [line, counts] : profile.code->values->by_line) {
    weights[line] = counts.inputs + counts.results + counts.flushed_results;
  }
  const std::vector<SourceLine> lines = HeaviestLines(weights);
  if (!lines.empty()) absl::StrAppend(&text, " At ", FormatLines(lines), ".");
  return text;
}

std::string DescribePatterns(const Workload& work) {
  std::vector<std::string> items;
  const auto add = [&](const Accesses& accesses, const char* what) {
    if (!accesses.Measured()) return;
    items.push_back(absl::StrFormat("%.1f %s (%.1f would do)", accesses.PerRequest(), what,
                                    accesses.least_transactions / accesses.requests));
  };
  add(work.GlobalAccesses(), "sectors a global request");
  add(work[AccessKind::kShared], "wavefronts a shared request");
  return absl::StrJoin(items, ", ");
}

std::string DescribeStalls(const Samples& samples) {
  constexpr double kLeastShown = 0.15;
  double all = 0;
  std::vector<std::pair<double, std::string>> ranked;
  for (const auto& [reason, count] : samples.by_reason) {
    all += count;
    if (!reason.ends_with("selected")) ranked.emplace_back(count, reason);
  }
  std::ranges::sort(ranked, std::greater());
  std::vector<std::string> items;
  for (const auto& [count, reason] : ranked) {
    if (count > kLeastShown * all)
      items.push_back(FormatShare(count / all) + " for " + DescribeStall(reason));
  }
  if (items.empty()) return "";
  return absl::StrFormat("of %s sampled warps, waiting: %s", FormatCount(all),
                         absl::StrJoin(items, ", "));
}

std::vector<std::string> Details(const KernelProfile& profile, bool comparing) {
  std::vector<std::string> lines;
  if (profile.main_shape) lines.push_back(DescribeLaunch(profile));
  if (!profile.code || profile.code->mix().all.total == 0) return lines;
  const CodeProfile& code = *profile.code;
  lines.push_back(DescribeMix(code));
  if (code.work().basis != Basis::kStatic) lines.push_back(DescribeLines(code.mix()));
  lines.push_back(DescribePatterns(code.work()));
  // With one side, the report has told these before.
  if (comparing && code.warp_time) lines.push_back("warps' time: " + DescribeWarpTime(profile));
  if (comparing && profile.fill) lines.push_back("occupancy: " + DescribeFill(profile));
  if (profile.run.samples) lines.push_back(DescribeStalls(*profile.run.samples));
  lines.push_back(ListMath(code));
  lines.push_back(DescribeDenormals(profile));
  std::erase(lines, "");
  return lines;
}

void WriteDetails(const Analysis& analysis, const KernelEntry& kernel, Page& page) {
  page.Gap();
  std::string title = kernel.any().short_name;
  if (const auto& a = kernel.sides[0]; a && a->short_name != title) {
    title = absl::StrCat(a->short_name, " → ", title);
  }
  page.Paragraph("  ", title + (kernel.IdenticalCode() == true ? ": identical machine code" : ""),
                 {.text = Tone::kStrong});
  Sides<std::vector<std::string>> details;
  for (size_t side = 0; side < details.size(); ++side) {
    if (kernel.sides[side]) details[side] = Details(*kernel.sides[side], analysis.comparing);
  }
  const auto in = [&](size_t side, const std::string& line) {
    return std::ranges::count(details[side], line) > 0;
  };
  for (const std::string& line : details[0]) {
    if (!analysis.comparing || in(1, line)) {
      page.Paragraph(analysis.comparing ? "    both  " : "    ", line);
    }
  }
  for (size_t side = 0; analysis.comparing && side < details.size(); ++side) {
    for (const std::string& line : details[side]) {
      if (!in(1 - side, line)) page.Paragraph(absl::StrFormat("    %-6s", kSideNames[side]), line);
    }
  }
}

void WriteCallersOf(const Analysis& analysis, const KernelEntry& kernel, Page& page) {
  constexpr size_t kMostInBrief = 2;
  std::vector<std::string> lines;
  for (const CallerRow& row : CallersOfKernel(analysis, kernel)) {
    const Page::Row cells = TotalsRow(analysis, "", row.Sum(analysis));
    lines.push_back(absl::StrCat(FormatCaller(row.caller), InRange(*row.caller.path), ": ",
                                 cells[1], cells[1] == "1" ? " launch, " : " launches, ", cells[2],
                                 analysis.comparing ? " → " + cells[3] : ""));
  }
  page.Some("    from  ", lines, analysis.drill_down ? kMostKernelRows : kMostInBrief);
}

}  // namespace

void WriteKernels(const Analysis& analysis, const KernelTotals& totals, const CallerTotals& callers,
                  const Detail& detail, Page& page) {
  const std::vector<const KernelEntry*>& kernels = totals.ranked();
  if (kernels.empty() || detail.kernels == 0) return;
  const auto write_callers = [&](size_t most) {
    if (most == 0 || !callers.is_worth_telling()) return;
    page.Gap();
    const std::vector<Page::Row> table = callers.Table(most);
    page.Table(table);
    if (const std::string key = CallerTotals::KeyTo(table); !key.empty()) page.Paragraph("  ", key);
  };
  if (callers.leads()) write_callers(detail.kernels);
  if (!callers.leads() || detail.verbose != 0) WriteKernelTable(analysis, totals, detail, page);
  if (detail.verbose != 0 && totals.RowsFor(detail.kernels) < kernels.size()) {
    page.Paragraph("  ", "--kernel picks others, and the JSON report has them all.");
  }
  // A program in C++ is known by its kernels.
  if (!callers.leads() && (analysis.framework != Framework::kNone || detail.verbose != 0)) {
    write_callers(detail.callers);
  }
  if (detail.verbose == 0) return;
  for (size_t i = 0; i < kernels.size() && i < kMostKernelsInDetail; ++i) {
    WriteDetails(analysis, *kernels[i], page);
    WriteCallersOf(analysis, *kernels[i], page);
    if (analysis.drill_down) WriteDrillDown(analysis, *kernels[i], page);
  }
}

}  // namespace fpprobe::analyzer
