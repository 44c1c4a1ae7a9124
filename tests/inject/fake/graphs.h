// The made-up driver's graphs, which hold only kernels.
#pragma once

#include <cupti.h>

#include <cstdint>
#include <functional>

namespace fpprobe::fake {

// A thousand launches of the kernel, which pass no callback.
void RunUnannouncedGraph(CUfunction function);
// Graphs, executable graphs and events that have been made and not destroyed.
int LiveGraphObjects();

// What graphs.cc needs of driver.cc. `body` is given the call's correlation id.
CUresult MakeTracedCall(CUpti_CallbackId id, const void* parameters,
                        const std::function<void(uint32_t)>& body);
void RunGraphNode(const cuLaunchKernel_params& launch, uint32_t correlation, uint64_t node_id);

}  // namespace fpprobe::fake
