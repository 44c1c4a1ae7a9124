#include "inject/probe/graph_sampler.h"

#include <algorithm>
#include <set>
#include <utility>

#include "inject/probe/sample_policy.h"
#include "inject/probe/stream_watch.h"
#include "inject/probe/twin_parameters.h"
#include "inject/trace/timed_span.h"

namespace fpprobe::inject {
namespace {

// Between the two callbacks of a launch of a graph that has twins.
struct GraphOnThread {
  CUgraphExec executable;  // The host's.
  Schedule::Turn turn;
  bool stream_was_busy;
  bool swapped;
};
thread_local GraphOnThread graph_on_thread;

}  // namespace

GraphSampler::GraphSampler(Services& services, CountLog& log, CallRouter& router, TwinCache& cache,
                           TwinFitter& fitter, SampleLog& samples, KernelMeeting meet)
    : services_(services),
      log_(log),
      cache_(cache),
      fitter_(fitter),
      samples_(samples),
      meet_(std::move(meet)) {
  router.OnExit(kInstantiatingCalls, [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
    if (!CallRouter::Succeeded(call) || services_.writer.is_cut()) return;
    const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_TOOL);
    const RelaxedCapture relaxed(services_.driver);
    const auto lock = cache_.Lock();
    Instantiated(Instantiation::Of(call), call.context);
  });
  router.OnEnter({"cuGraphLaunch"},
                 [this](CUpti_CallbackId, const CUpti_CallbackData& call) { BeforeLaunch(call); });
  router.OnExit({"cuGraphLaunch"},
                [this](CUpti_CallbackId, const CUpti_CallbackData& call) { AfterLaunch(call); });
  WatchChanges(router);
}

void GraphSampler::WatchChanges(CallRouter& router) {
  router.OnEnterIf(
      [](std::string_view name) {
        return ChangesNode(name) || name.starts_with("cuGraphExecUpdate") ||
               name == "cuGraphNodeSetEnabled" || name == "cuGraphExecDestroy";
      },
      [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
        const auto lock = cache_.Lock();
        const auto graph = graphs_.find(ParametersOf<CUgraphExec>(call));
        if (graph == graphs_.end()) return;
        const bool destroyed = std::string_view(call.functionName) == "cuGraphExecDestroy";
        for (const SampleLog::Entry& entry : graph->second.twins) {
          if (!destroyed) log_.AddRefusal(entry.twin->function_id, kInUnseenGraph);
        }
        GiveUpTwins(graph->second);
        if (!destroyed) return;
        services_.driver.cuEventDestroy(graph->second.after_twins);
        graphs_.erase(graph);
      });
  router.OnEnter({"cuModuleUnload", "cuLibraryUnload"},
                 [this](CUpti_CallbackId, const CUpti_CallbackData&) {
                   const auto lock = cache_.Lock();
                   for (auto& [executable, graph] : graphs_) GiveUpTwins(graph);
                 });
}

void GraphSampler::GiveUpTwins(Graph& graph) {
  if (graph.with_twins == nullptr) return;
  const RelaxedCapture relaxed(services_.driver);
  // A launch that is under way still ends.
  services_.driver.cuGraphExecDestroy(std::exchange(graph.with_twins, nullptr));
  graph.twins.clear();
}

void GraphSampler::ForgetContext(CUcontext context) {
  std::erase_if(graphs_, [&](const auto& item) { return item.second.context == context; });
}

void GraphSampler::ExplainUnprobed() {
  for (const uint32_t function_id : services_.launches.TakeUnprobedInGraphs()) {
    const auto lock = cache_.Lock();
    if (!graphs_with_twin_.contains(function_id) && !log_.HasRefusal(function_id)) {
      log_.AddRefusal(function_id, kInUnseenGraph);
    }
  }
}

std::vector<KernelNode> GraphSampler::ChooseNodes(const GraphContents& contents) {
  // A program that instantiates again and again must not pay twice each time.
  constexpr int kMostGraphsForKernel = 4;
  std::vector<KernelNode> nodes = contents.kernels;
  std::ranges::stable_sort(nodes, std::greater(), [&](const KernelNode& node) {
    const LaunchShape shape = node.Shape();
    return std::pair(services_.launches.feedback().ShortestNs(node.kernel->function_id, shape),
                     shape.Threads());
  });
  std::vector<KernelNode> chosen;
  std::set<uint32_t> met;
  for (const KernelNode& node : nodes) {
    const uint32_t function_id = node.kernel->function_id;
    const auto earlier = graphs_with_twin_.find(function_id);
    if (node.obstacle != nullptr) {
      log_.AddRefusal(function_id, node.obstacle);
    } else if (met.insert(function_id).second && !meet_(*node.kernel, node.Shape()).ruled_out &&
               (earlier == graphs_with_twin_.end() || earlier->second < kMostGraphsForKernel)) {
      chosen.push_back(node);
    }
  }
  return chosen;
}

void GraphSampler::Instantiated(const Instantiation& made, CUcontext context) {
  constexpr size_t kFewNodes = 4;
  const DriverApi& driver = services_.driver;
  graphs_.erase(made.executable);
  if (made.CanBeLaunchedFromDevice()) return;
  const GraphContents contents = ReadGraph(services_, made.graph, context);
  const std::vector<KernelNode> nodes = ChooseNodes(contents);
  if (nodes.empty()) return;

  Graph& graph = graphs_[made.executable];
  graph.context = context;
  CUgraph copy = nullptr;
  const bool copied = driver.cuGraphClone(&copy, made.graph) == CUDA_SUCCESS;
  for (const KernelNode& node : nodes) {
    const std::string refusal =
        copied ? AddTwin(graph, copy, node, nodes.size() <= kFewNodes, contents.may_write_constants)
               : "its graph can't be copied";
    if (!refusal.empty()) log_.AddRefusal(node.kernel->function_id, refusal);
  }
  const bool instantiated =
      !graph.twins.empty() &&
      driver.cuEventCreate(&graph.after_twins, CU_EVENT_DISABLE_TIMING) == CUDA_SUCCESS &&
      driver.cuGraphInstantiateWithFlags(
          &graph.with_twins, copy, made.flags & ~uint64_t{CUDA_GRAPH_INSTANTIATE_FLAG_UPLOAD}) ==
          CUDA_SUCCESS;
  if (copied) driver.cuGraphDestroy(copy);
  for (const SampleLog::Entry& entry : graph.twins) {
    ++graphs_with_twin_[entry.twin->function_id];
    if (!instantiated) log_.AddRefusal(entry.twin->function_id, kGraphRefusedTwin);
  }
  if (instantiated) return;
  if (graph.after_twins != nullptr) driver.cuEventDestroy(graph.after_twins);
  graphs_.erase(made.executable);
}

std::string GraphSampler::AddTwin(Graph& graph, CUgraph copy, const KernelNode& node,
                                  bool is_one_of_few, bool may_write_constants) {
  Kernel& kernel = *node.kernel;
  const auto [refusal, twin, facts] = fitter_.For(kernel, node.parameters.func, node.Shape());
  if (!facts) return refusal;
  if (may_write_constants && facts->constant_copies != 0) return kGraphWritesConstants;
  const bool stress = services_.settings.stress_twins;
  const uint64_t shortest_ns = ShortestNs(*facts, /*stream_is_busy=*/true);
  const uint64_t least_ns = services_.launches.feedback()
                                .ShortestNs(kernel.function_id, facts->shape)
                                .value_or(GuessNodeNs(*facts, is_one_of_few));
  if (least_ns < shortest_ns && !stress) return kTooShort;

  // Its pages are held for as long as the graph lives.
  auto place = samples_.Reserve(
      graph.context,
      stress ? ChooseStressSamples(*facts, 1) : ChooseSamples(*facts, least_ns, 1, 0),
      /*is_first=*/false);
  if (!place) return samples_.WhyNoPlace(graph.context);
  TwinParameters parameters(facts->map, place->sample.request, node.parameters.kernelParams,
                            node.parameters.extra);
  CUDA_KERNEL_NODE_PARAMS changed = node.With(twin->function);
  changed.kernelParams = parameters.pointers();
  changed.extra = parameters.extra();
  CUgraphNode in_copy = nullptr;
  if (!parameters.IsWhole() ||
      services_.driver.cuGraphNodeFindInClone(&in_copy, node.handle, copy) != CUDA_SUCCESS ||
      services_.driver.cuGraphKernelNodeSetParams(in_copy, &changed) != CUDA_SUCCESS) {
    return kGraphRefusedTwin;
  }
  graph.twins.push_back(
      {std::move(*place), twin, kernel.probes, {.launches = 1, .shape = facts->shape}});
  graph.shortest_ns += shortest_ns;
  return "";
}

bool GraphSampler::IsLongEnough(const Graph& graph, const Schedule::Turn& turn,
                                bool stream_is_busy) const {
  uint64_t known_ns = 0;
  for (const SampleLog::Entry& entry : graph.twins) {
    known_ns += services_.launches.feedback()
                    .ShortestNs(entry.twin->function_id, entry.launch.shape.value())
                    .value_or(0);
  }
  const uint64_t seen_ns = SeenNs({.watched = graph.schedule.WatchedFor(turn, {}),
                                   .stream_is_busy = stream_is_busy,
                                   .was_sampled = graph.schedule.probes() != 0});
  return std::max(known_ns, seen_ns) >= graph.shortest_ns || services_.settings.stress_twins;
}

void GraphSampler::BeforeLaunch(const CUpti_CallbackData& call) {
  graph_on_thread = {};
  const DriverApi& driver = services_.driver;
  const auto& launch = ParametersOf<cuGraphLaunch_params>(call);
  const auto lock = cache_.Lock();
  const auto found = graphs_.find(launch.hGraph);
  if (found == graphs_.end()) return;
  Graph& graph = found->second;
  const auto stream = StreamKey::Of(call.context, ExplicitStream(launch.hStream, call));
  const bool in_same_stream = std::exchange(graph.last_stream, stream) == stream;
  if (std::exchange(graph.twins_were_last, false) && !in_same_stream) {
    driver.cuStreamWaitEvent(stream.stream, graph.after_twins, 0);
  }
  const Schedule::Turn turn = graph.schedule.Next({});
  const bool due = (turn.due || services_.settings.stress_twins) && in_same_stream;
  if (graph.with_twins == nullptr || (!due && !turn.first_of_shape) ||
      call.context != graph.context || services_.writer.is_cut() ||
      driver.IsBeingCaptured(stream.stream)) {
    return;
  }

  const RelaxedCapture relaxed(driver);
  const bool busy = IsBusy(driver, stream.stream);
  graph_on_thread = {launch.hGraph, turn, busy};
  // Each twin has one place in the log, which its last launch may still hold.
  const bool free = std::ranges::all_of(graph.twins, [](const SampleLog::Entry& entry) {
    return entry.place.pages.use_count() == 1 && !entry.probes->ruled_out;
  });
  if (!due || !free) return graph.schedule.BackOff(turn);
  if (!IsLongEnough(graph, turn, busy)) {
    for (const auto& entry : graph.twins) log_.AddRefusal(entry.twin->function_id, kTooShort);
    return graph.schedule.BackOff(turn);
  }
  for (const auto& entry : graph.twins) {
    entry.twin->CopyConstants(services_, stream.stream, call.correlationId);
  }
  for (SampleLog::Entry entry : graph.twins) {
    entry.launch.first_ns = NowNs();
    samples_.Expect(call.correlationId, std::move(entry));
  }
  graph.schedule.MarkProbed(turn);
  graph_on_thread.swapped = true;
  const_cast<CUgraphExec&>(launch.hGraph) = graph.with_twins;
}

void GraphSampler::AfterLaunch(const CUpti_CallbackData& call) {
  const GraphOnThread launched = std::exchange(graph_on_thread, {});
  if (!launched.swapped && !launched.turn.first_of_shape) return;
  const DriverApi& driver = services_.driver;
  const auto& launch = ParametersOf<cuGraphLaunch_params>(call);
  const_cast<CUgraphExec&>(launch.hGraph) = launched.executable;
  if (!CallRouter::Succeeded(call)) return samples_.Cancel(call.correlationId);
  CUstream stream = ExplicitStream(launch.hStream, call);
  const RelaxedCapture relaxed(driver);
  const auto lock = cache_.Lock();
  const auto found = graphs_.find(launched.executable);
  if (found == graphs_.end()) return;
  Graph& graph = found->second;
  if (launched.swapped) {
    graph.twins_were_last = driver.cuEventRecord(graph.after_twins, stream) == CUDA_SUCCESS;
  } else if (graph.with_twins != nullptr) {
    // A graph's first launch is slow in any case.
    const TimedSpan span(services_.writer, field::SpanKind::SPAN_KIND_TOOL);
    const Watched watched =
        WatchStream(driver, stream, WatchNsToSee(graph.shortest_ns), launched.stream_was_busy);
    graph.schedule.NoteWatched(launched.turn, {}, watched);
    driver.cuGraphUpload(graph.with_twins, stream);
  }
}

}  // namespace fpprobe::inject
