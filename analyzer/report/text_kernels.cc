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

#include "analyzer/explain/evidence.h"
#include "analyzer/explain/figures.h"
#include "analyzer/explain/stall_evidence.h"
#include "analyzer/explain/subnormal_evidence.h"
#include "analyzer/report/text_drill_down.h"

namespace fpprobe::analyzer {
namespace {

using sass::InstructionClass;

constexpr size_t kMostKernelRows = 10;
constexpr size_t kMostKernelsInDetail = 4;
constexpr size_t kMostLinesInDetail = 3;

// One figure if both sides agree, or else "x → y".
template <typename Describe>
std::string Cell(const Analysis& analysis, const KernelEntry& kernel, Describe describe) {
  const auto of = [&](size_t side) {
    return kernel.sides[side] ? describe(*kernel.sides[side]) : std::string("-");
  };
  return !analysis.comparing || of(0) == of(1) ? of(0) : of(0) + " → " + of(1);
}

std::string ChangeOf(const KernelEntry& kernel) {
  if (!kernel.delta_ns) return "";
  return kernel.significant ? FormatTimeChange(*kernel.delta_ns) : "~";
}

Page::Row KernelRow(const Analysis& analysis, const KernelEntry& kernel, const std::string& name) {
  const auto cell = [&](auto describe) { return Cell(analysis, kernel, describe); };
  const double total_ns = kernel.LongestNs();
  return {name,
          cell([](const KernelProfile& p) { return FormatCount(p.run.times.launches); }),
          cell([](const KernelProfile& p) {
            return p.run.times.median_ns ? FormatTime(*p.run.times.median_ns) : "?";
          }),
          analysis.comparing ? ChangeOf(kernel)
          : total_ns > 0     ? FormatTime(total_ns)
                             : "?",
          cell([](const KernelProfile& p) {
            return p.kernel().registers ? FormatCount(*p.kernel().registers) : "?";
          }),
          cell([](const KernelProfile& p) {
            return p.residency ? FormatShare(p.residency->occupancy.fraction) : "?";
          })};
}

// With it, the table's launches and times add up.
Page::Row FoldedRow(const Analysis& analysis, std::span<const KernelEntry* const> kernels) {
  Sides<double> launches = {};
  double total_ns = 0;
  double change_ns = 0;
  bool any_compared = false;
  for (const KernelEntry* kernel : kernels) {
    for (size_t side = 0; side < launches.size(); ++side) {
      if (kernel->sides[side]) launches[side] += kernel->sides[side]->run.times.launches;
    }
    total_ns += kernel->LongestNs();
    if (kernel->significant) change_ns += kernel->delta_ns.value_or(0);
    any_compared |= kernel->delta_ns.has_value();
  }
  const bool one_count = !analysis.comparing || launches[0] == launches[1];
  const std::string change = change_ns != 0 ? FormatTimeChange(change_ns) : any_compared ? "~" : "";
  return {"[" + FormatCountOf(kernels.size(), "more kernel", "more kernels") + "]",
          FormatCount(launches[0]) + (one_count ? "" : " → " + FormatCount(launches[1])), "",
          analysis.comparing ? change
          : total_ns > 0     ? FormatTime(total_ns)
                             : "?"};
}

// The table leaves out parameters, and adds the process, where that keeps its rows apart.
std::string RowName(const KernelEntry& kernel, std::span<const KernelEntry* const> kernels) {
  const KernelName& name = kernel.any().kernel().name;
  bool is_overloaded = false;
  bool runs_elsewhere = false;
  for (const KernelEntry* other : kernels) {
    const KernelName& other_name = other->any().kernel().name;
    if (other == &kernel || other_name.qualified != name.qualified) continue;
    runs_elsewhere |= other->process != kernel.process;
    is_overloaded |= other->any().short_name != kernel.any().short_name;
  }
  const bool is_plain = kernel.any().short_name == name.full && !is_overloaded;
  return (is_plain ? name.qualified : kernel.any().short_name) +
         (runs_elsewhere ? " in " + kernel.process : "");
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
      absl::StrFormat("%s instructions %s: %s", FormatCount(mix.total),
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
    weights[line] = counts.inputs + counts.results;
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

std::vector<std::string> Details(const KernelProfile& profile) {
  std::vector<std::string> lines;
  if (profile.main_shape) lines.push_back(DescribeLaunch(profile));
  if (!profile.code || profile.code->mix().all.total == 0) return lines;
  const CodeProfile& code = *profile.code;
  lines.push_back(DescribeMix(code));
  if (code.work().basis != Basis::kStatic) lines.push_back(DescribeLines(code.mix()));
  lines.push_back(DescribePatterns(code.work()));
  if (profile.run.samples) lines.push_back(DescribeStalls(*profile.run.samples));
  lines.push_back(ListMath(code, [](const MathSite&) { return true; }));
  lines.push_back(DescribeDenormals(profile));
  std::erase(lines, "");
  return lines;
}

void WriteDetails(const Analysis& analysis, const KernelEntry& kernel, Page& page) {
  page.Gap();
  page.Paragraph(
      "  ",
      kernel.any().short_name + (kernel.IdenticalCode() == true ? ": identical machine code" : ""),
      {.text = Tone::kStrong});
  Sides<std::vector<std::string>> details;
  for (size_t side = 0; side < details.size(); ++side) {
    if (kernel.sides[side]) details[side] = Details(*kernel.sides[side]);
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

}  // namespace

void WriteKernels(const Analysis& analysis, Page& page) {
  if (analysis.kernels.empty()) return;
  std::vector<const KernelEntry*> kernels;
  kernels.reserve(analysis.kernels.size());
  for (const KernelEntry& kernel : analysis.kernels) kernels.push_back(&kernel);
  std::ranges::stable_sort(kernels, std::greater(), [](const KernelEntry* kernel) {
    return kernel->significant ? std::abs(kernel->delta_ns.value_or(0)) : 0;
  });
  std::vector<std::vector<std::string>> rows = {{"Kernel", "launches", "median",
                                                 analysis.comparing ? "change" : "total",
                                                 "registers", "occupancy"}};
  for (size_t i = 0; i < kernels.size() && i < kMostKernelRows; ++i) {
    rows.push_back(KernelRow(analysis, *kernels[i], RowName(*kernels[i], kernels)));
  }
  const bool is_folded = kernels.size() > kMostKernelRows;
  if (is_folded) rows.push_back(FoldedRow(analysis, std::span(kernels).subspan(kMostKernelRows)));
  page.Gap();
  page.Table(rows);
  if (is_folded) page.Paragraph("  ", "--kernel picks others, and the JSON report has them all.");
  for (size_t i = 0; i < kernels.size() && i < kMostKernelsInDetail; ++i) {
    WriteDetails(analysis, *kernels[i], page);
    if (analysis.drill_down) WriteDrillDown(analysis, *kernels[i], page);
  }
}

}  // namespace fpprobe::analyzer
