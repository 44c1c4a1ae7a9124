// The experiments on one launch, from the survey of its stores to the last timed run.
#pragma once

#include <array>
#include <cstddef>
#include <optional>

#include "inject/host/replay_plan.h"
#include "inject/replay/sandbox.h"
#include "inject/replay/variant_loader.h"

namespace fpprobe::inject {

// The context must be idle, and stay so. Single use.
class Experiments {
 public:
  struct Subject {
    const LaunchCall& call;
    const Kernel& kernel;
    const ptx::Kernel& source;
    // Whether its cubin says which options it was built with.
    bool options_known;
    const PlannedKernel& plan;
    // An earlier launch had time for only so many.
    std::optional<size_t> most_variants;
  };

  // Fills `outcome` in as it goes.
  Experiments(const DriverApi& driver, FunctionSettings& settings, const Subject& subject,
              ReplayOutcome& outcome);

  // Leaves the program's memory as it was, unless it throws RuinedContext. The variant that is to
  // blame is then marked as fatal. Any other std::runtime_error gives a reason for having no
  // replay.
  void Run();

 private:
  struct Runner {
    VariantOutcome* outcome;
    CUfunction function;
    int timed_runs = 0;
  };

  void RunAll();
  void PrepareControl();
  void PrepareVariants();
  // Runs it once, and compares its outputs.
  void Check(VariantOutcome& outcome, CUfunction function);
  void TimeInRounds();
  std::optional<uint32_t> AttributeOf(CUfunction function, CUfunction_attribute attribute) const;
  std::vector<Edits> ChooseVariants() const;

  const DriverApi& driver_;
  const Subject& subject_;
  ReplayOutcome& outcome_;
  const LocalMemoryKeeper local_memory_{driver_};
  ReplayStream stream_{driver_, subject_.call};
  VariantLoader loader_;
  Sandbox sandbox_{stream_};

  // Each is unfenced, and then fenced if it needs a trial.
  std::array<LoadedVariant, 2> control_;
  std::vector<std::array<LoadedVariant, 2>> variants_;
  std::vector<Runner> runners_;
  // The last to have been run.
  VariantOutcome* running_ = &outcome_.control;
};

}  // namespace fpprobe::inject
