// Records fake_host with the real libfpprobe.so, and reads what it wrote.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <ostream>
#include <string>
#include <vector>

#include "proto/fpprobe.pb.h"
#include "tests/support/shell.h"

namespace fpprobe::inject {

// The packets of one trace, by kind.
struct Recording {
  Header header;
  std::vector<Device> devices;
  std::vector<Function> functions;
  std::vector<Transfers> transfers;
  std::vector<std::string> api_calls;
  std::vector<std::string> notices;
  std::vector<std::string> refusals;
  std::vector<std::string> replay_refusals;
  std::vector<ProbeCounts> counts;
  std::vector<SampledCounts> samples;
  std::vector<Loss> losses;
  std::vector<HostCounters> host_counters;
  std::vector<HostPace> paces;
  std::vector<ClockSample> clocks;
  std::vector<PcSamples> pc_samples;
  std::map<uint32_t, CallSite> call_sites;
  std::vector<CallSamples> call_samples;
  std::multimap<uint32_t, CallSite> origin_sites;
  std::vector<Ranges> ranges;
  std::map<uint32_t, std::string> names;
  bool ended = false;
  End end;

  struct Launch {
    std::string kernel;
    fpprobe::LaunchConfig config;
    uint64_t duration_ns = 0;
    uint64_t start_ns = 0;
    uint32_t correlation = 0;
    uint32_t origin = 0;

    friend void PrintTo(const Launch& launch, std::ostream* out) { *out << launch.kernel; }
  };
  std::vector<Launch> launches;
  std::vector<Launch> untraced_launches;  // Each starts at the end of its call.
};

class RecordingTest : public testing::Test {
 protected:
  // The command for a run in an empty environment. `variables` are assignments that override
  // the defaults, of which one is FPPROBE_OUTPUT=run.pb. `steps` are those of fake/host.cc.
  static std::string HostCommand(const std::string& variables, const std::string& steps);

  // The same for any program.
  static std::string RecordingCommand(const std::string& variables, const std::string& program);

  // Runs fake_host in the scratch folder, and expects the host to finish unharmed. Returns the
  // lines on its standard error.
  std::vector<std::string> Record(const std::string& variables,
                                  const std::string& steps = "launch Straight");

  // Throws unless the file is one valid Trace whose ids are all defined before they are used.
  Recording Read(const std::string& name = "run.pb") const;

  const test::ScratchFolder& folder() const { return folder_; }

 private:
  test::ScratchFolder folder_;
};

}  // namespace fpprobe::inject
