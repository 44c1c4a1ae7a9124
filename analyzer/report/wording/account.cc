#include "analyzer/report/wording/account.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cmath>

#include "analyzer/match/owner.h"
#include "analyzer/report/wording/callers.h"
#include "analyzer/report/wording/edits.h"
#include "analyzer/report/wording/facts.h"
#include "analyzer/report/wording/kernels.h"
#include "analyzer/report/wording/places.h"
#include "analyzer/report/wording/remedies.h"
#include "analyzer/report/wording/titles.h"

namespace fpprobe::analyzer {
namespace {

const KernelProfile* ProfileOn(const Analysis& analysis, std::optional<size_t> kernel,
                               size_t side) {
  if (!kernel || !analysis.kernels[*kernel].sides[side]) return nullptr;
  return &*analysis.kernels[*kernel].sides[side];
}

// Where a kernel of the program's own is at fault, its own lines come before its callers.
void TellCallers(const Diagnosis& diagnosis, bool is_own_kernel, Account& account) {
  const std::vector<Caller>& callers = diagnosis.callers;
  if (callers.empty()) return;
  // In C++, a kernel's name is all that it takes to find its launch, and a call has told its site.
  const bool has_site = !account.source.empty() ||
                        std::ranges::count(diagnosis.facts, Metric::kCaller, &Fact::metric) > 0;
  if (!IsFromPython(callers) && (is_own_kernel || has_site)) return;
  if (is_own_kernel) {
    account.evidence.push_back("launched " + DescribeCallers(callers));
  } else {
    account.evidence.insert(account.evidence.begin(), DescribeCallers(callers));
  }
  if (!is_own_kernel && IsFromPython(callers)) account.in_module = InModule(callers);
  if (const auto line = LineToSee(callers); line && (account.source.empty() || !is_own_kernel)) {
    account.source = {*line};
  }
}

Account Tell(const Analysis& analysis, CauseId id, const Diagnosis& diagnosis, Telling telling,
             const KernelProfile* profile) {
  Account account{TitleOf(diagnosis, telling),
                  WordFacts(diagnosis.facts, {OwnInstructionsOf(diagnosis.symptom), profile,
                                              telling == Telling::kFinding}),
                  diagnosis.source};
  std::vector<std::string> effects;
  effects.reserve(diagnosis.effects.size());
  for (const Symptom effect : diagnosis.effects) effects.push_back(TitleOf({effect}, telling));
  if (!effects.empty()) account.evidence.push_back("its effects: " + absl::StrJoin(effects, "; "));
  const CallPath* path = diagnosis.callers.empty() ? nullptr : diagnosis.callers[0].path;
  const bool in_operator = path != nullptr && path->in_operator;
  TellCallers(diagnosis,
              profile != nullptr && !in_operator && OwnerOf(profile->kernel()) != Owner::kLibrary,
              account);
  if (telling == Telling::kGain) return account;
  const bool in_code = profile != nullptr && DetectorOf(id).claim != nullptr;
  account.advice =
      WordRemedies(diagnosis.remedies,
                   {in_code ? &profile->kernel() : nullptr,
                    path != nullptr && path->framework > Framework::kPython ? path->framework
                                                                            : analysis.framework,
                    in_operator});
  return account;
}

// Only what this kernel's code makes possible.
std::string WhatIsUnseen(const KernelProfile& profile, std::optional<Basis> basis, bool is_timed) {
  if (!basis) return "its machine code can't be read";
  const Workload& work = profile.code->work();
  std::vector<const char*> unseen;
  if (work[Purpose::kAtomics].in_code > 0) unseen.push_back("contention between atomics");
  if (basis == Basis::kExecuted) {
    if (!work.GlobalAccesses().Measured()) unseen.push_back("access patterns");
    if (!is_timed) unseen.insert(unseen.end(), {"cache misses", "waits at barriers"});
    if (!profile.fill) unseen.push_back("imbalance between blocks");
    if (unseen.empty()) return "its counts and clocks point to no known cause";
    return absl::StrCat("not measured: ", absl::StrJoin(unseen, ", "),
                        is_timed || profile.run.samples ? "" : ". FPPROBE_SAMPLING=1 shows stalls");
  }
  if (work[Purpose::kSlowPath].in_code > 0) unseen.push_back("slow paths of math functions");
  if (!profile.code->estimated_work.absolute) unseen.push_back("trip counts");
  if (work[AccessKind::kShared].requests > 0) unseen.push_back("bank conflicts");
  unseen.insert(unseen.end(), {"divergence", "access patterns"});
  return "executed counts are missing, which would show " + absl::StrJoin(unseen, ", ");
}

std::string PlaceOf(const Parts& parts, const Remainder& remainder) {
  if (remainder.where == Where::kOverlap) return "in how kernels overlap";
  if (remainder.where == Where::kDeviceTransfers) return "in memsets and copies within the GPU";
  if (remainder.where == Where::kOtherLaunches) return "in launches that only one side made";
  return absl::StrCat(parts.MayHoldUnreportedWork(remainder.part) ? "outside the recorded kernels: "
                                                                  : "outside the kernels: ",
                      parts.TitleOf(remainder.part));
}

void AddDifferences(const Analysis& analysis, size_t kernel, std::vector<std::string>& notes) {
  std::vector<Fact> facts;
  for (const KernelDifference& difference : analysis.explanation.differences) {
    if (difference.kernel == kernel) facts.push_back(difference.fact);
  }
  const bool identical = analysis.kernels[kernel].IdenticalCode() == true;
  std::vector<std::string> lines = WordFacts(facts, {});
  if (lines.empty()) {
    lines = {identical ? "nothing that was recorded, so look at its data and arguments"
                       : "only the order of its instructions, or their operands"};
  }
  lines.front() = (identical ? "its machine code is identical. What differs: " : "what differs: ") +
                  lines.front();
  std::ranges::move(lines, std::back_inserter(notes));
}

}  // namespace

Account AccountOf(const Analysis& analysis, const Attribution& cause) {
  const bool is_loss = cause.delta_ns > 0;
  const KernelProfile* profile = ProfileOn(analysis, cause.kernel, is_loss ? 1 : 0);
  Account account =
      Tell(analysis, cause.id, cause.diagnosis, is_loss ? Telling::kLoss : Telling::kGain, profile);
  if (!cause.test) return account;
  TellTest(*cause.test, *profile, account.evidence, account.advice);
  const double measured = cause.test->least_ns / std::abs(cause.delta_ns);
  if (measured > 0 && measured < 1 - Tuning().replay_error) {
    absl::StrAppend(&account.evidence.front(), "; that measures ", FormatShare(measured),
                    " of this share");
  }
  return account;
}

Account AccountOf(const Analysis& analysis, const Finding& finding) {
  const KernelProfile* profile =
      ProfileOn(analysis, finding.kernel, finding.side[0] == 'a' ? 0 : 1);
  // A test that only one side ran is analysed alone, as a.
  if (profile == nullptr) profile = ProfileOn(analysis, finding.kernel, 0);
  Account account = Tell(analysis, finding.id, finding.diagnosis, Telling::kFinding, profile);
  if (finding.test) TellTest(*finding.test, *profile, account.evidence, account.advice);
  return account;
}

std::vector<std::string> UnexplainedNotes(const Analysis& analysis) {
  std::vector<Remainder> remainders = analysis.explanation.remainders;
  std::ranges::stable_sort(remainders, std::greater(),
                           [](const Remainder& remainder) { return std::abs(remainder.ns); });
  std::vector<std::string> notes;
  for (const Remainder& remainder : remainders) {
    const std::string time = FormatTimeChange(remainder.ns);
    const KernelProfile* profile = ProfileOn(analysis, remainder.kernel, remainder.ns > 0 ? 1 : 0);
    const std::string callers =
        IsFromPython(remainder.callers) ? "; " + DescribeCallers(remainder.callers) : "";
    if (profile == nullptr) {
      notes.push_back(absl::StrCat(time, " ", PlaceOf(analysis.parts, remainder), callers));
      continue;
    }
    notes.push_back(absl::StrCat(time, " in ", profile->short_name, callers, "; ",
                                 WhatIsUnseen(*profile, remainder.basis, remainder.is_timed)));
    if (remainder.basis) AddDifferences(analysis, *remainder.kernel, notes);
  }
  return notes;
}

std::vector<std::string> NotTheCause(const Analysis& analysis) {
  static constexpr std::array kReasons = {"none",
                                          "they occurred and cost nothing",
                                          "the same",
                                          "too little to matter",
                                          "",
                                          "tested: undoing it gained nothing",
                                          "tested: undoing it gained next to nothing"};
  const Explanation& explanation = analysis.explanation;
  std::vector<std::string> items;
  for (const auto& [symptom, reason, facts] : explanation.acquittals) {
    std::vector<std::string> clauses;
    clauses.reserve(facts.size() + 1);
    for (const Fact& fact : facts) clauses.push_back(WordFigures(fact));
    if (reason != Acquittal::Reason::kByItsFigures) {
      clauses.emplace_back(kReasons[static_cast<size_t>(reason)]);
    }
    if (symptom == Symptom::kSubnormalOperands && reason == Acquittal::Reason::kAbsent) {
      const size_t slow = explanation.largest_loss_ns > 0 ? 1 : 0;
      clauses.back() +=
          " in " + CheckedValues(*ProfileOn(analysis, explanation.acquitted_in, slow));
    }
    items.push_back(absl::StrCat(SuspectOf(symptom), " (", absl::StrJoin(clauses, ", "), ")"));
  }
  return items;
}

std::string ReasonOf(const Objection& objection) {
  if (objection.diagnosis == nullptr) return objection.reason;
  const Diagnosis& diagnosis = *objection.diagnosis;
  return absl::StrCat(TitleOf(diagnosis, objection.is_finding ? Telling::kFinding : Telling::kLoss),
                      objection.reason.empty() ? "" : " in ", objection.reason,
                      diagnosis.source.empty() ? "" : ", " + FormatLine(diagnosis.source.front()),
                      objection.status == GateStatus::kUnjudged ? " (a guess)" : "");
}

}  // namespace fpprobe::analyzer
