#include "tests/inject/fake/graphs.h"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <string>
#include <vector>

#include "sass/rewrite/twin_name.h"
#include "sass/sampling/sample_request.h"
#include "tests/inject/fake/events.h"
#include "tests/inject/fake/handles.h"
#include "tests/inject/fake/twin_support.h"

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

// As in the real driver, it has its own copy of the arguments. Its kernel takes one pointer.
struct CUgraphNode_st {
  void Set(const CUDA_KERNEL_NODE_PARAMS& given) {
    parameters = given;
    std::memcpy(&argument, given.kernelParams[0], sizeof(argument));
    if (fpprobe::sass::TagOfTwin(given.func->name)) {
      std::memcpy(&request, given.kernelParams[1], sizeof(request));
    }
  }

  void** Arguments() {
    pointers = {&argument, &request};
    return pointers.data();
  }

  uint64_t id = 0;
  CUgraphNode original = nullptr;  // If it is in a clone.
  CUDA_KERNEL_NODE_PARAMS parameters{};
  uint64_t argument = 0;
  fpprobe::sass::SampleRequest request;
  std::vector<void*> pointers;
};

struct CUgraph_st {
  std::deque<CUgraphNode_st> nodes;
};

struct CUgraphExec_st {
  std::deque<CUgraphNode_st> nodes;
};

namespace fpprobe::fake {
namespace {

std::atomic<int> live_objects = 0;

void AnnounceNode(CUgraphNode node, CUgraphNode original) {
  static std::atomic<uint64_t> last_id = 0;
  node->id = ++last_id;
  CUpti_GraphData data{.node = node, .originalNode = original};
  AnnounceResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, {.resourceDescriptor = &data});
  if (original == nullptr) return;
  AnnounceResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, {.resourceDescriptor = &data});
}

template <typename Object>
Object* MakeObject(CUgraph original) {
  ++live_objects;
  auto* object = new Object;
  if (original == nullptr) return object;
  for (CUgraphNode_st& node : original->nodes)
    AnnounceNode(&object->nodes.emplace_back(node), &node);
  return object;
}

template <typename Object>
void DestroyObject(Object* object) {
  --live_objects;
  delete object;
}

bool HasTwin(const CUgraph_st& graph) {
  return std::ranges::any_of(graph.nodes, [](const CUgraphNode_st& node) {
    return sass::TagOfTwin(node.parameters.func->name).has_value();
  });
}

}  // namespace

int LiveGraphObjects() { return live_objects + LiveEvents(); }

extern "C" {

CUresult cuGraphCreate(CUgraph* graph, unsigned /*flags*/) {
  *graph = MakeObject<CUgraph_st>(nullptr);
  return CUDA_SUCCESS;
}

CUresult cuGraphAddKernelNode(CUgraphNode* node, CUgraph graph, const CUgraphNode* /*after*/,
                              size_t /*count*/, const CUDA_KERNEL_NODE_PARAMS* parameters) {
  const cuGraphAddKernelNode_v2_params call{.phGraphNode = node, .nodeParams = parameters};
  return MakeTracedCall(CUPTI_DRIVER_TRACE_CBID_cuGraphAddKernelNode_v2, &call,
                        [&](uint32_t /*correlation*/) {
                          *node = &graph->nodes.emplace_back();
                          (*node)->Set(*parameters);
                          AnnounceNode(*node, nullptr);
                        });
}

CUptiResult cuptiGetGraphNodeId(CUgraphNode node, uint64_t* id) {
  *id = node->id;
  return CUPTI_SUCCESS;
}

CUresult cuGraphClone(CUgraph* clone, CUgraph graph) {
  if (const CUresult result = SupportFor("cuGraphClone"); result != CUDA_SUCCESS) return result;
  *clone = MakeObject<CUgraph_st>(graph);
  for (size_t i = 0; i < graph->nodes.size(); ++i) (*clone)->nodes[i].original = &graph->nodes[i];
  return CUDA_SUCCESS;
}

CUresult cuGraphDestroy(CUgraph graph) {
  DestroyObject(graph);
  return CUDA_SUCCESS;
}

CUresult cuGraphGetNodes(CUgraph graph, CUgraphNode* nodes, size_t* count) {
  if (nodes == nullptr) *count = graph->nodes.size();
  for (size_t i = 0; nodes != nullptr && i < *count; ++i) nodes[i] = &graph->nodes.at(i);
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeGetType(CUgraphNode /*node*/, CUgraphNodeType* type) {
  *type = CU_GRAPH_NODE_TYPE_KERNEL;
  return CUDA_SUCCESS;
}

CUresult cuGraphNodeFindInClone(CUgraphNode* found, CUgraphNode original, CUgraph clone) {
  const auto node = std::ranges::find(clone->nodes, original, &CUgraphNode_st::original);
  if (node == clone->nodes.end()) return CUDA_ERROR_INVALID_VALUE;
  *found = &*node;
  return SupportFor("cuGraphNodeFindInClone");
}

CUresult cuGraphKernelNodeGetParams(CUgraphNode node, CUDA_KERNEL_NODE_PARAMS* parameters) {
  *parameters = node->parameters;
  parameters->kernelParams = node->Arguments();
  return CUDA_SUCCESS;
}

CUresult cuGraphKernelNodeSetParams(CUgraphNode node, const CUDA_KERNEL_NODE_PARAMS* parameters) {
  // The program's own graph must stay as it is.
  if (node->original == nullptr) std::abort();
  const CUresult result = SupportFor("cuGraphKernelNodeSetParams");
  if (result == CUDA_SUCCESS) node->Set(*parameters);
  return result;
}

CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph,
                                     unsigned long long flags) {  // NOLINT(google-runtime-int)
  const CUresult result =
      HasTwin(*graph) ? SupportFor("cuGraphInstantiateWithFlags") : CUDA_SUCCESS;
  if (result != CUDA_SUCCESS) return result;
  const cuGraphInstantiateWithFlags_params parameters{executable, graph, flags};
  return MakeTracedCall(
      CUPTI_DRIVER_TRACE_CBID_cuGraphInstantiateWithFlags, &parameters,
      [&](uint32_t /*correlation*/) { *executable = MakeObject<CUgraphExec_st>(graph); });
}

// It changes the first node, whichever is named.
CUresult cuGraphExecKernelNodeSetParams(CUgraphExec executable, CUgraphNode node,
                                        const CUDA_KERNEL_NODE_PARAMS* changed) {
  const cuGraphExecKernelNodeSetParams_v2_params parameters{executable, node, changed};
  return MakeTracedCall(CUPTI_DRIVER_TRACE_CBID_cuGraphExecKernelNodeSetParams_v2, &parameters,
                        [&](uint32_t /*correlation*/) { executable->nodes.at(0).Set(*changed); });
}

CUresult cuGraphExecDestroy(CUgraphExec executable) {
  return MakeTracedCall(CUPTI_DRIVER_TRACE_CBID_cuGraphExecDestroy, &executable,
                        [&](uint32_t /*correlation*/) { DestroyObject(executable); });
}

CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) {
  cuGraphLaunch_params launch{executable, stream};
  const CUresult result =
      MakeTracedCall(CUPTI_DRIVER_TRACE_CBID_cuGraphLaunch, &launch, [&](uint32_t correlation) {
        for (CUgraphNode_st& node : launch.hGraph->nodes) {
          const CUDA_KERNEL_NODE_PARAMS& kernel = node.parameters;
          RunGraphNode({kernel.func, kernel.gridDimX, kernel.gridDimY, kernel.gridDimZ,
                        kernel.blockDimX, kernel.blockDimY, kernel.blockDimZ, kernel.sharedMemBytes,
                        stream, node.Arguments(), nullptr},
                       correlation, node.id);
        }
      });
  // A subscriber that replaces the graph must put it back.
  if (launch.hGraph != executable) std::abort();
  return result;
}

}  // extern "C"
}  // namespace fpprobe::fake
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
