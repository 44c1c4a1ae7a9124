// Gathers the packets of one process, resolving and checking their ids.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>
#include <vector>

#include "analyzer/load/kernel_packets.h"
#include "analyzer/load/recording.h"
#include "analyzer/load/site_log.h"
#include "analyzer/load/untraced_launches.h"
#include "analyzer/model/ptx_run.h"
#include "analyzer/model/replay.h"
#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {

class StreamReader {
 public:
  // Of the NVTX ranges, only those that the filter asks for are kept. `path` is the trace's.
  StreamReader(KernelPool& pool, const KernelFilter& filter, const std::string& path)
      : pool_(pool), wanted_range_(filter.range), keeps_timeline_(filter.keeps_timeline) {
    recording_.events = EventLog(path);
  }

  // Takes a serialised Packet that stands at `offset` in the trace. Returns false if it is none,
  // and throws InvalidTrace if it can't be used. Kinds that no analysis uses are passed over.
  bool Add(std::string_view bytes, uint64_t offset);

  bool has_header() const { return has_header_; }
  // What the recorder said that it lost, or failed to do.
  std::vector<std::string> Complaints() const;
  Recording Take();

 private:
  void AddPacket(const Packet& packet);
  void AddBatch(std::string_view bytes, const BatchSurvey& survey, std::optional<uint64_t> offset);
  void AddHeader(const Header& header);
  void AddDevice(const Device& device);
  void AddFunction(const Function& function);
  void AddConfig(const LaunchConfig& config);
  void AddProbe(const Packet& packet);
  void AddRanges(const Ranges& ranges);
  void AddTestMark(const TestMark& mark);
  void AddCommandExit(const CommandExit& exit);
  void AddClock(const ClockSample& sample);
  void AddPace(const HostPace& pace);
  void AddLibraries(const Libraries& libraries);
  void AddPcSamples(const PcSamples& samples);
  void AddRefusal(const ProbeRefusal& refusal);
  void AddPtx(const PtxOperations& operations);
  void AddPtx(const PtxCounts& counts);
  KernelReplays& ReplaysOf(uint32_t function_id);
  size_t KernelIndex(uint32_t function_id) const;
  // Checks a stretch of time, and extends the recording to its end.
  Interval Stretch(uint64_t start_ns, uint64_t duration_ns);
  const std::string& NameOf(uint32_t name_id) const;

  KernelPool& pool_;
  std::string wanted_range_;
  bool keeps_timeline_;
  Recording recording_;
  UntracedLog untraced_;
  SiteLog sites_;
  Packet packet_;
  bool has_header_ = false;
  // What a test that is named by the process's command is called with its secrets, and without.
  std::string open_title_;
  std::string hidden_title_;
  std::unordered_map<uint32_t, Gpu> gpus_;
  std::unordered_map<uint32_t, size_t> kernel_by_id_;
  // The same code in two modules, or in two contexts, is one kernel. Where the code is missing,
  // the registers may still tell namesakes apart.
  std::map<std::tuple<std::string, size_t, std::optional<uint32_t>>, size_t>
      kernel_by_name_and_code_;
  std::unordered_map<uint32_t, std::string> names_;
  std::map<uint32_t, RecordedCall> calls_by_name_id_;
  std::map<size_t, Counts> counts_;  // By kernel, as are the next three.
  std::map<size_t, Samples> samples_;
  std::map<size_t, KernelReplays> replays_;
  std::map<size_t, PtxRun> ptx_;
  // By function id: whether its PTX is that of its kernel.
  std::unordered_map<uint32_t, bool> has_kernels_ptx_;
  std::map<std::string, uint64_t> losses_;
  std::vector<std::string> notices_;
};

}  // namespace fpprobe::analyzer
