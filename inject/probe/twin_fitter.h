// Makes a kernel's sampling twin ready for a launch, and gathers what the policy needs to know.
#pragma once

#include <cuda.h>

#include <memory>
#include <optional>
#include <string>

#include "inject/code/function_settings.h"
#include "inject/cuda/call_router.h"
#include "inject/probe/twin_cache.h"
#include "inject/probe/twin_cost.h"

namespace fpprobe::inject {

class TwinFitter {
 public:
  // Either a refusal, or the other two.
  struct Fit {
    std::string refusal;
    std::shared_ptr<LoadedTwin> twin;
    std::optional<SampleFacts> facts;
  };

  TwinFitter(Services& services, TwinCache& cache, CallRouter& router);

  // Needs the cache's lock. `handle` is what the host calls the kernel.
  Fit For(Kernel& kernel, CUfunction handle, const LaunchShape& shape);

 private:
  Services& services_;
  TwinCache& cache_;
  FunctionSettings settings_;
};

}  // namespace fpprobe::inject
