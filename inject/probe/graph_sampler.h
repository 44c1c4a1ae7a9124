// Samples the kernels in graphs. When the host instantiates a graph, this makes a second executable
// graph with sampling twins in it, and launches that in the first one's place now and then. The
// host's own is never changed.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "inject/probe/graph_nodes.h"
#include "inject/probe/sample_log.h"
#include "inject/probe/twin_fitter.h"

namespace fpprobe::inject {

// The cache's lock guards it.
class GraphSampler {
 public:
  // Is called with the lock held. The kernel's twin is loaded if it can be.
  using KernelMeeting = std::function<KernelProbes&(Kernel&, const LaunchShape&)>;

  GraphSampler(Services& services, CountLog& log, CallRouter& router, TwinCache& cache,
               TwinFitter& fitter, SampleLog& samples, KernelMeeting meet);

  // Gives a reason for the kernels that have run in graphs and have no twin there. Takes the lock.
  void ExplainUnprobed();
  // Makes no driver call.
  void ForgetContext(CUcontext context);

 private:
  struct Graph {
    CUcontext context = nullptr;
    CUgraphExec with_twins = nullptr;  // Null once the host has changed its own.
    std::vector<SampleLog::Entry> twins;
    uint64_t shortest_ns = 0;  // What the graph must take for them to go unseen.
    Schedule schedule;
    // The launches of one executable graph never overlap, whatever their streams.
    std::optional<StreamKey> last_stream;
    CUevent after_twins = nullptr;
    bool twins_were_last = false;
  };

  void WatchChanges(CallRouter& router);
  void Instantiated(const Instantiation& made, CUcontext context);
  // One node for each kernel, the longest first.
  std::vector<KernelNode> ChooseNodes(const GraphContents& contents);
  // Returns why not, or nothing.
  std::string AddTwin(Graph& graph, CUgraph copy, const KernelNode& node, bool is_one_of_few,
                      bool may_write_constants);
  void GiveUpTwins(Graph& graph);

  void BeforeLaunch(const CUpti_CallbackData& call);
  bool IsLongEnough(const Graph& graph, const Schedule::Turn& turn, bool stream_is_busy) const;
  void AfterLaunch(const CUpti_CallbackData& call);

  Services& services_;
  CountLog& log_;
  TwinCache& cache_;
  TwinFitter& fitter_;
  SampleLog& samples_;
  const KernelMeeting meet_;
  std::map<CUgraphExec, Graph> graphs_;
  std::map<uint32_t, int> graphs_with_twin_;  // By function.
};

}  // namespace fpprobe::inject
