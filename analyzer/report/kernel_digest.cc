#include "analyzer/report/kernel_digest.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "analyzer/report/wording/kernels.h"
#include "base/figures.h"

namespace fpprobe::analyzer {
namespace {

// "sgemm_naive → sgemm_tiled" if the sides' names differ. It leaves out parameters, and adds the
// process, where that keeps it apart from the other kernels.
std::string RowNameOf(const Analysis& analysis, const KernelEntry& kernel) {
  bool runs_elsewhere = false;
  std::vector<std::string> names;
  for (size_t side = 0; side < kernel.sides.size(); ++side) {
    const std::optional<KernelProfile>& profile = kernel.sides[side];
    if (!profile) continue;
    const KernelName& name = profile->kernel().name;
    bool is_plain = profile->short_name == name.full;
    for (const KernelEntry& other : analysis.kernels) {
      const std::optional<KernelProfile>& namesake = other.sides[side];
      if (!namesake || namesake->kernel().name.qualified != name.qualified) continue;
      runs_elsewhere |= other.process != kernel.process;
      is_plain &= namesake->short_name == profile->short_name;
    }
    names.push_back(is_plain ? name.qualified : profile->short_name);
  }
  if (names.front() == names.back()) names.resize(1);
  // A scope that both share is written once.
  const size_t scope = names.front().rfind("::", names.front().find_first_of("<("));
  if (names.size() > 1 && scope != std::string::npos &&
      names[1].starts_with(names[0].substr(0, scope + 2))) {
    names[1].erase(0, scope + 2);
  }
  return absl::StrJoin(names, " → ") + (runs_elsewhere ? " in " + kernel.process : "");
}

bool IsInsignificant(const KernelEntry* kernel) { return kernel->delta_ns && !kernel->significant; }

// The mean standard error of the kernels with sampled counts, by their time. Absent if there are
// none.
std::optional<double> SamplingError(const Analysis& analysis) {
  double weights = 0;
  double errors = 0;
  for (const KernelEntry& kernel : analysis.kernels) {
    for (const std::optional<KernelProfile>& profile : kernel.sides) {
      if (!profile || !profile->run.counts || !profile->run.counts->sampling) continue;
      const double weight = std::max(profile->run.times.total_ns, 1.0);
      weights += weight;
      errors += weight * profile->run.counts->sampling->RelativeError();
    }
  }
  return weights > 0 ? std::optional(errors / weights) : std::nullopt;
}

}  // namespace

std::vector<const KernelEntry*> RankedKernels(const Analysis& analysis) {
  std::vector<const KernelEntry*> kernels;
  kernels.reserve(analysis.kernels.size());
  for (const KernelEntry& kernel : analysis.kernels) kernels.push_back(&kernel);
  std::ranges::stable_sort(kernels, std::greater(), [](const KernelEntry* kernel) {
    return kernel->delta_ns ? std::abs(*kernel->delta_ns) : -1;
  });
  return kernels;
}

KernelSum SumOfKernels(const Analysis& analysis, std::span<const KernelEntry* const> kernels) {
  KernelSum sum;
  for (const KernelEntry* kernel : kernels) {
    for (size_t side = 0; side < analysis.SideCount(); ++side) {
      if (!kernel->sides[side]) continue;
      const LaunchTimes& times = kernel->sides[side]->run.times;
      sum.launches[side] += times.launches;
      const double ns = kernel->compared_ns ? (*kernel->compared_ns)[side] : times.total_ns;
      if (ns > 0) sum.ns[side] = sum.ns[side].value_or(0) + ns;
    }
    if (kernel->delta_ns) sum.delta_ns = sum.delta_ns.value_or(0) + *kernel->delta_ns;
  }
  return sum;
}

std::vector<std::string> TotalsHeading(const Analysis& analysis, const char* what) {
  if (!analysis.comparing) return {what, "launches", "total"};
  return {what, "launches", "a", "b", "change"};
}

std::vector<std::string> TotalsRow(const Analysis& analysis, std::string name,
                                   const KernelSum& sum) {
  std::vector<std::string> row = {std::move(name), FormatCount(sum.launches[0])};
  if (analysis.comparing && sum.launches[0] != sum.launches[1]) {
    row.back() += " → " + FormatCount(sum.launches[1]);
  }
  for (size_t side = 0; side < analysis.SideCount(); ++side) {
    row.push_back(sum.ns[side] ? FormatTime(*sum.ns[side]) : sum.launches[side] > 0 ? "?" : "-");
  }
  if (analysis.comparing) row.push_back(sum.delta_ns ? FormatTimeChange(*sum.delta_ns) : "?");
  return row;
}

std::optional<double> ProbedShare(const Analysis& analysis, size_t side) {
  double all_ns = 0;
  double probed_ns = 0;
  for (const KernelEntry& kernel : analysis.kernels) {
    const std::optional<KernelProfile>& profile = kernel.sides[side];
    if (!profile) continue;
    all_ns += profile->run.times.total_ns;
    if (profile->run.counts) probed_ns += profile->run.times.total_ns;
  }
  return all_ns > 0 ? std::optional(probed_ns / all_ns) : std::nullopt;
}

std::string ProbedRemark(const Analysis& analysis) {
  if (analysis.kernels.empty()) return "";
  const auto probed = std::ranges::count_if(analysis.kernels, [](const KernelEntry& kernel) {
    return std::ranges::any_of(kernel.sides,
                               [](const auto& side) { return side && side->run.counts; });
  });
  if (probed == 0) return "No kernel was probed, so there are no executed counts.";
  std::vector<std::string> shares;
  for (size_t side = 0; side < analysis.SideCount(); ++side) {
    const std::optional<double> share = ProbedShare(analysis, side);
    if (!share) continue;
    // A kernel that went unprobed must not be rounded away.
    constexpr double kAlmostAll = 0.99;
    shares.push_back(
        absl::StrCat(FormatShare(*share < 1 ? std::min(*share, kAlmostAll) : 1),
                     shares.empty() ? " of the kernels' time" : "",
                     analysis.comparing ? absl::StrCat(" in ", kSideNames[side]) : ""));
  }
  const std::optional<double> error = SamplingError(analysis);
  const bool of_ptx = std::ranges::any_of(analysis.kernels, [](const KernelEntry& kernel) {
    return std::ranges::any_of(kernel.sides,
                               [](const auto& side) { return side && side->HasPtxCounts(); });
  });
  return absl::StrFormat(
      "Probed: %s of %s%s%s.%s%s", FormatCount(probed),
      FormatCountOf(analysis.kernels.size(), "kernel", "kernels"), shares.empty() ? "" : ", with ",
      absl::StrJoin(shares, " and "),
      error ? " Counts are sampled, ±" + FormatRelativeError(*error) + "." : "",
      of_ptx
          ? " Counts are of PTX operations; those of machine instructions are estimated from them."
          : "");
}

const LaunchTimes* TimesOfOneShape(const KernelEntry& kernel, size_t side) {
  const std::optional<KernelProfile>& profile = kernel.sides[side];
  if (!profile || !profile->main_shape) return nullptr;
  const auto& shapes = profile->run.shapes;
  const auto shape = shapes.find(kernel.times ? kernel.times->shapes[side] : *profile->main_shape);
  return shape == shapes.end() ? nullptr : &shape->second;
}

KernelTotals::KernelTotals(const Analysis& analysis)
    : analysis_(analysis), ranked_(RankedKernels(analysis)) {
  for (size_t i = 0; i < RowsFor(kMostKernelRows); ++i) {
    names_.push_back(RowNameOf(analysis, *ranked_[i]));
  }
}

// One more kernel takes no more room than a row that says there is one.
size_t KernelTotals::RowsFor(size_t most) const {
  most = std::min(most, kMostKernelRows);
  return ranked_.size() <= most + 1 ? ranked_.size() : most;
}

std::vector<std::vector<std::string>> KernelTotals::Table(size_t most) const {
  std::vector<std::vector<std::string>> rows = {TotalsHeading(analysis_, "Kernel")};
  const auto add = [&](std::string name, std::span<const KernelEntry* const> kernels) {
    rows.push_back(TotalsRow(analysis_, std::move(name), SumOfKernels(analysis_, kernels)));
  };
  const std::span all(ranked_);
  const size_t own = RowsFor(most);
  for (size_t i = 0; i < own; ++i) {
    add(names_[i], all.subspan(i, 1));
    if (IsInsignificant(all[i])) rows.back().back() = "(" + rows.back().back() + ")";
  }
  if (own < all.size())
    add("[" + FormatCount(all.size() - own) + " other kernels]", all.subspan(own));
  if (all.size() > 1) add("all kernels", all);
  return rows;
}

std::string KernelTotals::Key(size_t most) const {
  std::vector<const char*> sentences;
  if (std::ranges::any_of(std::span(ranked_).first(RowsFor(most)), IsInsignificant)) {
    sentences.push_back(kParenthesesKey);
  }
  if (std::ranges::any_of(ranked_, &KernelEntry::overlapped)) {
    sentences.push_back("Kernels overlap, so all times are scaled to the GPU's busy time.");
  }
  return absl::StrJoin(sentences, " ");
}

}  // namespace fpprobe::analyzer
