#include "inject/callers/origin_watch.h"

#include <array>
#include <bit>
#include <string_view>
#include <utility>

#include "inject/cuda/call_kinds.h"
#include "inject/host/process.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace fpprobe::inject {
namespace {

struct OriginThread {
  std::array<uint64_t, 3> earlier_work{};  // Since the last timing mark, latest first.
  uint32_t in_a_row = 0;

  // Of the call that the thread is in.
  OriginTable::Origin* origin = nullptr;
  uint64_t key = 0;
  bool loads_kernel = false;
  bool builds_graph = false;
};
thread_local OriginThread origin_thread;

bool WaitsForGpu(std::string_view function) {
  return IsSynchronization(function) || IsBlockingCopy(function);
}

const CUpti_GraphData& GraphDataOf(const CUpti_ResourceData& resource) {
  return *static_cast<const CUpti_GraphData*>(resource.resourceDescriptor);
}

}  // namespace

void OriginWatch::Watch(CallRouter& router) {
  using Call = const CUpti_CallbackData&;
  recent_calls_ = std::make_unique<CorrelationRing>();
  reader_.LookForFrameworks();
  router.OnEnterIf(IsGraphOrTransfer,
                   [this](CUpti_CallbackId id, Call call) { Begin(call.correlationId, id, 0); });
  router.OnExitIf(IsGraphOrTransfer, [this](CUpti_CallbackId id, Call call) {
    EndCall(id, CallRouter::Succeeded(call), NowNs());
  });
  WatchTimingMarks(router);
  WatchGraphs(router);
}

// XLA and cuDNN order their streams with events that can't be timed.
void OriginWatch::WatchTimingMarks(CallRouter& router) {
  using Call = const CUpti_CallbackData&;
  router.OnExitIf(WaitsForGpu, [this](CUpti_CallbackId, Call) { NoteTimingMark(); });
  router.OnExit({"cuEventCreate"}, [this](CUpti_CallbackId, Call call) {
    const auto& [event, flags] = ParametersOf<cuEventCreate_params>(call);
    if (!CallRouter::Succeeded(call)) return;
    SlotOf(*event) = (flags & CU_EVENT_DISABLE_TIMING) != 0 ? *event : nullptr;
  });
  router.OnExit({"cuEventRecord", "cuEventRecordWithFlags"}, [this](CUpti_CallbackId, Call call) {
    CUevent event = ParametersOf<CUevent>(call);
    if (SlotOf(event) != event) NoteTimingMark();
  });
}

// The table's size is a prime, since handles are aligned addresses.
std::atomic<CUevent>& OriginWatch::SlotOf(CUevent event) {
  return untimed_events_[reinterpret_cast<uintptr_t>(event) % untimed_events_.size()];
}

void OriginWatch::WatchGraphs(CallRouter& router) {
  using Call = const CUpti_CallbackData&;
  router.OnEnter({"cuGraphAddKernelNode"}, [this](CUpti_CallbackId, Call call) {
    const CUDA_KERNEL_NODE_PARAMS* node =
        ParametersOf<cuGraphAddKernelNode_v2_params>(call).nodeParams;
    if (node == nullptr) return;
    // The first version of the structure has only `func`.
    Begin(call.correlationId,
          node->func != nullptr ? reinterpret_cast<uintptr_t>(node->func)
                                : reinterpret_cast<uintptr_t>(node->kern),
          0);
  });
  router.OnExit({"cuGraphAddKernelNode"}, [this](CUpti_CallbackId id, Call call) {
    EndCall(id, CallRouter::Succeeded(call), NowNs());
  });
  router.OnResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, [this](const CUpti_ResourceData& data) {
    OriginThread& thread = origin_thread;
    if (thread.origin == nullptr) return;
    thread.builds_graph = true;
    graphs_.NoteNode(GraphDataOf(data).node, thread.origin->id());
  });
  router.OnResource(CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED, [this](const CUpti_ResourceData& data) {
    graphs_.NoteClone(GraphDataOf(data).originalNode, GraphDataOf(data).node);
  });
}

void OriginWatch::NoteTimingMark() {
  origin_thread = {};
  policy_.NoteTimingMark();
}

void OriginWatch::BeginLaunch(const LaunchCall& call, bool loads_kernel) {
  if (!recent_calls_) return;
  if (loads_kernel) reader_.LookForFrameworks();
  Begin(call.correlation, reinterpret_cast<uintptr_t>(*call.function),
        std::bit_width(call.shape.Threads()));
  origin_thread.loads_kernel = loads_kernel;
}

void OriginWatch::Begin(uint32_t correlation, uint64_t work, uint64_t size) {
  OriginThread& thread = origin_thread;
  Autograd* const autograd = reader_.autograd();
  const BackwardStep step =
      autograd != nullptr ? autograd->RunningStep().value_or(BackwardStep{}) : BackwardStep{};
  const auto& [last, second_last, third_last] = thread.earlier_work;
  const auto marks =
      std::to_array<uint64_t>({work, size, last, second_last, third_last,
                               reinterpret_cast<uintptr_t>(__builtin_frame_address(0)),
                               reinterpret_cast<uintptr_t>(step.type), step.forward.after});
  thread.key = XXH3_64bits(marks.data(), sizeof(marks));
  thread.earlier_work = {work, last, second_last};
  thread.origin = table_.Find(thread.key);
  thread.loads_kernel = thread.builds_graph = false;
  const uint32_t id = thread.origin != nullptr ? thread.origin->id() : 0;
  recent_calls_->Note(correlation, id);
  if (autograd != nullptr) autograd->NoteLaunch(id);
}

void OriginWatch::EndCall(CUpti_CallbackId id, bool succeeded, uint64_t start_ns) {
  constexpr auto kRelaxed = std::memory_order_relaxed;
  OriginThread& thread = origin_thread;
  OriginTable::Origin* const origin = std::exchange(thread.origin, nullptr);
  if (origin == nullptr || !succeeded) return;
  // Its key holds the address of a stack, so no other thread counts it.
  const uint32_t launches = origin->launches.load(kRelaxed) + 1;
  origin->launches.store(launches, kRelaxed);
  if (!policy_.IsDue({.now_ns = start_ns,
                      .launches = launches,
                      .next_sample = origin->next_sample.load(kRelaxed),
                      .in_a_row = ++thread.in_a_row,
                      .loads_kernel = thread.loads_kernel,
                      .builds_graph = thread.builds_graph})) {
    return;
  }
  origin->next_sample = OriginPolicy::NextSampleAfter(launches, thread.key);
  const uint64_t begin_ns = NowNs();
  samples_.Add({origin->id(), cupti_.FunctionName(CUPTI_CB_DOMAIN_DRIVER_API, id), reader_.Read()});
  const uint64_t end_ns = NowNs();
  policy_.NoteSample(begin_ns, end_ns);
  writer_.AddSpan(field::SpanKind::SPAN_KIND_TOOL, begin_ns, end_ns);
}

uint32_t OriginWatch::Of(uint32_t correlation, uint64_t graph_node) {
  if (!recent_calls_) return 0;
  const uint32_t of_node = graph_node != 0 ? graphs_.Of(graph_node) : 0;
  return of_node != 0 ? of_node : recent_calls_->Find(correlation).value_or(0);
}

}  // namespace fpprobe::inject
