// Reads and checks the packets that describe one kernel. Everything here throws InvalidTrace.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>

#include "analyzer/model/run.h"
#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {

// Keeps one copy of a kernel, however many repeats of a run hold it. Threads may share it.
class KernelPool {
 public:
  std::shared_ptr<const Kernel> Read(Function function);

 private:
  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<const Kernel>> by_packet_;
};

Shape ReadShape(const LaunchConfig& config);
Shape ReadShape(const Replay& replay);

// Both take a packet of ProbeCounts or of SampledCounts.
const ProbeCounts& CountsIn(const Packet& packet);
void AddCounts(const Packet& either, const sass::KernelCode& code, Counts& counts);

// `name_of` resolves an interned name.
void AddSamples(const PcSamples& packet, const sass::KernelCode& code,
                const std::function<std::string(uint32_t)>& name_of, Samples& samples);

}  // namespace fpprobe::analyzer
