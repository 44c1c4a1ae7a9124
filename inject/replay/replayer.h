// Holds up a launch, probes it or experiments on it, and lets it go ahead.
#pragma once

#include <array>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <tuple>

#include "inject/code/function_settings.h"
#include "inject/host/name_filter.h"
#include "inject/record/driver_watch.h"
#include "inject/replay/ptx_directory.h"
#include "inject/replay/replay_policy.h"
#include "inject/replay/standstill.h"

namespace fpprobe::inject {

class Replayer : public LaunchHook {
 public:
  // Throws std::runtime_error if there is a plan that can't be read.
  Replayer(Services& services, CallRouter& router);

  void BeforeLaunch(const LaunchCall& call, Kernel* kernel) override;
  void AfterLaunch(const LaunchCall& /*call*/, bool /*succeeded*/) override {
    standstill_.AfterLaunch();
  }
  void ModuleLoaded(CUcontext /*context*/, CUmodule /*handle*/,
                    const std::shared_ptr<const Module>& /*module*/) override {}
  void ForgetModule(CUmodule /*module*/) override {}
  void ForgetContext(CUcontext context) override { standstill_.ForgetContext(context); }
  void Poll() override {}
  void Finish() override;

 private:
  enum Purpose : uint8_t { kProbes, kEdits };
  // A launch that is due for a replay.
  struct Turn {
    const LaunchCall& call;
    const Kernel& kernel;
    Purpose purpose;
    uint64_t number;
  };

  // All the kernels of one name.
  struct Namesakes {
    std::array<ReplaySchedule, 2> schedules;  // By purpose.
    const PlannedKernel* plan = nullptr;
  };

  // One kernel of one cubin.
  struct Known {
    bool may_wait = true;
    // The rest needs `replay_mutex_`.
    bool vetted = false;
    std::array<std::string, 2> objections;  // By purpose. Empty for none.
    bool has_written_operations = false;
    std::optional<ptx::Kernel> source;
    std::optional<size_t> most_variants;
  };

  Known& Meet(const Kernel& kernel);
  Namesakes& NamesakesOf(const std::string& name);
  void Consider(const LaunchCall& call, const Kernel& kernel, Known& known);
  void Take(const Turn& turn, Known& known);
  void Vet(const Turn& turn, Known& known);
  void Probe(const Turn& turn, Known& known);
  void Experiment(const Turn& turn, Known& known);
  [[noreturn]] void EndProcess(const Turn& turn, const ReplayOutcome& outcome,
                               const RuinedContext& ruin);
  void Postpone(const Turn& turn, const char* reason);
  void Refuse(const Turn& turn, const std::string& reason);

  Services& services_;
  const std::optional<ReplayPlan> plan_;
  const PlannedKernel default_plan_;
  const NameFilter filter_;
  PtxDirectory sources_;
  FunctionSettings settings_;
  Standstill standstill_;

  std::mutex replay_mutex_;  // Held during a replay, and taken before `mutex_`.
  bool finished_ = false;

  std::mutex mutex_;
  std::map<std::string, Namesakes> namesakes_;
  std::map<uint32_t, Known> known_;  // By function id.
  std::set<std::tuple<uint32_t, Purpose, std::string>> refusals_;
};

}  // namespace fpprobe::inject
