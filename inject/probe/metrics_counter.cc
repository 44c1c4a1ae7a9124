#include "inject/probe/metrics_counter.h"

#include <algorithm>
#include <array>

#include "inject/code/cubin_names.h"
#include "inject/cuda/cupti_version.h"
#include "inject/host/guarded.h"
#include "inject/host/process.h"
#include "sass/instruction.h"
#include "sass/rewrite/eligibility.h"

namespace fpprobe::inject {
namespace {

constexpr std::array kSassMetrics = {"smsp__sass_inst_executed", "smsp__sass_thread_inst_executed",
                                     "smsp__sass_thread_inst_executed_pred_on"};
enum SassMetric : uint8_t { kWarpsIssued, kThreadsIssued, kThreadsGuardedIn };

// Between the two callbacks of a launch.
thread_local const char* why_unpatched;

using InstructionMetrics = std::array<uint64_t, kSassMetrics.size()>;
// By the checksum of the cubin and the function's name, then by address in the function.
using MetricsByFunction =
    std::map<std::pair<uint32_t, std::string>, std::map<uint32_t, InstructionMetrics>>;

uint32_t Checksum(const Module& module) { return static_cast<uint32_t>(module.Hash()); }

#if CUDA_VERSION >= 12020
MetricsByFunction FetchMetrics(const CuptiApi& cupti, CUcontext context,
                               const std::vector<uint64_t>& ids) {
  CUpti_SassMetricsGetDataProperties_Params size{
      .structSize = CUpti_SassMetricsGetDataProperties_Params_STRUCT_SIZE, .ctx = context};
  FPPROBE_CUPTI_CALL(cupti, cuptiSassMetricsGetDataProperties, &size);
  MetricsByFunction metrics;
  if (size.numOfPatchedInstructionRecords == 0 || size.numOfInstances == 0) return metrics;
  std::vector<CUpti_SassMetrics_Data> rows(size.numOfPatchedInstructionRecords);
  std::vector<CUpti_SassMetrics_InstanceValue> values(rows.size() * size.numOfInstances);
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = {.structSize = sizeof(rows[i]), .pInstanceValues = &values[i * size.numOfInstances]};
  }
  CUpti_SassMetricsFlushData_Params flush{
      .structSize = CUpti_SassMetricsFlushData_Params_STRUCT_SIZE,
      .ctx = context,
      .numOfPatchedInstructionRecords = rows.size(),
      .numOfInstances = size.numOfInstances,
      .pMetricsData = rows.data()};
  FPPROBE_CUPTI_CALL(cupti, cuptiSassMetricsFlushData, &flush);
  for (const CUpti_SassMetrics_Data& row : rows) {
    if (row.functionName == nullptr) continue;
    InstructionMetrics& counts = metrics[{row.cubinCrc, row.functionName}][row.pcOffset];
    for (size_t i = 0; i < size.numOfInstances; ++i) {
      const size_t metric = std::ranges::find(ids, row.pInstanceValues[i].metricId) - ids.begin();
      if (metric < counts.size()) counts[metric] += row.pInstanceValues[i].value;
    }
  }
  return metrics;
}
#else
MetricsByFunction FetchMetrics(const CuptiApi&, CUcontext, const std::vector<uint64_t>&) {
  return {};
}
#endif

// The names of the functions whose sections make up the kernel's code, with their addresses in it.
std::map<std::string, uint32_t> FunctionsOf(const Module& module, const std::string& kernel) {
  const sass::Cubin& cubin = module.cubin();
  std::map<std::string, uint32_t> functions;
  uint32_t base = 0;
  for (const uint32_t section : cubin.TextSections(cubin.FindKernel(kernel).value())) {
    for (const uint32_t index : cubin.FunctionsIn(section)) {
      const sass::Symbol& symbol = cubin.elf().symbols()[index];
      functions.emplace(symbol.name, base + symbol.entry.st_value);
    }
    base += cubin.elf().sections()[section].data.size();
  }
  return functions;
}

sass::ExecutedCounts ToExecutedCounts(const std::map<uint32_t, InstructionMetrics>& by_address,
                                      const sass::KernelCode& code) {
  sass::ExecutedCounts counts;
  for (const auto& [address, metrics] : by_address) {
    const size_t index = address / sass::kInstructionBytes;
    if (metrics[kWarpsIssued] == 0 || index >= code.text.size()) continue;
    counts.runs.push_back({address, 1, metrics[kWarpsIssued], metrics[kThreadsIssued]});
    if (sass::Decode(code.text[index], address, code.architecture).Guarded()) {
      counts.guards.push_back({address, metrics[kThreadsGuardedIn]});
    }
  }
  return counts;
}

}  // namespace

#if CUDA_VERSION >= 12020
void MetricsCounter::Enable(CUcontext handle, Context& context) {
  const CuptiApi& cupti = services_.cupti;
  if (ReleaseOfCupti(cupti.version) < 12040) {
    throw std::runtime_error("SASS metrics need CUPTI 12.4 or later");
  }
  CUpti_Profiler_Initialize_Params start{.structSize =
                                             CUpti_Profiler_Initialize_Params_STRUCT_SIZE};
  FPPROBE_CUPTI_CALL(cupti, cuptiProfilerInitialize, &start);
  CUpti_Device_GetChipName_Params chip{.structSize = CUpti_Device_GetChipName_Params_STRUCT_SIZE,
                                       .deviceIndex = static_cast<size_t>(context.device)};
  FPPROBE_CUPTI_CALL(cupti, cuptiDeviceGetChipName, &chip);
  std::vector<CUpti_SassMetrics_Config> configs;
  for (const char* name : kSassMetrics) {
    CUpti_SassMetrics_GetProperties_Params metric{
        .structSize = CUpti_SassMetrics_GetProperties_Params_STRUCT_SIZE,
        .pChipName = chip.pChipName,
        .pMetricName = name};
    FPPROBE_CUPTI_CALL(cupti, cuptiSassMetricsGetProperties, &metric);
    context.metric_ids.push_back(metric.metric.metricId);
    configs.push_back({metric.metric.metricId, CUPTI_SASS_METRICS_OUTPUT_GRANULARITY_GPU});
  }
  if (configured_.insert(context.device).second) {
    CUpti_SassMetricsSetConfig_Params config{
        .structSize = CUpti_SassMetricsSetConfig_Params_STRUCT_SIZE,
        .numOfMetricConfig = configs.size(),
        .pConfigs = configs.data(),
        .deviceIndex = static_cast<uint32_t>(context.device)};
    FPPROBE_CUPTI_CALL(cupti, cuptiSassMetricsSetConfig, &config);
  }
  CUpti_SassMetricsEnable_Params enable{.structSize = CUpti_SassMetricsEnable_Params_STRUCT_SIZE,
                                        .ctx = handle,
                                        .enableLazyPatching = 1};
  FPPROBE_CUPTI_CALL(cupti, cuptiSassMetricsEnable, &enable);
}
#else
void MetricsCounter::Enable(CUcontext /*handle*/, Context& /*context*/) {
  throw std::runtime_error("SASS metrics need an fpprobe built against CUDA 12.2 or later");
}
#endif

void MetricsCounter::Start() {
  // CUPTI's own checksum can be the same for cubins that differ only in their code.
  NameCubinsByHash(services_.cupti);
  serial_.Start();
}

bool MetricsCounter::MayWait(const Kernel& kernel, const Module& module) {
  const auto [known, added] = may_wait_.try_emplace(kernel.function_id, true);
  if (added) {
    const sass::KernelCode code =
        module.cubin().Code(module.cubin().FindKernel(kernel.name).value());
    const std::vector<sass::Instruction> instructions = sass::Decode(code);
    known->second =
        sass::PollsMemory(instructions, sass::FindControlFlow(instructions, code.routines));
  }
  return known->second;
}

const char* MetricsCounter::Prepare(const LaunchCall& call) {
  const Kernel* kernel = services_.kernels.Resolve(call);
  const std::shared_ptr<const Module> module = kernel != nullptr ? kernel->module.lock() : nullptr;
  std::unique_lock lock(mutex_);
  DropGoneContexts();
  Context& context = contexts_[call.context];
  services_.driver.Check(services_.driver.cuCtxGetDevice(&context.device), "cuCtxGetDevice");
  const bool may_wait = module == nullptr || MayWait(*kernel, *module);
  const char* refusal = nullptr;
  if (may_wait) {
    refusal = module == nullptr ? kModuleUnknown : "it polls memory, and CUPTI would run it alone";
  } else if (!filter_.Matches(kernel->name)) {
    refusal = kLeftOut;
  } else if (context.failure.empty() &&
             !context.launched.contains({Checksum(*module), kernel->name})) {
    refusal = serial_.EnterToPatch(call.context);
    if (refusal == nullptr) {
      try {
        if (context.metric_ids.empty()) Enable(call.context, context);
      } catch (const std::runtime_error& error) {
        context.failure = error.what();
        services_.writer.Notice(context.failure + "; nothing is counted");
      }
      return nullptr;
    }
  }
  lock.unlock();
  serial_.Enter(call.context, may_wait);
  return refusal;
}

void MetricsCounter::BeforeLaunch(const LaunchCall& call, Kernel* /*kernel*/) {
  why_unpatched = "fpprobe failed to prepare it";
  RunGuarded(
      [&] {
        if (call.context == nullptr || services_.driver.IsBeingCaptured(call.stream)) return;
        why_unpatched = Prepare(call);
      },
      [&](const std::string& error) {
        serial_.Leave();
        BeforeWaitingWork(call.context);
        services_.writer.Notice(error + "; a launch went uncounted");
      });
  idle_.Enter(call.context, call.stream);
}

void MetricsCounter::DropGoneContexts() {
  const std::lock_guard lock(gone_mutex_);
  for (CUcontext context : std::exchange(gone_contexts_, {})) contexts_.erase(context);
}

void MetricsCounter::AfterLaunch(const LaunchCall& call, bool succeeded) {
  idle_.Leave();
  // Other threads' launches go on only once this kernel is known to be patched.
  RunGuarded(
      [&] {
        if (succeeded) Record(call);
      },
      [&](const std::string& error) { services_.writer.Notice(error); });
  serial_.Leave();
}

void MetricsCounter::Record(const LaunchCall& call) {
  if (services_.driver.IsBeingCaptured(call.stream)) return;
  const Kernel* kernel = services_.kernels.Resolve(call);
  if (kernel == nullptr) return;
  const std::shared_ptr<const Module> module = kernel->module.lock();
  const std::lock_guard lock(mutex_);
  const auto found = contexts_.find(call.context);
  if (found == contexts_.end()) return;
  Context& context = found->second;
  std::string refusal = context.failure;
  if (module == nullptr) {
    refusal = kModuleUnknown;
  } else if (refusal.empty() && why_unpatched != nullptr &&
             !context.launched.contains({Checksum(*module), kernel->name})) {
    refusal = why_unpatched;
  }
  const bool counted = refusal.empty();
  services_.launches.Add({.function_id = kernel->function_id,
                          .device_id = static_cast<uint32_t>(context.device),
                          .grid = call.shape.grid,
                          .block = call.shape.block,
                          .static_shared_bytes = services_.driver.FunctionAttribute(
                              kernel->function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES),
                          .dynamic_shared_bytes = call.shape.dynamic_shared_bytes,
                          .cooperative = call.cooperative,
                          .probed = counted},
                         {.correlation = call.correlation});
  if (!counted) return log_.AddRefusal(kernel->function_id, refusal);
  Launched& launched = context.launched[{Checksum(*module), kernel->name}];
  launched.function_id = kernel->function_id;
  launched.module = module;
  launched.threads += call.shape.Blocks() * call.shape.ThreadsPerBlock();
  launched.batch.Add({1, ++launch_numbers_[kernel->function_id], NowNs(), call.shape});
}

void MetricsCounter::Collect(CUcontext handle, Context& context) {
  const MetricsByFunction metrics = FetchMetrics(services_.cupti, handle, context.metric_ids);
  const auto launched = std::exchange(context.launched, {});
  // CUPTI counts by function, so what several kernels call can't be shared out among them.
  std::map<std::pair<uint32_t, std::string>, int> callers;
  for (const auto& [key, kernel] : launched) {
    for (const auto& [name, base] : FunctionsOf(*kernel.module, key.second))
      ++callers[{key.first, name}];
  }
  for (const auto& [key, kernel] : launched) {
    std::map<uint32_t, InstructionMetrics> by_address;
    bool shared = false;
    for (const auto& [name, base] : FunctionsOf(*kernel.module, key.second)) {
      const auto found = metrics.find({key.first, name});
      if (found == metrics.end()) continue;
      shared |= callers[{key.first, name}] > 1;
      for (const auto& [offset, counts] : found->second) by_address[base + offset] = counts;
    }
    const sass::Cubin& cubin = kernel.module->cubin();
    const sass::ExecutedCounts counts =
        ToExecutedCounts(by_address, cubin.Code(cubin.FindKernel(key.second).value()));
    // Graphs may have run the kernel too.
    const bool only_these_launches = !counts.runs.empty() && counts.runs[0].address == 0 &&
                                     counts.runs[0].threads == kernel.threads;
    if (counts.runs.empty()) {
      log_.AddRefusal(kernel.function_id, "CUPTI gave no counts for it");
    } else if (shared || !only_these_launches) {
      log_.AddRefusal(kernel.function_id,
                      "CUPTI's counts for it are mixed with those of other launches");
    } else {
      log_.AddCounts(kernel.function_id, field::CountSource::COUNT_SOURCE_SASS_METRICS,
                     kernel.batch, counts);
    }
  }
}

void MetricsCounter::Collect() {
  const std::lock_guard lock(mutex_);
  DropGoneContexts();
  for (auto& [handle, context] : contexts_) {
    if (!context.launched.empty()) Collect(handle, context);
  }
}

void MetricsCounter::ForgetContext(CUcontext context) {
  idle_.ForgetContext(context);
  serial_.ForgetContext(context);
  const std::lock_guard lock(gone_mutex_);
  gone_contexts_.insert(context);
}

void MetricsCounter::Finish() {
  services_.launches.Flush();
  Collect();
}

}  // namespace fpprobe::inject
