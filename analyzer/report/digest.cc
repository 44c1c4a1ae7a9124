#include "analyzer/report/digest.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <string_view>

#include "analyzer/attribute/findings.h"
#include "analyzer/match/short_names.h"
#include "analyzer/report/headline.h"
#include "analyzer/report/wording/callers.h"
#include "analyzer/report/wording/places.h"

namespace fpprobe::analyzer {
namespace {

// Findings under this part of the GPU's work are left to the JSON report.
constexpr double kLeastFindingShare = 0.01;
// So are findings outside kernels under this part of the run.
constexpr double kLeastHostFindingShare = 0.05;

template <typename Item>
std::string TitleOf(const Analysis& analysis, const std::vector<const Item*>& group,
                    bool of_a = false) {
  const Item& first = *group.front();
  const Account account = AccountOf(analysis, first);
  std::string title = account.title;
  if (account.in_module) {
    const bool is_elsewhere_too = std::ranges::any_of(group, [&](const Item* item) {
      return !item->diagnosis.callers.empty() &&
             InModule(item->diagnosis.callers) != account.in_module;
    });
    return title + *account.in_module +
           (is_elsewhere_too && !account.in_module->empty() ? " and elsewhere" : "");
  }
  if (!first.kernel) return title;
  std::set<size_t> others;
  for (const Item* item : group) others.insert(item->kernel.value_or(*first.kernel));
  others.erase(*first.kernel);
  const KernelEntry& kernel = analysis.kernels[*first.kernel];
  const KernelProfile& profile = of_a && kernel.sides[0] ? *kernel.sides[0] : kernel.any();
  return absl::StrCat(title, " in ", AndOtherKernels(profile.short_name, others.size()));
}

// Groups are in the order of their first items. An item whose key is empty is left out.
template <typename Item, typename Key>
std::vector<std::vector<const Item*>> GroupItems(const std::vector<Item>& items, Key key_of) {
  std::map<std::string, size_t> places;
  std::vector<std::vector<const Item*>> groups;
  for (const Item& item : items) {
    const std::string key = key_of(item);
    if (key.empty()) continue;
    const auto [place, is_new] = places.emplace(key, groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(&item);
  }
  return groups;
}

// The user picks the types and strides that a framework's operator is given, but not its code.
bool IsBeyondItsUser(const Finding& finding) {
  const std::vector<Caller>& callers = finding.diagnosis.callers;
  return finding.kernel && !callers.empty() && callers[0].path->in_operator &&
         !IsAboutResults(finding) && finding.id != CauseId::kTensorCores &&
         finding.id != CauseId::kMemoryPattern;
}

bool IsNotable(const Analysis& analysis, const Finding& finding) {
  if (IsBeyondItsUser(finding)) return false;
  // FP64 that is next to free here may not be on another GPU.
  if (finding.id == CauseId::kFp64Promotion || IsAboutResults(finding)) return true;
  const double work_ns = std::ranges::max(analysis.parts[Part::kGpuWork].difference.ns);
  if (!finding.kernel) return finding.share >= kLeastHostFindingShare;
  if (work_ns == 0) return finding.share >= kLeastFindingShare;
  return finding.weight_ns >= kLeastFindingShare * work_ns;
}

}  // namespace

const char* DoubtAbout(const Attribution& cause) {
  if (cause.is_tested) return " (tested)";
  if (cause.confidence == Confidence::kHigh) return "";
  return cause.confidence == Confidence::kMedium ? " (likely)" : " (a guess)";
}

std::vector<ToldCause> FoldCauses(const Analysis& analysis) {
  const auto key = [](const Attribution& cause) {
    return absl::StrCat(NameOf(cause.id), cause.delta_ns > 0 ? "+" : "-",
                        static_cast<int>(cause.diagnosis.Apart()));
  };
  std::vector<ToldCause> told;
  for (const std::vector<const Attribution*>& group :
       GroupItems(analysis.explanation.causes, key)) {
    const bool is_mixed =
        group.front()->is_tested && !std::ranges::all_of(group, &Attribution::is_tested);
    ToldCause cause{
        group.front(), AccountOf(analysis, *group.front()),
        TitleOf(analysis, group) + (is_mixed ? " (partly tested)" : DoubtAbout(*group.front()))};
    for (const Attribution* member : group) cause.delta_ns += member->delta_ns;
    told.push_back(std::move(cause));
  }
  std::ranges::stable_sort(told, std::greater(), [](const ToldCause& cause) {
    return std::pair(cause.largest->leads, std::abs(cause.delta_ns));
  });
  return told;
}

std::vector<std::string> DoubtsFirst(std::vector<std::string> warnings,
                                     const std::vector<Doubt>& doubts) {
  std::set<std::string_view> reasons;
  for (const Doubt& doubt : doubts) reasons.insert(doubt.reason);
  std::ranges::stable_partition(warnings,
                                [&](const std::string& text) { return reasons.contains(text); });
  return warnings;
}

std::string FindingLead(const Analysis& analysis, const Finding& finding) {
  if (!analysis.comparing) return "Worth a look";
  return finding.side == std::string_view("both") ? "In both builds"
                                                  : absl::StrCat("Only in ", finding.side);
}

std::string FirstLineOf(const Account& account) {
  return account.source.empty() ? "" : FormatLine(account.source.front());
}

std::vector<ToldFinding> NotableFindings(const Analysis& analysis, size_t most) {
  std::set<std::pair<CauseId, std::optional<size_t>>> causes;
  std::set<CauseId> cause_ids;
  for (const Attribution& cause : analysis.explanation.causes) {
    causes.emplace(cause.id, cause.kernel);
    cause_ids.insert(cause.id);
  }

  const auto key = [&](const Finding& finding) {
    const bool skipped =
        causes.contains({finding.id, finding.kernel}) ||
        (finding.side != std::string_view("both") && cause_ids.contains(finding.id)) ||
        !IsNotable(analysis, finding);
    return skipped ? "" : absl::StrCat(NameOf(finding.id), " ", finding.side);
  };
  std::vector<ToldFinding> told;
  for (const std::vector<const Finding*>& group : GroupItems(analysis.findings, key)) {
    if (told.size() == most) break;
    const bool of_a = group.front()->side == std::string_view("a");
    told.push_back(
        {group.front(), AccountOf(analysis, *group.front()), TitleOf(analysis, group, of_a)});
  }
  return told;
}

std::vector<ToldCounter> ToldCounters(const Analysis& analysis) {
  std::vector<ToldCounter> told;
  if (!HasOnlyHostTime(analysis)) return told;
  for (const CounterKind& kind : CounterKinds()) {
    ToldCounter counter{kind.title};
    Sides<std::optional<double>> values;
    for (size_t side = 0; side < analysis.SideCount(); ++side) {
      if (const auto& activity = analysis.sides[side].activity) {
        values[side] = activity->usage.whole[kind.counter];
      }
      counter.values.push_back(
          values[side] ? (IsTime(kind.counter) ? FormatTime : FormatCount)(*values[side]) : "");
    }
    if (values[0] > 0 && values[1])
      counter.growth = FormatRelativeChange(*values[1] / *values[0] - 1);
    if (values[0].value_or(0) + values[1].value_or(0) != 0) told.push_back(std::move(counter));
  }
  return told;
}

}  // namespace fpprobe::analyzer
