// Runs one launch with probes in its PTX, behind a fence, and undoes it.
#pragma once

#include <cstdint>
#include <vector>

#include "inject/replay/sandbox.h"
#include "ptx/probes.h"

namespace fpprobe::inject {

// The context must be idle, and stay so. Single use.
class ProbedReplay {
 public:
  // Throws ReplayRefusal.
  ProbedReplay(const DriverApi& driver, FunctionSettings& settings, const LaunchCall& call,
               const Kernel& kernel, const ptx::Kernel& source);

  const ptx::ProbeMap& map() const { return probed_.map; }

  // Returns the counters, with their copies summed. Leaves the program's memory as it was, unless
  // it throws RuinedContext. Any other std::runtime_error gives a reason for having no counts.
  std::vector<uint64_t> Run();

 private:
  std::vector<uint64_t> Count();

  const LocalMemoryKeeper local_memory_;
  ReplayStream stream_;
  VariantLoader loader_;
  const ptx::ProbedKernel probed_ = ptx::Probe(loader_.source());
  Sandbox sandbox_{stream_};
  LoadedVariant loaded_;
};

}  // namespace fpprobe::inject
