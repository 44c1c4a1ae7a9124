#include "inject/replay/probed_replay.h"

#include "ptx/effects.h"

namespace fpprobe::inject {

ProbedReplay::ProbedReplay(const DriverApi& driver, FunctionSettings& settings,
                           const LaunchCall& call, const Kernel& kernel, const ptx::Kernel& source)
    : local_memory_(driver),
      stream_(driver, call),
      loader_(stream_, settings, call, kernel, source) {}

std::vector<uint64_t> ProbedReplay::Count() {
  try {
    loaded_ = loader_.LoadProbed(probed_);
  } catch (const DriverError& error) {
    throw ReplayRefusal(std::string("the driver didn't take its probed PTX: ") + error.what());
  }
  sandbox_.Contain(loaded_, loader_.LikelyWritten(), ptx::StoresMayVary(loader_.source()));
  std::vector<uint64_t> counters(size_t{map().counters} * map().copies);
  stream_.Read(std::span(counters), loaded_.counters.begin);
  for (size_t i = map().counters; i < counters.size(); ++i) {
    counters[i % map().counters] += counters[i];
  }
  counters.resize(map().counters);
  return counters;
}

std::vector<uint64_t> ProbedReplay::Run() {
  std::vector<uint64_t> counters;
  sandbox_.RestoreAfter([&] { counters = Count(); });
  return counters;
}

}  // namespace fpprobe::inject
