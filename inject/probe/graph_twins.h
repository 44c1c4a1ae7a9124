// Puts exact twins into executable graphs, in count mode, and takes them out again where they could
// meet a waiter. The host's own graph is left as it is.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <initializer_list>
#include <map>
#include <memory>
#include <mutex>
#include <string_view>

#include "inject/cuda/call_router.h"
#include "inject/probe/graph_nodes.h"
#include "inject/probe/loaded_twin.h"
#include "inject/probe/waiter_calls.h"
#include "inject/probe/waiter_watch.h"

namespace fpprobe::inject {

class GraphTwins {
 public:
  // Whoever keeps the twins.
  class Owner {
   public:
    virtual ~Owner() = default;
    // Guards the twins and all in GraphTwins. Holds nothing if twins aren't in use.
    virtual std::unique_lock<std::mutex> LockForGraphs() = 0;
    virtual bool MayWait(Kernel& kernel) = 0;
    // Null if there is none. It states its own refusals.
    virtual std::shared_ptr<LoadedTwin> TwinForNode(Kernel& kernel, const LaunchShape& shape) = 0;
    virtual void TwinsWereLaunched() = 0;
  };

  GraphTwins(Services& services, CountLog& log, CallRouter& router, Owner& owner,
             WaiterWatch& waiters, WaiterCalls& waiter_calls);

  // Gives a reason for the kernels that have run unprobed in graphs. Needs no lock.
  void ExplainUnprobed();
  // Makes no driver call.
  void ForgetContext(CUcontext context);

 private:
  struct Node {
    std::shared_ptr<LoadedTwin> twin;
    LaunchShape shape;
    bool enabled = true;
  };

  // An executable graph that has no waiter.
  struct Graph {
    CUcontext context = nullptr;
    std::map<CUgraphNode, Node> nodes;  // Those with twins.
    // While there are any, a copy of the graph as it was instantiated. The host's may be gone.
    CUgraph original = nullptr;
  };

  void WatchLaunches(CallRouter& router);
  void WatchChanges(CallRouter& router);
  template <typename Handler>
  void OnSuccess(CallRouter& router, std::initializer_list<std::string_view> calls,
                 Handler handler);

  // The context must be current.
  void Instantiated(CUgraphExec executable, CUgraph graph, CUcontext context);
  // Returns why not, or nothing.
  const char* Swap(CUgraphExec executable, const KernelNode& node, bool may_write_constants);
  bool KeepOriginal(CUgraphExec executable, CUgraph graph);
  void TakeTwinsOut(CUgraphExec executable, Graph& graph);
  void Forget(CUgraphExec executable);

  // Returns whether the graph may wait.
  bool BeforeLaunch(CUgraphExec executable, const StreamKey& stream, uint32_t correlation);
  void AfterLaunch(CUgraphExec executable);
  void SetEnabled(CUgraphExec executable, CUgraphNode node, bool enabled);

  Services& services_;
  CountLog& log_;
  Owner& owner_;
  WaiterWatch& waiters_;
  WaiterCalls& waiter_calls_;
  std::map<CUgraphExec, Graph> graphs_;  // Any other may wait.
};

}  // namespace fpprobe::inject
