#include "analyzer/match/kernels.h"

#include <absl/strings/str_cat.h>

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include "analyzer/match/kernel_names.h"
#include "analyzer/match/owner.h"
#include "analyzer/match/pairing.h"
#include "analyzer/match/successors.h"
#include "analyzer/model/ptx_run.h"

namespace fpprobe::analyzer {
namespace {

struct Appearances {
  std::vector<const KernelRun*> timed;
  std::vector<const KernelRun*> all;
};

std::string NameAndCode(const Kernel& kernel) {
  return absl::StrCat(kernel.name.mangled, "\n", kernel.code_hash);
}

// Exact twins read no clocks, and don't measure the addresses of constant loads.
Counts WithWhatOnlySamplesShow(Counts exact, const Counts& sampled) {
  exact.clocks = sampled.clocks;
  for (size_t i = 0; i < exact.instructions.size(); ++i) {
    InstructionCounts& ran = exact.instructions[i];
    if (ran.measured_requests > 0) continue;
    ran.measured_requests = sampled.instructions[i].measured_requests;
    ran.measured_threads = sampled.instructions[i].measured_threads;
    ran.measured_spread = sampled.instructions[i].measured_spread;
  }
  return exact;
}

KernelRecord Merge(Appearances appearances) {
  std::vector<const KernelRun*>& timed = appearances.timed;
  std::ranges::sort(timed, {}, [](const KernelRun* run) { return run->times.total_ns; });
  KernelRecord record{.run = timed.empty() ? *appearances.all[0] : *timed[(timed.size() - 1) / 2]};
  for (const KernelRun* run : timed) {
    if (run->times.median_ns) record.launch_ns.push_back(run->times.MeanNs());
  }
  KernelRun& merged = record.run;
  const auto worth = [](const Counts& counts) {
    return std::pair(!counts.sampling, counts.launches);
  };
  const Counts* sampled = nullptr;
  for (const KernelRun* run : appearances.all) {
    if (run->counts && run->counts->sampling &&
        (sampled == nullptr || worth(*run->counts) > worth(*sampled))) {
      sampled = run->counts.get();
    }
    if (run->counts && (!merged.counts || worth(*run->counts) > worth(*merged.counts))) {
      merged.counts = run->counts;
    }
    if (run->ptx && (!merged.ptx || run->ptx->counts.launches > merged.ptx->counts.launches)) {
      merged.ptx = run->ptx;
    }
    if (!merged.samples) merged.samples = run->samples;
    merged.not_probed.insert(run->not_probed.begin(), run->not_probed.end());
    merged.values_not_checked.insert(run->values_not_checked.begin(),
                                     run->values_not_checked.end());
  }
  if (sampled != nullptr && !merged.counts->sampling &&
      sampled->instructions.size() == merged.counts->instructions.size()) {
    merged.counts = std::make_shared<Counts>(WithWhatOnlySamplesShow(*merged.counts, *sampled));
  }
  return record;
}

using RecordPair = Sides<const KernelRecord*>;

std::string CodeKey(const Kernel& kernel) {
  return kernel.code ? absl::StrCat(kernel.code_hash) : "";
}

}  // namespace

std::vector<KernelRecord> GatherKernels(const Process& process) {
  std::map<std::string, size_t> positions;
  std::vector<Appearances> kernels;
  for (const std::vector<const Run*>* runs : {&process.timed, &process.counted}) {
    for (const Run* run : *runs) {
      for (const KernelRun& kernel : run->kernels) {
        const auto [entry, is_new] = positions.emplace(NameAndCode(*kernel.kernel), kernels.size());
        if (is_new) kernels.emplace_back();
        kernels[entry->second].all.push_back(&kernel);
        if (run->timed) kernels[entry->second].timed.push_back(&kernel);
      }
    }
  }
  std::vector<KernelRecord> records;
  for (Appearances& appearances : kernels) {
    // A count run of some other build says nothing about the one that was timed.
    if (appearances.timed.empty() && !process.timed.empty()) continue;
    records.push_back(Merge(std::move(appearances)));
  }
  return records;
}

std::vector<KernelMatch> MatchKernels(const Sides<std::vector<KernelRecord>>& kernels) {
  using Ties = Pairing<KernelRecord>::Ties;
  Pairing<KernelRecord> pairing(kernels);
  std::vector<KernelMatch> matches;
  std::map<const KernelRecord*, size_t> match_of;
  const auto add = [&](const RecordPair& pair, bool is_successor, bool by_position) {
    const Kernel& a = *pair[0]->run.kernel;
    const Kernel& b = *pair[1]->run.kernel;
    const bool other_code = !a.code || !b.code || a.code_hash != b.code_hash;
    const bool other_variant = a.name.full != b.name.full && OwnerOf(a) == Owner::kLibrary &&
                               StableName(a.name) != StableName(b.name);
    const bool other_name = is_successor && a.name.bare != b.name.bare;
    match_of[pair[0]] = match_of[pair[1]] = matches.size();
    matches.push_back({{*pair[0], *pair[1]},
                       by_position && other_name,
                       other_code && (other_name || other_variant)});
  };
  const auto pair_by = [&](Ties ties, auto key) {
    const auto of_record = [&](const KernelRecord& record) { return key(record.run); };
    for (const RecordPair& pair : pairing.By(of_record, ties)) add(pair, false, false);
  };
  pair_by(Ties::kPairInOrder, [](const KernelRun& run) { return NameAndCode(*run.kernel); });
  // Before the full name, since a new lambda takes over the number of an old one.
  pair_by(Ties::kPairInOrder, [](const KernelRun& run) {
    return run.kernel->code ? StableName(run.kernel->name) + CodeKey(*run.kernel) : "";
  });
  pair_by(Ties::kPairInOrder, [](const KernelRun& run) { return run.kernel->name.full; });
  pair_by(Ties::kPairInOrder, [](const KernelRun& run) { return StableName(run.kernel->name); });
  pair_by(Ties::kLeave, [](const KernelRun& run) { return run.kernel->name.qualified; });
  pair_by(Ties::kLeave, [](const KernelRun& run) { return CodeKey(*run.kernel); });
  pair_by(Ties::kPairInOrder, [](const KernelRun& run) {
    const KernelName& name = run.kernel->name;
    if (FamilyOf(name) == Family::kMathLibrary) return std::string();
    return absl::StrCat(NameWithoutTypes(name), "\n", run.times.launches);
  });
  // In a library, one template serves for unrelated work.
  pair_by(Ties::kLeave, [](const KernelRun& run) {
    return OwnerOf(*run.kernel) != Owner::kLibrary ? run.kernel->name.bare : "";
  });
  for (const auto& [pair, by_position] : FindSuccessors(kernels, match_of)) {
    add(pair, true, by_position);
  }
  for (size_t side = 0; side < kernels.size(); ++side) {
    for (const KernelRecord& record : kernels[side]) {
      if (!match_of.contains(&record)) matches.emplace_back().sides[side] = record;
    }
  }
  return matches;
}

}  // namespace fpprobe::analyzer
