// Puts twins into executable graphs, in count mode. The host's own graph is left as it is.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "inject/probe/loaded_twin.h"

namespace fpprobe::inject {

// Not thread-safe.
class GraphTwins {
 public:
  // The twin for a kernel node, or null. It states its own refusals.
  using Chooser = std::function<std::shared_ptr<LoadedTwin>(Kernel&, const LaunchShape&)>;

  GraphTwins(Services& services, CountLog& log) : services_(services), log_(log) {}

  // The context must be current.
  void Instantiated(CUgraphExec executable, CUgraph graph, CUcontext context,
                    const Chooser& choose);

  // Around cuGraphLaunch.
  void BeforeLaunch(CUgraphExec executable, CUstream stream, uint32_t correlation);
  void AfterLaunch(CUgraphExec executable);

  // The host has put its own kernel back in one node, or in all, or has switched a node.
  void ForgetNode(CUgraphExec executable, CUgraphNode node);
  void Forget(CUgraphExec executable) { graphs_.erase(executable); }
  void SetEnabled(CUgraphExec executable, CUgraphNode node, bool enabled);

 private:
  struct Node {
    std::shared_ptr<LoadedTwin> twin;
    LaunchShape shape;
    bool enabled = true;
  };

  bool HasFlag(CUgraphNode node, CUkernelNodeAttrID flag) const;
  void Swap(CUgraphExec executable, CUgraphNode node, CUcontext context, bool may_write_constants,
            const Chooser& choose);

  Services& services_;
  CountLog& log_;
  std::map<CUgraphExec, std::map<CUgraphNode, Node>> graphs_;
};

}  // namespace fpprobe::inject
