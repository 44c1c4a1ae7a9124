#include "analyzer/causes/call_sites.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "analyzer/callers/blame.h"
#include "analyzer/match/short_names.h"
#include "base/library_files.h"

namespace fpprobe::analyzer {
namespace {

constexpr size_t kMostFramesTold = 2;

std::string AddressOfFrame(const StackFrame& frame) {
  return absl::StrFormat("%s+%#x", std::string(frame.module.substr(frame.module.rfind('/') + 1)),
                         frame.offset);
}

// The innermost frames, less lambdas and the C library's start-up code.
std::vector<std::string> NamesOfFrames(const std::vector<StackFrame>& frames) {
  std::vector<std::string> names;
  for (const StackFrame& frame : frames) {
    if (names.size() == kMostFramesTold || frame.symbol.starts_with("__libc_")) break;
    if (frame.symbol.empty()) {
      if (names.empty()) names.push_back(AddressOfFrame(frame));
      continue;
    }
    const KernelName function = Demangle(frame.symbol);
    if (function.qualified.find("{lambda") != std::string::npos) continue;
    names.push_back(ShortName(function));
  }
  if (names.empty()) names.push_back(AddressOfFrame(frames.front()));
  return names;
}

// The fast side's cells are those of side 0. Returns whether the callers are in Python.
bool AddCallers(std::vector<CallerCell> cells, Diagnosis& diagnosis) {
  std::vector<size_t> all(cells.size());
  std::iota(all.begin(), all.end(), 0);
  diagnosis.callers = Blame({CallerTree(std::move(cells)), all, 1});
  return !diagnosis.callers.empty() && diagnosis.callers[0].path->framework != Framework::kNone;
}

}  // namespace

void SiteResolver::AddSite(const Witnesses<Activity>& sides, const std::string& function, Part part,
                           Diagnosis& diagnosis) {
  const auto weight = [&](const SampledSite& site) {
    if (site.function != function) return 0.0;
    return part == Part::kHost ? site.early_ns : site.later_ns;
  };
  std::vector<CallerCell> cells;
  for (const Activity* activity : {sides.fast, &sides.slow}) {
    if (activity == nullptr || !tells_callers) continue;
    for (const SampledSite& site : activity->sites) {
      if (weight(site) == 0) continue;
      cells.push_back(
          {activity == &sides.slow ? 1U : 0U, &paths.PathOf(site.site, nullptr), 1, weight(site)});
    }
  }
  if (AddCallers(std::move(cells), diagnosis)) return;
  const auto site = std::ranges::max_element(sides.slow.sites, {}, weight);
  if (site == sides.slow.sites.end() || weight(*site) == 0 || site->site->frames.empty()) return;
  for (const StackFrame& frame : site->site->frames) {
    for (const HostLine& line : paths.LinesOf(frame)) {
      if (line.line != 0 && !IsLibraryFile(line.file)) {
        return diagnosis.source.push_back({line.file, line.line});
      }
    }
  }
  for (const std::string& name : NamesOfFrames(site->site->frames)) {
    diagnosis.facts.push_back(SlowFact(Metric::kCaller, name, Grounds::kSampled));
  }
}

bool SiteResolver::AddTransferSites(const Witnesses<Activity>& sides,
                                    std::initializer_list<Route> routes, Diagnosis& diagnosis) {
  static const CallPath kUnknown;
  std::vector<CallerCell> cells;
  for (const Activity* activity : {sides.fast, &sides.slow}) {
    if (activity == nullptr || !tells_callers) continue;
    CallerCell rest{activity == &sides.slow ? 1U : 0U, &kUnknown};
    for (const Route route : routes) {
      rest.ns += activity->By(route).ns;
      for (const SiteTotals& site : activity->transfer_sites[static_cast<size_t>(route)]) {
        cells.push_back({rest.side, &paths.PathOf(site.site, nullptr), site.count, site.ns});
        rest.ns -= site.ns;
      }
    }
    if (rest.ns > 0) cells.push_back(rest);
  }
  return AddCallers(std::move(cells), diagnosis);
}

}  // namespace fpprobe::analyzer
