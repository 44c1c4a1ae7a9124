// Everything here is found out by trying it, in a child process that may crash or hang.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include <map>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "inject/cuda/cupti_version.h"
#include "launcher/doctor/checkup.h"
#include "launcher/doctor/known_kernel.h"
#include "launcher/doctor/trial.h"
#include "sass/probes/twin.h"

namespace fpprobe::launcher {
namespace {

Checkup CheckDriver(const Trial& bare) {
  const int version = bare.facts.value("driver", 0);
  if (version == 0) {
    return {Health::kBroken, "Driver", bare.failure,
            "install NVIDIA's driver; start a container with --gpus all. fpprobe-analyze and "
            "CPU-only recording work without it"};
  }
  return {Health::kGood, "Driver", "CUDA " + inject::ReleaseName(version)};
}

Checkup CheckDevices(const Trial& bare) {
  std::map<std::string, int> models;
  for (const nlohmann::json& gpu : bare.facts.value("gpus", nlohmann::json())) {
    ++models[absl::StrFormat("%s (sm_%d)", gpu.value("name", ""), gpu.value("architecture", 0))];
  }
  const std::string list = absl::StrJoin(models, ", ", [](std::string* out, const auto& model) {
    absl::StrAppend(out, model.second > 1 ? absl::StrCat(model.second, " × ") : "", model.first);
  });
  if (bare.failure.empty()) return {Health::kGood, "GPU", list};
  return {Health::kBroken, "GPU", absl::StrCat(list, list.empty() ? "" : ": ", bare.failure),
          "CUDA fails without fpprobe too: see nvidia-smi, and CUDA_VISIBLE_DEVICES"};
}

// The recorder has searched as it would in any program that brings no CUPTI of its own.
Checkup CheckCupti(const Trial& bare, const Trial& timed) {
  if (timed.failure.empty() && timed.Figure("/timed_launches") == kKnownLaunches) {
    return {
        Health::kGood, "CUPTI",
        absl::StrFormat("version %s timed %d launches of %d%s: %s",
                        inject::CuptiName(timed.cupti_version), kKnownLaunches, kKnownLaunches,
                        inject::IsUncheckedCupti(timed.cupti_version)
                            ? ", and its records passed the check for releases newer than fpprobe"
                            : "",
                        timed.cupti_path)};
  }
  const std::string remedy = inject::HowToGetCupti(bare.facts.value("driver", 0));
  const std::string excuse = timed.Excuse("the test kernel's launches were not recorded");
  return {Health::kBroken, "CUPTI", excuse.substr(0, excuse.find("; " + remedy)),
          timed.cupti_version == 0 ? remedy : "run no other profiler, or " + remedy};
}

bool HasKnownCount(const Trial& counted) {
  return counted.failure.empty() && counted.Figure("/instructions/basis") == "executed" &&
         counted.Figure("/instructions/fp32") == kKnownMultiplications;
}

Checkup CheckKnownAnswer(const char* title, const Trial& probed, const char* otherwise) {
  const auto figures = [](const auto& multiplications, const auto& inputs, const auto& results) {
    return absl::StrCat(multiplications, " multiplications, ", inputs, " subnormal inputs and ",
                        results, " subnormal results");
  };
  const std::string known =
      figures(kKnownMultiplications, kKnownSubnormalInputs, kKnownSubnormalResults);
  const std::string seen =
      figures(probed.Figure("/instructions/fp32").dump(), probed.Figure("/denormals/inputs").dump(),
              probed.Figure("/denormals/results").dump());
  if (HasKnownCount(probed) && seen == known) {
    return {Health::kGood, title, "counted the known " + known + ", and changed no result"};
  }
  return {Health::kBroken, title,
          probed.Excuse(absl::StrCat("counted ", seen, ", not ", known).c_str()),
          absl::StrCat(otherwise, ", and report this as a bug")};
}

Checkup CheckProbes(const Trial& bare) {
  for (const nlohmann::json& gpu : bare.facts["gpus"]) {
    if (const int architecture = gpu.value("architecture", 0); !sass::CanMakeTwins(architecture)) {
      return {Health::kLimited, "Probes",
              absl::StrCat("there are no twins for sm_", architecture,
                           ", so a default recording sees no subnormals"),
              "fpprobe compare and FPPROBE_MODE=count FPPROBE_COUNTER=ptx get counts and values "
              "from PTX probes"};
    }
  }
  return CheckKnownAnswer("Probes", TryKnownKernel({{"FPPROBE_MODE", "count"}}),
                          "record with FPPROBE_MODE=timing, which runs no probe");
}

Checkup CheckPtxProbes() {
  return CheckKnownAnswer("PTX probes",
                          TryKnownKernel({{"FPPROBE_MODE", "count"}, {"FPPROBE_COUNTER", "ptx"}}),
                          "give fpprobe compare --no-counts");
}

Checkup CheckCounterPermission() {
  const Trial counted =
      TryKnownKernel({{"FPPROBE_MODE", "count"}, {"FPPROBE_COUNTER", "sass-metrics"}});
  if (HasKnownCount(counted)) {
    return {Health::kGood, "GPU counters",
            "readable: CUPTI's own count of the test kernel is right"};
  }
  const std::string remedy =
      inject::IsUncheckedCupti(counted.cupti_version)
          ? "For those, " + inject::HowToGetCupti(counted.facts.value("driver", 0))
          : "An administrator grants them with the driver option "
            "NVreg_RestrictProfilingToAdminUsers=0";
  return {
      Health::kLimited, "GPU counters", counted.Excuse("CUPTI gave no right counts"),
      "only PC sampling, and counts of machine instructions on a GPU without twins, need them. " +
          remedy};
}

}  // namespace

std::vector<Checkup> CheckGpu() {
  std::vector<Checkup> checkups;
  const auto passes = [&](Checkup checkup) {
    checkups.push_back(std::move(checkup));
    return checkups.back().health != Health::kBroken;
  };
  try {
    const Trial bare = TryKnownKernel();
    if (passes(CheckDriver(bare)) && passes(CheckDevices(bare)) &&
        passes(CheckCupti(bare, TryKnownKernel({{"FPPROBE_MODE", "timing"}})))) {
      checkups.push_back(CheckProbes(bare));
      checkups.push_back(CheckPtxProbes());
      checkups.push_back(CheckCounterPermission());
    }
  } catch (const std::runtime_error& error) {
    checkups.push_back({Health::kBroken, "Recording", error.what()});
  }
  return checkups;
}

}  // namespace fpprobe::launcher
