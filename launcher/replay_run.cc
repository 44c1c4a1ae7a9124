#include "launcher/replay_run.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>

#include <cerrno>
#include <fstream>
#include <map>
#include <system_error>
#include <vector>

#include "analyzer/load/side.h"
#include "analyzer/profile/experiments.h"
#include "analyzer/symbols/names.h"
#include "analyzer/verdict/experiment_caveats.h"
#include "base/figures.h"
#include "launcher/run/say.h"

namespace fpprobe::launcher {
namespace {

void WritePlan(const inject::ReplayPlan& plan, const std::filesystem::path& path) {
  std::ofstream file(path, std::ios::binary);
  if (!(file << inject::EncodeReplayPlan(plan)).flush()) {
    throw std::system_error(errno, std::generic_category(), "can't write " + path.string());
  }
}

// A process that doesn't replay, as with an older library, would pass for one more timed run.
bool KeepIfReplayed(const std::filesystem::path& trace) {
  bool replayed = false;
  AnyPacket(trace, [&](const Packet& packet) {
    replayed = packet.header().mode() == MODE_REPLAY;
    return true;
  });
  if (!replayed) std::filesystem::remove(trace);
  return replayed;
}

// Returns whether an experiment on the kernel ended its process.
bool BarFatalEdits(const analyzer::KernelRun& run, inject::ReplayPlan& plan) {
  const analyzer::KernelName& name = run.kernel->name;
  bool any = false;
  for (const analyzer::Experiment& experiment : analyzer::ExperimentsOn(run).experiments) {
    if (!experiment.fault || !experiment.fault->fatal) continue;
    any = true;
    Say(absl::StrCat(name.qualified, ": ", analyzer::FailureOf(experiment)));
    const auto planned = plan.find(name.mangled);
    if (planned == plan.end()) continue;
    for (const analyzer::KernelEdit& edit : experiment.edits) {
      planned->second.barred_edits.insert(static_cast<uint32_t>(edit.kind));
    }
    if (experiment.edits.empty()) plan.erase(planned);
  }
  return any;
}

// The traces tell, and not the exit status: a wrapper may hide that, and a program may use it too.
bool BarFatalEdits(const Paths& traces, inject::ReplayPlan& plan) {
  bool any = false;
  for (const std::filesystem::path& trace : traces) {
    if (!KeepIfReplayed(trace)) continue;
    const absl::StatusOr<analyzer::Side> side = analyzer::LoadSide(trace, {});
    if (!side.ok()) continue;
    for (const analyzer::Run& run : side->runs) {
      for (const analyzer::KernelRun& kernel : run.kernels) any |= BarFatalEdits(kernel, plan);
    }
  }
  return any;
}

std::string StageOf(const inject::ReplayPlan& plan) {
  size_t edited = 0;
  size_t probed = 0;
  for (const auto& [name, kernel] : plan) {
    edited += kernel.launches.size();
    probed += kernel.probed_launches.size();
  }
  return absl::StrFormat("%s %s of %s", edited > 0 ? "trying edits on" : "probing the PTX of",
                         FormatCountOf(edited > 0 ? edited : probed, "launch", "launches"),
                         FormatCountOf(plan.size(), "kernel", "kernels"));
}

// The line of progress names the kernel that the library is at.
RecordedRun RecordPlanned(const inject::ReplayPlan& plan, const std::string& plan_path,
                          LoggedRun run, const std::filesystem::path& home) {
  const std::string progress_path = plan_path + inject::kReplayProgressSuffix;
  WritePlan(plan, plan_path);
  std::ofstream(progress_path).close();
  std::map<std::string, std::string> names;
  for (const auto& [mangled, kernel] : plan) names[mangled] = analyzer::Demangle(mangled).bare;
  run.child.variables["FPPROBE_MODE"] = "replay";
  run.child.variables["FPPROBE_SAMPLING"] = "";
  run.child.variables[inject::kReplayPlanVariable] = std::filesystem::absolute(plan_path);
  run.stage = StageOf(plan);
  run.item = [&] {
    std::string mangled;
    std::getline(std::ifstream(progress_path), mangled);
    return names.contains(mangled) ? names.at(mangled) : "";
  };
  RecordedRun recorded = RecordLogged(run, home);
  std::filesystem::remove(progress_path);
  return recorded;
}

}  // namespace

std::optional<std::string> RecordReplays(inject::ReplayPlan plan, LoggedRun run,
                                         const std::filesystem::path& home,
                                         const std::string& name) {
  constexpr int kMostRuns = 4;
  for (int number = 1; !plan.empty(); ++number) {
    const std::string stem = home / (number == 1 ? name : absl::StrCat(name, "-", number));
    run.child.output_path = stem + ".log";
    const RecordedRun recorded = RecordPlanned(plan, stem + ".plan", run, home);
    if (!BarFatalEdits(recorded.traces, plan)) {
      if (recorded.ending.Succeeded()) break;
      return absl::StrCat(recorded.ending.Describe(), "; see ", run.child.output_path);
    }
    if (number == kMostRuns) {
      Say(absl::StrFormat("experiments ended %d runs, so the rest are left untried", number));
      break;
    }
    if (!plan.empty()) Say("running the command again without it");
  }
  return std::nullopt;
}

}  // namespace fpprobe::launcher
