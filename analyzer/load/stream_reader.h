// Gathers the packets of one process, resolving and checking their ids.
#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analyzer/load/kernel_packets.h"
#include "analyzer/load/recording.h"
#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {

class StreamReader {
 public:
  // Of the NVTX ranges, only those named `wanted_range` are kept, but for a timeline.
  StreamReader(KernelPool& pool, std::string wanted_range, bool keeps_timeline = false)
      : pool_(pool), wanted_range_(std::move(wanted_range)), keeps_timeline_(keeps_timeline) {}

  // Throws InvalidTrace. Packets of kinds that no analysis uses are passed over.
  void Add(const Packet& packet);

  bool has_header() const { return has_header_; }
  // What the recorder said that it lost, or failed to do.
  std::vector<std::string> Complaints() const;
  Recording Take();

 private:
  void AddHeader(const Header& header);
  void AddDevice(const Device& device);
  void AddFunction(const Function& function);
  void AddConfig(const LaunchConfig& config);
  void AddLaunches(const Launches& launches);
  void AddTransfers(const Transfers& transfers);
  void AddSpans(const Spans& spans);
  void AddProbe(const ProbeCounts& counts);
  void AddCalls(const ApiCalls& calls);
  void AddRanges(const Ranges& ranges);
  void AddTestMark(const TestMark& mark);
  void AddSite(const CallSite& site);
  void AddSiteSamples(const CallSamples& samples);
  void AddClock(const ClockSample& sample);
  void AddLibraries(const Libraries& libraries);
  void AddPcSamples(const PcSamples& samples);
  void AddRefusal(const ProbeRefusal& refusal);
  size_t KernelIndex(uint32_t function_id) const;
  // Checks a stretch of time, and extends the recording to its end.
  Interval Stretch(uint64_t start_ns, uint64_t duration_ns);
  const std::string& NameOf(uint32_t name_id) const;

  KernelPool& pool_;
  std::string wanted_range_;
  bool keeps_timeline_;
  Recording recording_;
  bool has_header_ = false;
  std::unordered_map<uint32_t, Gpu> gpus_;
  std::unordered_map<uint32_t, size_t> kernel_by_id_;
  // The same code in two modules, or in two contexts, is one kernel.
  std::map<std::pair<std::string, size_t>, size_t> kernel_by_name_and_code_;
  std::unordered_map<uint32_t, uint32_t> config_by_id_;
  std::unordered_map<uint32_t, std::string> names_;
  std::unordered_map<uint32_t, uint32_t> call_by_name_id_;
  std::unordered_map<uint32_t, size_t> site_by_id_;
  std::map<size_t, Counts> counts_;  // By kernel, as are the samples.
  std::map<size_t, Samples> samples_;
  std::map<std::string, uint64_t> losses_;
  std::vector<std::string> notices_;
};

}  // namespace fpprobe::analyzer
