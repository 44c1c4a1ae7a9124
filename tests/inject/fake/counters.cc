// The parts of the made-up CUPTI that would need permission: PC sampling, and SASS metrics, which
// count nothing. With FAKE_SAMPLE_BYTES, the GPU's buffer is full once if it is smaller than that.
#include <cupti_pcsampling.h>
#include <cupti_profiler_target.h>
#include <cupti_sass_metrics.h>
#include <cupti_target.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <span>
#include <vector>

#include "sass/elf/cubin.h"
#include "tests/inject/fake/events.h"

namespace fpprobe::fake {
namespace {

// A reason's index is its place here plus 10. All samples have the last.
constexpr std::array kStallReasons = {"smsp__pcsamp_sample_count",
                                      "smsp__pcsamp_warps_issue_stalled_barrier_not_issued",
                                      "smsp__pcsamp_warps_issue_stalled_barrier"};

struct SamplingState {
  std::mutex mutex;
  bool enabled = false;
  size_t hardware_buffer_bytes = 512 << 20;
  bool overflowed = false;
  CUpti_ComputeCrcCallbackFunc checksum = nullptr;
  CUpti_PCSamplingData* staging = nullptr;
  std::vector<CUpti_PCSamplingPCData> pcs;
};

// Never destroyed, because the recorder stops sampling at exit.
SamplingState& sampling = *new SamplingState;

void HandSamplesOver(CUpti_PCSamplingData& data, size_t most) {
  const std::lock_guard lock(sampling.mutex);
  std::vector<CUpti_PCSamplingPCData>& pcs = sampling.pcs;
  for (data.totalNumPcs = 0; data.totalNumPcs < most && !pcs.empty(); pcs.pop_back()) {
    CUpti_PCSamplingPCData& pc = data.pPcData[data.totalNumPcs++];
    pcs.back().stallReason = pc.stallReason;
    pc = pcs.back();
    *pc.stallReason = {10 + kStallReasons.size() - 1, kSamplesPerLaunch};
  }
  data.remainingNumPcs = pcs.size();
}

}  // namespace

void QueuePcSamples(const std::string& cubin, const std::string& kernel) {
  const std::lock_guard lock(sampling.mutex);
  if (!sampling.enabled) return;
  CUpti_PCSamplingPCData pc{.pcOffset = kSampledAddress,
                            .functionIndex = sass::Cubin(cubin).FindKernel(kernel).value(),
                            .stallReasonCount = 1};
  sampling.checksum(cubin.data(), cubin.size(), &pc.cubinCrc);
  sampling.pcs.push_back(pc);
  // And one in a module that the host never loaded, as a twin's is.
  ++pc.cubinCrc;
  sampling.pcs.push_back(pc);
}

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
extern "C" {

CUptiResult cuptiRegisterComputeCrcCallback(CUpti_ComputeCrcCallbackFunc checksum) {
  sampling.checksum = checksum;
  return OutcomeOf(__func__);
}

CUptiResult cuptiPCSamplingEnable(CUpti_PCSamplingEnableParams* /*parameters*/) {
  sampling.enabled = OutcomeOf(__func__) == CUPTI_SUCCESS;
  return OutcomeOf(__func__);
}

CUptiResult cuptiPCSamplingDisable(CUpti_PCSamplingDisableParams* /*parameters*/) {
  if (CUpti_PCSamplingData* data = sampling.staging) HandSamplesOver(*data, data->collectNumPcs);
  sampling.enabled = false;
  return OutcomeOf(__func__);
}

CUptiResult cuptiPCSamplingGetNumStallReasons(
    CUpti_PCSamplingGetNumStallReasonsParams* parameters) {
  *parameters->numStallReasons = kStallReasons.size();
  return OutcomeOf(__func__);
}

CUptiResult cuptiPCSamplingGetStallReasons(CUpti_PCSamplingGetStallReasonsParams* parameters) {
  for (uint32_t i = 0; i < kStallReasons.size(); ++i) {
    parameters->stallReasonIndex[i] = 10 + i;
    std::snprintf(parameters->stallReasons[i], CUPTI_STALL_REASON_STRING_SIZE, "%s",
                  kStallReasons[i]);
  }
  return OutcomeOf(__func__);
}

CUptiResult cuptiPCSamplingSetConfigurationAttribute(
    CUpti_PCSamplingConfigurationInfoParams* parameters) {
  for (const auto& setting :
       std::span(parameters->pPCSamplingConfigurationInfo, parameters->numAttributes)) {
    if (setting.attributeType == CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_HARDWARE_BUFFER_SIZE) {
      sampling.hardware_buffer_bytes =
          setting.attributeData.hardwareBufferSizeData.hardwareBufferSize;
    }
    if (setting.attributeType != CUPTI_PC_SAMPLING_CONFIGURATION_ATTR_TYPE_SAMPLING_DATA_BUFFER)
      continue;
    sampling.staging = static_cast<CUpti_PCSamplingData*>(
        setting.attributeData.samplingDataBufferData.samplingDataBuffer);
  }
  return OutcomeOf(__func__);
}

CUptiResult cuptiPCSamplingGetConfigurationAttribute(
    CUpti_PCSamplingConfigurationInfoParams* parameters) {
  parameters->pPCSamplingConfigurationInfo->attributeData.samplingPeriodData.samplingPeriod = 10;
  return OutcomeOf(__func__);
}

CUptiResult cuptiPCSamplingGetData(CUpti_PCSamplingGetDataParams* parameters) {
  auto& data = *static_cast<CUpti_PCSamplingData*>(parameters->pcSamplingData);
  const char* bytes = std::getenv("FAKE_SAMPLE_BYTES");
  if (bytes != nullptr && !sampling.overflowed &&
      std::strtoull(bytes, nullptr, 10) > sampling.hardware_buffer_bytes) {
    sampling.overflowed = true;
    data.hardwareBufferFull = 1;
    return CUPTI_ERROR_OUT_OF_MEMORY;
  }
  HandSamplesOver(data, 2);
  return OutcomeOf(__func__);
}

CUptiResult cuptiSassMetricsGetDataProperties(
    CUpti_SassMetricsGetDataProperties_Params* parameters) {
  parameters->numOfPatchedInstructionRecords = parameters->numOfInstances = 1;
  return OutcomeOf(__func__);
}

CUptiResult cuptiProfilerInitialize(CUpti_Profiler_Initialize_Params* /*unused*/) {
  return OutcomeOf(__func__);
}
CUptiResult cuptiDeviceGetChipName(CUpti_Device_GetChipName_Params* /*unused*/) {
  return OutcomeOf(__func__);
}
CUptiResult cuptiSassMetricsGetProperties(CUpti_SassMetrics_GetProperties_Params* /*unused*/) {
  return OutcomeOf(__func__);
}
CUptiResult cuptiSassMetricsSetConfig(CUpti_SassMetricsSetConfig_Params* /*unused*/) {
  return OutcomeOf(__func__);
}
CUptiResult cuptiSassMetricsDisable(CUpti_SassMetricsDisable_Params* /*unused*/) {
  return OutcomeOf(__func__);
}
CUptiResult cuptiSassMetricsEnable(CUpti_SassMetricsEnable_Params* /*unused*/) {
  return OutcomeOf(__func__);
}
CUptiResult cuptiSassMetricsFlushData(CUpti_SassMetricsFlushData_Params* /*unused*/) {
  return OutcomeOf(__func__);
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)

}  // namespace fpprobe::fake
