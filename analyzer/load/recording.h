// One process's stream with every event still within reach. A thread holds one at a time.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "analyzer/load/event_log.h"
#include "analyzer/load/kernel_filter.h"
#include "analyzer/model/activity.h"
#include "analyzer/model/run.h"

namespace fpprobe::analyzer {

struct RecordedConfig {
  size_t kernel = 0;
  uint32_t device = 0;
  Shape shape;
  bool probed = false;
  bool sampling_twin = false;
  bool in_graph = false;
  bool untraced = false;  // The times of its launches are estimates.
};

struct RecordedCall {
  std::string name;
  CallTraits traits;
};

struct RecordedProbe {
  size_t kernel = 0;
  int64_t time_ns = 0;
  std::string packet;  // Serialised, with exact counts or sampled ones.
};

struct SiteSample {
  int64_t time_ns = 0;
  size_t site = 0;
  double weight_ns = 0;
};

struct RecordedOrigin {
  uint32_t id = 0;
  std::shared_ptr<const Site> site;
};

struct ClockReading {
  int64_t time_ns = 0;
  uint32_t device = 0;
  uint32_t sm_mhz = 0;
  uint64_t reasons = 0;
};

struct PaceSample {
  int64_t time_ns = 0;
  double chain_ns = 0;  // As in the schema.
  double wide_ns = 0;
};

struct RecordedRange {
  Interval time;
  uint32_t thread = 0;
  uint32_t name_id = 0;
  uint32_t domain_name_id = 0;  // 0 for the default domain.
};

struct Recording {
  Run run;  // What the header says.
  std::shared_ptr<Platform> platform = std::make_shared<Platform>();
  std::map<uint32_t, std::string> gpu_uuids;
  bool lost_pc_samples = false;
  std::vector<KernelRun> kernels;  // With the whole process's counts, and without times.
  std::vector<RecordedConfig> configs;
  std::vector<RecordedCall> call_names;
  std::vector<SampledSite> sites;
  std::vector<RecordedOrigin> origins;

  EventLog events;
  std::vector<uint32_t> read_backs;  // Their correlations, sorted.
  // For each kernel, by the time of each probed launch: how many instructions its warps issued.
  std::map<size_t, std::multimap<int64_t, double>> issues_by_probe;
  // These four are in order of time.
  std::vector<PaceSample> pace;
  std::vector<RecordedProbe> probes;
  std::vector<SiteSample> site_samples;
  std::vector<ClockReading> clocks;
  HostReadings host_readings;

  std::map<int64_t, std::string> test_marks;
  std::vector<Interval> ranges;       // The NVTX ranges that were asked for.
  std::set<std::string> range_names;  // A few of the others.
  // Kept only for a timeline: all NVTX ranges, in no order, and the texts of their ids.
  std::vector<RecordedRange> all_ranges;
  std::map<uint32_t, std::string> range_labels;
  bool nvtx_from_start = false;

  std::optional<int64_t> start_ns;
  int64_t end_ns = 0;  // The latest time in the stream.
};

Run Reduce(const Recording& recording, const KernelFilter& filter);

}  // namespace fpprobe::analyzer
