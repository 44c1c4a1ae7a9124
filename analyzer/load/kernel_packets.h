// Reads and checks a kernel's code and its launch shapes. Everything here throws InvalidTrace.
#pragma once

#include <cstdint>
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
Shape ReadShape(const ProbeCounts& counts);

// The index of the first of `count` instructions at `address`, all of which must exist.
size_t InstructionAt(const sass::KernelCode& code, uint64_t address, uint64_t count = 1);

}  // namespace fpprobe::analyzer
