#include "inject/probe/graph_twins.h"

#include <vector>

#include "inject/cuda/later_constants.h"
#include "inject/host/process.h"
#include "inject/trace/timed_span.h"

namespace fpprobe::inject {
namespace {

// Such a launch passes no callback, in which to copy constants and count it.
bool CanBeLaunchedFromDevice(const CUpti_CallbackData& instantiation) {
  const std::string_view name = instantiation.functionName;
  uint64_t flags = 0;
  if (name.starts_with("cuGraphInstantiateWithFlags")) {
    flags = ParametersOf<cuGraphInstantiateWithFlags_params>(instantiation).flags;
  } else if (name.starts_with("cuGraphInstantiateWithParams")) {
    flags =
        ParametersOf<cuGraphInstantiateWithParams_params>(instantiation).instantiateParams->flags;
  }
  return (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0;
}

}  // namespace

template <typename Handler>
void GraphTwins::OnSuccess(CallRouter& router, std::initializer_list<std::string_view> calls,
                           Handler handler) {
  router.OnExit(calls, [this, handler](CUpti_CallbackId, const CUpti_CallbackData& call) {
    if (!CallRouter::Succeeded(call)) return;
    if (const auto lock = owner_.LockForGraphs()) handler(call);
  });
}

GraphTwins::GraphTwins(Services& services, CountLog& log, CallRouter& router, Owner& owner)
    : services_(services), log_(log), owner_(owner) {
  // Every variant begins with these two arguments.
  OnSuccess(router,
            {"cuGraphInstantiate", "cuGraphInstantiateWithFlags", "cuGraphInstantiateWithParams"},
            [this](const CUpti_CallbackData& call) {
              const auto& made = ParametersOf<cuGraphInstantiateWithFlags_params>(call);
              if (CanBeLaunchedFromDevice(call)) return;
              const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_TOOL);
              const RelaxedCapture relaxed(services_.driver);
              Instantiated(*made.phGraphExec, made.hGraph, call.context);
            });
  if (services.settings.mode == Mode::kCount) WatchLaunchesAndChanges(router);
}

void GraphTwins::WatchLaunchesAndChanges(CallRouter& router) {
  router.OnEnter({"cuGraphLaunch"}, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    const auto& launch = ParametersOf<cuGraphLaunch_params>(call);
    if (const auto lock = owner_.LockForGraphs()) {
      BeforeLaunch(launch.hGraph, ExplicitStream(launch.hStream, call), call.correlationId);
    }
  });
  OnSuccess(router, {"cuGraphLaunch"}, [this](const CUpti_CallbackData& call) {
    AfterLaunch(ParametersOf<CUgraphExec>(call));
    owner_.TwinsWereLaunched();
  });
  OnSuccess(
      router, {"cuGraphExecDestroy", "cuGraphExecUpdate"},
      [this](const CUpti_CallbackData& call) { graphs_.erase(ParametersOf<CUgraphExec>(call)); });
  OnSuccess(router, {"cuGraphExecKernelNodeSetParams", "cuGraphExecNodeSetParams"},
            [this](const CUpti_CallbackData& call) {
              // Both begin with these two arguments, and CUDA 12.0 has only this one.
              const auto& change = ParametersOf<cuGraphExecKernelNodeSetParams_v2_params>(call);
              ForgetNode(change.hGraphExec, change.hNode);
            });
  OnSuccess(router, {"cuGraphNodeSetEnabled"}, [this](const CUpti_CallbackData& call) {
    const auto& change = ParametersOf<cuGraphNodeSetEnabled_params>(call);
    SetEnabled(change.hGraphExec, change.hNode, change.isEnabled != 0);
  });
}

// It goes by what has run, since the driver shows nobody the body of a conditional node.
void GraphTwins::ExplainUnprobed() {
  for (const uint32_t function_id : services_.launches.TakeUnprobedInGraphs()) {
    if (services_.settings.mode != Mode::kCount) {
      log_.AddRefusal(function_id, "it is in a graph, which only FPPROBE_MODE=count probes");
    } else if (!log_.HasRefusal(function_id)) {
      log_.AddRefusal(function_id,
                      "it is in a child, conditional or device-launchable graph, or in one that "
                      "the program updated");
    }
  }
}

void GraphTwins::Instantiated(CUgraphExec executable, CUgraph graph, CUcontext context) {
  graphs_.erase(executable);
  const DriverApi& driver = services_.driver;
  size_t count = 0;
  if (driver.cuGraphGetNodes(graph, nullptr, &count) != CUDA_SUCCESS || count == 0) return;
  std::vector<CUgraphNode> nodes(count);
  driver.Check(driver.cuGraphGetNodes(graph, nodes.data(), &count), "cuGraphGetNodes");
  std::vector<CUgraphNode> kernels;
  bool may_write_constants = false;
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    driver.Check(driver.cuGraphNodeGetType(node, &type), "cuGraphNodeGetType");
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) kernels.push_back(node);
    may_write_constants |= type != CU_GRAPH_NODE_TYPE_KERNEL && type != CU_GRAPH_NODE_TYPE_EMPTY;
  }
  for (CUgraphNode node : kernels) Swap(executable, node, context, may_write_constants);
}

bool GraphTwins::HasFlag(CUgraphNode node, CUkernelNodeAttrID flag) const {
  // Each of the flags is the first int of the union.
  CUkernelNodeAttrValue value{};
  return services_.driver.cuGraphKernelNodeGetAttribute(node, flag, &value) == CUDA_SUCCESS &&
         value.cooperative != 0;
}

void GraphTwins::Swap(CUgraphExec executable, CUgraphNode node, CUcontext context,
                      bool may_write_constants) {
  const DriverApi& driver = services_.driver;
  CUDA_KERNEL_NODE_PARAMS parameters{};
  if (driver.cuGraphKernelNodeGetParams(node, &parameters) != CUDA_SUCCESS ||
      (parameters.ctx != nullptr && parameters.ctx != context)) {
    return;
  }
  ModuleRegistry::BeginCall();
  Kernel* kernel = services_.kernels.Resolve(
      parameters.func != nullptr ? parameters.func : reinterpret_cast<CUfunction>(parameters.kern),
      context);
  if (kernel == nullptr) return;
  const auto refuse = [&](const char* reason) { log_.AddRefusal(kernel->function_id, reason); };
  if (HasFlag(node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE)) return refuse("it is a cooperative launch");
  if (HasFlag(node, kDeviceUpdatableNode)) {
    return refuse("its graph node can be changed from the device");
  }
  const LaunchShape shape = {
      .grid = {parameters.gridDimX, parameters.gridDimY, parameters.gridDimZ},
      .block = {parameters.blockDimX, parameters.blockDimY, parameters.blockDimZ},
      .dynamic_shared_bytes = parameters.sharedMemBytes};
  const std::shared_ptr<LoadedTwin> twin = owner_.TwinForNode(*kernel, shape);
  if (twin == nullptr) return;
  if (may_write_constants && !twin->code.constant_copies.empty()) {
    return refuse("its graph may change the __constant__ data that it reads");
  }
  parameters.func = twin->function;
  parameters.kern = nullptr;
  parameters.ctx = nullptr;
  if (driver.cuGraphExecKernelNodeSetParams(executable, node, &parameters) != CUDA_SUCCESS) {
    return refuse("the driver didn't take its twin into the graph");
  }
  graphs_[executable][node] = {twin, shape};
}

void GraphTwins::BeforeLaunch(CUgraphExec executable, CUstream stream, uint32_t correlation) {
  const auto graph = graphs_.find(executable);
  if (graph == graphs_.end()) return;
  for (const auto& [handle, node] : graph->second) {
    node.twin->overlapped = true;
    node.twin->CopyConstants(services_, stream, correlation);
  }
}

void GraphTwins::AfterLaunch(CUgraphExec executable) {
  const auto graph = graphs_.find(executable);
  if (graph == graphs_.end()) return;
  const uint64_t now = NowNs();
  for (const auto& [handle, node] : graph->second) {
    if (node.enabled) node.twin->unread.Add({.launches = 1, .first_ns = now, .shape = node.shape});
  }
}

void GraphTwins::ForgetNode(CUgraphExec executable, CUgraphNode node) {
  if (const auto graph = graphs_.find(executable); graph != graphs_.end())
    graph->second.erase(node);
}

void GraphTwins::SetEnabled(CUgraphExec executable, CUgraphNode node, bool enabled) {
  const auto graph = graphs_.find(executable);
  if (graph != graphs_.end() && graph->second.contains(node)) graph->second[node].enabled = enabled;
}

}  // namespace fpprobe::inject
