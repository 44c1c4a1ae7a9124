// Reads a graph that the host has just instantiated, for the kernels that twins could stand in for.
#pragma once

#include <cuda.h>

#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "inject/cuda/call_router.h"
#include "inject/record/services.h"

namespace fpprobe::inject {

inline const std::initializer_list<std::string_view> kInstantiatingCalls = {
    "cuGraphInstantiate", "cuGraphInstantiateWithFlags", "cuGraphInstantiateWithParams"};
// Whether the call changes a node of an executable graph, which is its first argument.
bool ChangesNode(std::string_view call);

inline constexpr const char* kInUnseenGraph =
    "it is in a child, conditional or device-launchable graph, or in one that the program updated";
inline constexpr const char* kGraphWritesConstants =
    "its graph may change the __constant__ data that it reads";
inline constexpr const char* kGraphRefusedTwin = "the driver didn't take its twin into the graph";

struct Instantiation {
  // At the exit of one of kInstantiatingCalls that succeeded.
  static Instantiation Of(const CUpti_CallbackData& call);

  // Such a launch passes no callback.
  bool CanBeLaunchedFromDevice() const;

  CUgraphExec executable = nullptr;
  CUgraph graph = nullptr;
  uint64_t flags = 0;
};

struct KernelNode {
  LaunchShape Shape() const;
  // Its parameters, with that function in the kernel's place.
  CUDA_KERNEL_NODE_PARAMS With(CUfunction twin) const;

  CUgraphNode handle = nullptr;
  CUDA_KERNEL_NODE_PARAMS parameters{};
  Kernel* kernel = nullptr;
  const char* obstacle = nullptr;  // Why no twin can take its place, if so.
};

struct GraphContents {
  std::vector<KernelNode> kernels;
  bool may_write_constants = false;
  // It has an unknown kernel, or a node that holds another graph or waits for the host.
  bool has_unknown_work = false;
};

// The context must be current. Throws DriverError.
GraphContents ReadGraph(Services& services, CUgraph graph, CUcontext context);

}  // namespace fpprobe::inject
