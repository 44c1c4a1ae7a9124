#include "inject/probe/graph_twins.h"

#include <optional>
#include <utility>

#include "inject/host/process.h"
#include "inject/trace/timed_span.h"

namespace fpprobe::inject {
namespace {

// Between the two callbacks of a launch of a graph with twins.
thread_local std::optional<StreamKey> twins_on_thread;

}  // namespace

template <typename Handler>
void GraphTwins::OnSuccess(CallRouter& router, std::initializer_list<std::string_view> calls,
                           Handler handler) {
  router.OnExit(calls, [this, handler](CUpti_CallbackId, const CUpti_CallbackData& call) {
    if (!CallRouter::Succeeded(call)) return;
    if (const auto lock = owner_.LockForGraphs()) handler(call);
  });
}

GraphTwins::GraphTwins(Services& services, CountLog& log, CallRouter& router, Owner& owner,
                       WaiterWatch& waiters, WaiterCalls& waiter_calls)
    : services_(services),
      log_(log),
      owner_(owner),
      waiters_(waiters),
      waiter_calls_(waiter_calls) {
  OnSuccess(router, kInstantiatingCalls, [this](const CUpti_CallbackData& call) {
    const auto made = Instantiation::Of(call);
    graphs_.erase(made.executable);
    if (made.CanBeLaunchedFromDevice()) return;
    const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_TOOL);
    const RelaxedCapture relaxed(services_.driver);
    Instantiated(made.executable, made.graph, call.context);
  });
  WatchLaunches(router);
  WatchChanges(router);
}

void GraphTwins::WatchLaunches(CallRouter& router) {
  router.OnEnter({"cuGraphLaunch"}, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    const auto& launch = ParametersOf<cuGraphLaunch_params>(call);
    const auto stream = StreamKey::Of(call.context, ExplicitStream(launch.hStream, call));
    auto lock = owner_.LockForGraphs();
    if (!lock || !BeforeLaunch(launch.hGraph, stream, call.correlationId)) return;
    lock.unlock();
    waiter_calls_.BeforeLaunch(stream);
  });
  router.OnExit({"cuGraphLaunch"}, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    waiter_calls_.AfterCall();
    const std::optional<StreamKey> stream = std::exchange(twins_on_thread, std::nullopt);
    if (!stream) return;
    const RelaxedCapture relaxed(services_.driver);
    waiters_.EndTwin(*stream);
    if (!CallRouter::Succeeded(call)) return;
    const auto lock = owner_.LockForGraphs();
    AfterLaunch(ParametersOf<CUgraphExec>(call));
    owner_.TwinsWereLaunched();
  });
}

void GraphTwins::WatchChanges(CallRouter& router) {
  // Each of the calls on an executable graph has that as its first argument.
  OnSuccess(router, {"cuGraphExecDestroy", "cuGraphExecUpdate"},
            [this](const CUpti_CallbackData& call) { Forget(ParametersOf<CUgraphExec>(call)); });
  // The twins go before a node is changed, since putting the original back later would undo that.
  router.OnEnterIf(ChangesNode, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    const auto lock = owner_.LockForGraphs();
    const auto graph = lock ? graphs_.find(ParametersOf<CUgraphExec>(call)) : graphs_.end();
    if (graph == graphs_.end()) return;
    TakeTwinsOut(graph->first, graph->second);
    graphs_.erase(graph);
  });
  // So they do while the original's kernels are all still there.
  router.OnEnter({"cuModuleUnload", "cuLibraryUnload"},
                 [this](CUpti_CallbackId, const CUpti_CallbackData&) {
                   const auto lock = owner_.LockForGraphs();
                   if (!lock) return;
                   for (auto& [executable, graph] : graphs_) TakeTwinsOut(executable, graph);
                 });
  OnSuccess(router, {"cuGraphNodeSetEnabled"}, [this](const CUpti_CallbackData& call) {
    const auto& change = ParametersOf<cuGraphNodeSetEnabled_params>(call);
    SetEnabled(change.hGraphExec, change.hNode, change.isEnabled != 0);
  });
}

// It goes by what has run, since the driver shows nobody the body of a conditional node.
void GraphTwins::ExplainUnprobed() {
  for (const uint32_t function_id : services_.launches.TakeUnprobedInGraphs()) {
    if (!log_.HasRefusal(function_id)) log_.AddRefusal(function_id, kInUnseenGraph);
  }
}

void GraphTwins::Instantiated(CUgraphExec executable, CUgraph graph, CUcontext context) {
  const auto [kernels, may_write_constants, has_unknown_work] =
      ReadGraph(services_, graph, context);
  bool may_wait = has_unknown_work;
  for (const KernelNode& node : kernels) may_wait |= owner_.MayWait(*node.kernel);
  if (!may_wait) graphs_[executable] = {.context = context};
  const char* refusal = nullptr;
  if (may_wait) {
    refusal = "other work in its graph may be waiting for it";
  } else if (!KeepOriginal(executable, graph)) {
    refusal = "its graph can't be copied, so its twin couldn't be taken out again";
  }
  for (const KernelNode& node : kernels) {
    const char* reason = refusal != nullptr ? refusal : Swap(executable, node, may_write_constants);
    if (reason != nullptr) log_.AddRefusal(node.kernel->function_id, reason);
  }
}

bool GraphTwins::KeepOriginal(CUgraphExec executable, CUgraph graph) {
  const DriverApi& driver = services_.driver;
  CUgraph copy = nullptr;
  if (driver.cuGraphClone(&copy, graph) != CUDA_SUCCESS) return false;
  CUgraphExecUpdateResultInfo outcome{};
  if (driver.cuGraphExecUpdate(executable, copy, &outcome) != CUDA_SUCCESS) {
    driver.cuGraphDestroy(copy);
    return false;
  }
  graphs_[executable].original = copy;
  return true;
}

void GraphTwins::TakeTwinsOut(CUgraphExec executable, Graph& graph) {
  if (graph.original == nullptr) return;
  const DriverApi& driver = services_.driver;
  const RelaxedCapture relaxed(driver);
  CUgraphExecUpdateResultInfo outcome{};
  const CUresult updated = driver.cuGraphExecUpdate(executable, graph.original, &outcome);
  driver.cuGraphDestroy(std::exchange(graph.original, nullptr));
  // Twins that stay in must still be given their constants.
  driver.Check(updated, "cuGraphExecUpdate");
  graph.nodes.clear();
}

void GraphTwins::Forget(CUgraphExec executable) {
  const auto graph = graphs_.extract(executable);
  if (graph && graph.mapped().original != nullptr) {
    services_.driver.cuGraphDestroy(graph.mapped().original);
  }
}

void GraphTwins::ForgetContext(CUcontext context) {
  std::erase_if(graphs_, [&](const auto& item) { return item.second.context == context; });
}

const char* GraphTwins::Swap(CUgraphExec executable, const KernelNode& node,
                             bool may_write_constants) {
  if (node.obstacle != nullptr) return node.obstacle;
  const std::shared_ptr<LoadedTwin> twin = owner_.TwinForNode(*node.kernel, node.Shape());
  if (twin == nullptr) return nullptr;
  if (may_write_constants && !twin->code.constant_copies.empty()) return kGraphWritesConstants;
  const CUDA_KERNEL_NODE_PARAMS parameters = node.With(twin->function);
  if (services_.driver.cuGraphExecKernelNodeSetParams(executable, node.handle, &parameters) !=
      CUDA_SUCCESS) {
    return kGraphRefusedTwin;
  }
  graphs_[executable].nodes[node.handle] = {twin, node.Shape()};
  return nullptr;
}

bool GraphTwins::BeforeLaunch(CUgraphExec executable, const StreamKey& stream,
                              uint32_t correlation) {
  const auto found = graphs_.find(executable);
  if (found == graphs_.end()) return true;
  Graph& graph = found->second;
  if (graph.nodes.empty()) return false;
  const RelaxedCapture relaxed(services_.driver);
  for (const auto& [handle, node] : graph.nodes) {
    node.twin->overlapped = true;
    node.twin->CopyConstants(services_, stream.stream, correlation);
  }
  if (waiters_.AdmitTwin(stream)) {
    twins_on_thread = stream;
  } else {
    for (const auto& [handle, node] : graph.nodes) {
      log_.AddRefusal(node.twin->function_id, kWaiterUnfinished);
    }
    TakeTwinsOut(executable, graph);
  }
  return false;
}

void GraphTwins::AfterLaunch(CUgraphExec executable) {
  const auto graph = graphs_.find(executable);
  if (graph == graphs_.end()) return;
  const uint64_t now = NowNs();
  for (const auto& [handle, node] : graph->second.nodes) {
    if (node.enabled) node.twin->unread.Add({.launches = 1, .first_ns = now, .shape = node.shape});
  }
}

void GraphTwins::SetEnabled(CUgraphExec executable, CUgraphNode node, bool enabled) {
  const auto graph = graphs_.find(executable);
  if (graph == graphs_.end()) return;
  const auto found = graph->second.nodes.find(node);
  if (found != graph->second.nodes.end()) found->second.enabled = enabled;
}

}  // namespace fpprobe::inject
