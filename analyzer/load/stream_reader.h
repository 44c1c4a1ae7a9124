// Gathers the packets of one process, resolving and checking their ids.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <vector>

#include "analyzer/load/kernel_packets.h"
#include "analyzer/load/recording.h"
#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {

class StreamReader {
 public:
  explicit StreamReader(KernelPool& pool) : pool_(pool) {}

  // Throws InvalidTrace. Packets of kinds that no analysis uses are passed over.
  void Add(const Packet& packet);

  bool has_header() const { return has_header_; }
  // What the recorder said that it lost, or failed to do.
  std::vector<std::string> Complaints() const;
  Recording Take() { return std::move(recording_); }

 private:
  struct Config {
    size_t kernel = 0;
    Shape shape;
    bool probed = false;
    ShapeLaunches* launches = nullptr;  // Set by the first launch.
  };

  void AddHeader(const Header& header);
  void AddDevice(const Device& device);
  void AddFunction(const Function& function);
  void AddConfig(const LaunchConfig& config);
  void AddLaunches(const Launches& launches);
  void AddTransfers(const Transfers& transfers);
  void AddSpans(const Spans& spans);
  void AddProbe(const ProbeCounts& counts);
  void AddHostCounters(const HostCounters& counters);
  void AddRefusal(const ProbeRefusal& refusal);
  size_t KernelIndex(uint32_t function_id) const;
  // Checks a stretch of time, and extends the recording to its end.
  Interval Stretch(uint64_t start_ns, uint64_t duration_ns);
  void Note(Part part, Interval interval);

  KernelPool& pool_;
  Recording recording_;
  bool has_header_ = false;
  std::unordered_map<uint32_t, Gpu> gpus_;
  std::unordered_map<uint32_t, size_t> kernel_by_id_;
  // The same code in two modules, or in two contexts, is one kernel.
  std::map<std::pair<std::string, size_t>, size_t> kernel_by_name_and_code_;
  std::unordered_map<uint32_t, Config> configs_;
  std::map<std::string, uint64_t> losses_;
  std::vector<std::string> notices_;
};

}  // namespace fpprobe::analyzer
