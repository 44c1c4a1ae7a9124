#include "inject/probe/graph_nodes.h"

#include "inject/cuda/later_constants.h"

namespace fpprobe::inject {
namespace {

bool EndsByItself(CUgraphNodeType type) {
  return type == CU_GRAPH_NODE_TYPE_EMPTY || type == CU_GRAPH_NODE_TYPE_MEMCPY ||
         type == CU_GRAPH_NODE_TYPE_MEMSET || type == CU_GRAPH_NODE_TYPE_EVENT_RECORD ||
         type == CU_GRAPH_NODE_TYPE_WAIT_EVENT || type == CU_GRAPH_NODE_TYPE_MEM_ALLOC ||
         type == CU_GRAPH_NODE_TYPE_MEM_FREE;
}

bool HasFlag(const DriverApi& driver, CUgraphNode node, CUkernelNodeAttrID flag) {
  // Each of the flags is the first int of the union.
  CUkernelNodeAttrValue value{};
  return driver.cuGraphKernelNodeGetAttribute(node, flag, &value) == CUDA_SUCCESS &&
         value.cooperative != 0;
}

// Its kernel is null if that is unknown.
KernelNode ReadKernelNode(Services& services, CUgraphNode node, CUcontext context) {
  const DriverApi& driver = services.driver;
  KernelNode found{node};
  const CUDA_KERNEL_NODE_PARAMS& parameters = found.parameters;
  if (driver.cuGraphKernelNodeGetParams(node, &found.parameters) != CUDA_SUCCESS ||
      (parameters.ctx != nullptr && parameters.ctx != context)) {
    return found;
  }
  ModuleRegistry::BeginCall();
  found.kernel = services.kernels.Resolve(
      parameters.func != nullptr ? parameters.func : reinterpret_cast<CUfunction>(parameters.kern),
      context);
  if (HasFlag(driver, node, CU_LAUNCH_ATTRIBUTE_COOPERATIVE)) {
    found.obstacle = "it is a cooperative launch";
  } else if (HasFlag(driver, node, kDeviceUpdatableNode)) {
    found.obstacle = "its graph node can be changed from the device";
  }
  return found;
}

}  // namespace

bool ChangesNode(std::string_view call) {
  return call.starts_with("cuGraphExec") && call.find("NodeSet") != std::string_view::npos;
}

Instantiation Instantiation::Of(const CUpti_CallbackData& call) {
  // Every variant begins with these two arguments.
  const auto& made = ParametersOf<cuGraphInstantiateWithFlags_params>(call);
  Instantiation instantiation{*made.phGraphExec, made.hGraph};
  const std::string_view name = call.functionName;
  if (name.starts_with("cuGraphInstantiateWithFlags")) {
    instantiation.flags = made.flags;
  } else if (name.starts_with("cuGraphInstantiateWithParams")) {
    instantiation.flags =
        ParametersOf<cuGraphInstantiateWithParams_params>(call).instantiateParams->flags;
  }
  return instantiation;
}

bool Instantiation::CanBeLaunchedFromDevice() const {
  return (flags & CUDA_GRAPH_INSTANTIATE_FLAG_DEVICE_LAUNCH) != 0;
}

LaunchShape KernelNode::Shape() const {
  return {.grid = {parameters.gridDimX, parameters.gridDimY, parameters.gridDimZ},
          .block = {parameters.blockDimX, parameters.blockDimY, parameters.blockDimZ},
          .dynamic_shared_bytes = parameters.sharedMemBytes};
}

CUDA_KERNEL_NODE_PARAMS KernelNode::With(CUfunction twin) const {
  CUDA_KERNEL_NODE_PARAMS changed = parameters;
  changed.func = twin;
  changed.kern = nullptr;
  changed.ctx = nullptr;
  return changed;
}

GraphContents ReadGraph(Services& services, CUgraph graph, CUcontext context) {
  const DriverApi& driver = services.driver;
  GraphContents contents;
  size_t count = 0;
  if (driver.cuGraphGetNodes(graph, nullptr, &count) != CUDA_SUCCESS || count == 0) {
    return {.has_unknown_work = true};
  }
  std::vector<CUgraphNode> nodes(count);
  driver.Check(driver.cuGraphGetNodes(graph, nodes.data(), &count), "cuGraphGetNodes");
  for (CUgraphNode node : nodes) {
    CUgraphNodeType type = CU_GRAPH_NODE_TYPE_EMPTY;
    driver.Check(driver.cuGraphNodeGetType(node, &type), "cuGraphNodeGetType");
    if (type != CU_GRAPH_NODE_TYPE_KERNEL) {
      contents.may_write_constants |= type != CU_GRAPH_NODE_TYPE_EMPTY;
      contents.has_unknown_work |= !EndsByItself(type);
      continue;
    }
    const KernelNode found = ReadKernelNode(services, node, context);
    contents.has_unknown_work |= found.kernel == nullptr;
    if (found.kernel != nullptr) contents.kernels.push_back(found);
  }
  return contents;
}

}  // namespace fpprobe::inject
