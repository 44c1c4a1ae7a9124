#include "analyzer/attribute/job_callers.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "analyzer/match/kernel_names.h"

namespace fpprobe::analyzer {
namespace {

void AddOperatorFacts(const Suspects& suspects, const Tuning& tuning, std::vector<Fact>& facts) {
  constexpr size_t kMostOperators = 4;
  const std::vector<OperatorTime> grown = GrownOperators(suspects);
  const double least_ns = tuning.least_share * suspects.Growth();
  const size_t slow = suspects.side;
  for (const auto& [operation, ns] :
       std::span(grown).first(std::min(grown.size(), kMostOperators))) {
    if (ns[slow] - ns[1 - slow] < least_ns) break;
    facts.push_back({Metric::kOperatorTime,
                     {ns[1 - slow], ns[slow]},
                     Grounds::kRecorded,
                     std::string(operation)});
  }
}

bool HasScriptLine(const CallerCell& cell) {
  return cell.path->framework != Framework::kNone && !cell.path->steps.empty();
}

// For each kernel and side whose known launches all meet in one node, one of those cells.
std::map<std::pair<size_t, size_t>, const CallerCell*> SoleCallers(const CallerTree& tree) {
  std::map<std::pair<size_t, size_t>, const CallerCell*> sole;
  for (const CallerCell& cell : tree.cells()) {
    if (!HasScriptLine(cell)) continue;
    const CallerCell*& first = sole.try_emplace({*cell.kernel, cell.side}, &cell).first->second;
    if (first != nullptr && tree.MeetingOf(first->leaf) != tree.MeetingOf(cell.leaf))
      first = nullptr;
  }
  return sole;
}

// By the node in which they meet, with a as the fast side. Only what Python launched. A kernel that
// was only ever seen in one of them is there whole, or else the sides' luck in sampling would count
// as a change. The callers of its other launches stay unknown.
std::map<size_t, Meeting> MeetingsOf(const CallerTree& tree, std::span<const KernelEntry> kernels) {
  auto sole = SoleCallers(tree);
  std::map<const KernelProfile*, KernelTraits> traits;
  std::map<size_t, Meeting> meetings;
  for (size_t index = 0; index < tree.cells().size(); ++index) {
    const CallerCell& cell = tree.cells()[index];
    const CallerCell* seen = cell.path->known() ? &cell : sole[{*cell.kernel, cell.side}];
    if (seen == nullptr || !HasScriptLine(*seen)) continue;
    const KernelEntry& kernel = kernels[*cell.kernel];
    const KernelProfile* profile = &*kernel.sides[cell.side];
    const auto [known, is_new] = traits.try_emplace(profile);
    if (is_new) known->second = TraitsOf(*profile);
    Meeting& meeting = meetings[tree.MeetingOf(seen->leaf)];
    (cell.side == 0 ? meeting.fast : meeting.slow)
        .push_back(
            {known->second, index, seen->path, profile, cell.count - cell.set_up_count,
             cell.ns - cell.set_up_ns,
             !kernel.sides[1 - cell.side] || kernel.swapped || kernel.IdenticalCode() == false});
  }
  return meetings;
}

}  // namespace

JobCallers::JobCallers(std::span<const size_t> entries, std::span<const KernelEntry> kernels,
                       SiteResolver& sites, const Tuning& tuning)
    : tuning_(tuning) {
  if (!sites.tells_callers) return;
  std::vector<CallerCell> cells;
  for (const size_t entry : entries) {
    const auto& [a, b] = kernels[entry].sides;
    const size_t first = cells.size();
    AddCellsOf(kernels[entry], entry,
               {a ? a->run.times.total_ns : 0, b ? b->run.times.total_ns : 0}, sites.paths, cells);
    std::vector<size_t>& own = untaken_cells_[entry];
    own.resize(cells.size() - first);
    std::iota(own.begin(), own.end(), first);
  }
  tree_ = CallerTree(std::move(cells));
  FindChanges(kernels);
}

void JobCallers::FindChanges(std::span<const KernelEntry> kernels) {
  std::map<size_t, Meeting> meetings = MeetingsOf(tree_, kernels);
  for (const FrameworkRule& rule : FrameworkRules()) {
    for (const size_t slow : {1, 0}) {
      Change change{.slow = slow};
      std::vector<size_t> nodes;
      for (const auto& [node, meeting] : meetings) {
        if (!rule.shows(meeting, tuning_)) continue;
        nodes.push_back(node);
        change.kernels.Add(meeting);
      }
      for (auto& [node, meeting] : meetings) std::swap(meeting.fast, meeting.slow);
      auto cause = nodes.empty() ? std::nullopt : rule.diagnose(change.kernels, tuning_);
      if (!cause) continue;
      for (const size_t node : nodes) meetings.erase(node);
      for (const CalledKernels* side : {&change.kernels.fast, &change.kernels.slow}) {
        for (const CalledKernel& kernel : *side) {
          change.cells.push_back(kernel.cell);
          if (cause->points_to(kernel) && tree_.cells()[kernel.cell].path->known()) {
            change.named_cells.push_back(kernel.cell);
          }
        }
      }
      change.cause = *std::move(cause);
      change.cause.diagnosis.is_framework_change = true;
      changes_.push_back(std::move(change));
    }
  }
}

void JobCallers::TakeFrameworkChanges(double weight, double whole_ns, Explanation& result) {
  std::set<size_t> taken_cells;
  for (const Change& change : changes_) {
    const Meeting& kernels = change.kernels;
    const double ns = weight * kernels.GrowthNs();
    if (ns < tuning_.least_share * std::abs(whole_ns) ||
        kernels.GrowthNs() < kGpuWorkAllowance.For(kernels.fast.Ns(), 0).floor_ns) {
      continue;
    }
    Diagnosis diagnosis = change.cause.diagnosis;
    const Suspects suspects{tree_, change.named_cells, change.slow};
    diagnosis.callers = Blame(suspects);
    // Of a few sampled launches, the times would mislead.
    if (2 * suspects.Growth() > kernels.GrowthNs(change.cause.points_to))
      AddOperatorFacts(suspects, tuning_, diagnosis.facts);
    Orient(change.slow, diagnosis.facts);
    told_[change.slow].push_back(diagnosis.symptom);
    const double delta_ns = change.slow == 1 ? ns : -ns;
    result.causes.push_back(
        {change.cause.id, delta_ns, change.cause.confidence, std::move(diagnosis)});
    result.rulings.push_back({change.cause.id, std::nullopt, delta_ns, delta_ns, delta_ns});
    if (ns > std::abs(result.largest_loss_ns)) {
      result.largest_loss_ns = delta_ns;
      result.acquittals.clear();
      result.acquitted_in.reset();
    }
    for (const size_t index : change.cells) {
      const CallerCell& cell = tree_.cells()[index];
      taken_[*cell.kernel][cell.side].Add(
          {.launches = cell.count - cell.set_up_count, .total_ns = cell.ns - cell.set_up_ns});
      taken_cells.insert(index);
    }
  }
  for (auto& [entry, cells] : untaken_cells_) {
    std::erase_if(cells, [&](size_t index) { return taken_cells.contains(index); });
  }
}

const Sides<LaunchTimes>* JobCallers::TakenOf(size_t entry) const {
  const auto found = taken_.find(entry);
  return found == taken_.end() ? nullptr : &found->second;
}

std::vector<size_t> JobCallers::CellsOf(const Loss& loss) const {
  std::set<size_t> cells;
  for (const ProcessView* view : {&loss.fast, &loss.slow}) {
    for (const KernelShare& kernel : view->kernels) {
      const auto own = untaken_cells_.find(kernel.entry);
      if (own != untaken_cells_.end()) cells.insert(own->second.begin(), own->second.end());
    }
  }
  return {cells.begin(), cells.end()};
}

std::vector<Caller> JobCallers::CallersOf(const Loss& loss, size_t slow) const {
  return Blame({tree_, CellsOf(loss), slow});
}

// The GPU idles because of the number of launches, whatever their time.
void JobCallers::NameLaunchCalls(size_t slow, Diagnosis& diagnosis) const {
  std::vector<size_t> cells(tree_.cells().size());
  std::iota(cells.begin(), cells.end(), 0);
  const Suspects all{tree_, cells, slow, Weight::kLaunchCalls};
  if (diagnosis.symptom == Symptom::kGraphLost) {
    diagnosis.callers = BlameUsersFunction(all);
    return;
  }
  diagnosis.callers = Blame(all);
  for (const Change& change : changes_) {
    const Suspects own{tree_, change.cells, slow, Weight::kLaunchCalls};
    if (change.slow != slow || all.Growth() <= 0 ||
        own.Growth() < (1 - tuning_.minor_share) * all.Growth()) {
      continue;
    }
    std::vector<Fact> facts = std::move(diagnosis.facts);
    diagnosis = change.cause.diagnosis;
    std::ranges::copy_if(facts, std::back_inserter(diagnosis.facts), [](const Fact& fact) {
      return fact.metric == Metric::kHostTimePerLaunch;
    });
    diagnosis.callers = Blame({tree_, change.named_cells, slow, Weight::kLaunchCalls});
    return;
  }
}

void JobCallers::Name(const Loss& loss, size_t slow, Diagnosis& diagnosis) const {
  if (tree_.empty() || !diagnosis.callers.empty()) return;
  if (loss.where == Where::kGaps && std::ranges::count(diagnosis.remedies, Remedy::kUseGraph) > 0) {
    return NameLaunchCalls(slow, diagnosis);
  }
  const std::vector<size_t> cells = CellsOf(loss);
  const Suspects suspects{tree_, cells, slow};
  diagnosis.callers = Blame(suspects);
  if (loss.where != Where::kOtherLaunches || diagnosis.callers.empty() ||
      diagnosis.callers[0].path->operation.empty()) {
    return;
  }
  // Which kernel a math library picked says why. A framework's own are better told by operator.
  const bool names_kernels =
      !loss.slow.kernels.empty() &&
      FamilyOf(loss.slow.kernels[0].profile->kernel().name) != Family::kFramework;
  std::erase_if(diagnosis.facts, [&](const Fact& fact) {
    return fact.metric == Metric::kAddedWork ||
           (fact.metric == Metric::kKernelTime && !names_kernels);
  });
  AddOperatorFacts(suspects, tuning_, diagnosis.facts);
}

}  // namespace fpprobe::analyzer
