#include "inject/probe/loaded_twin.h"

#include <algorithm>

#include "inject/code/function_settings.h"
#include "sass/rewrite/twin_name.h"
#include "sass/sampling/sampling_twin.h"

namespace fpprobe::inject {
namespace {

void PutOnGpu(const DriverApi& driver, const std::string& name, LoadedTwin& twin) {
  ModuleRegistry::SetLoadingOwnModule(true);
  const CUresult loaded = driver.cuModuleLoadData(&twin.module, twin.code.cubin.data());
  ModuleRegistry::SetLoadingOwnModule(false);
  driver.Check(loaded, "cuModuleLoadData");
  driver.Check(driver.cuModuleGetFunction(&twin.function, twin.module, name.c_str()),
               "cuModuleGetFunction");
  driver.Check(driver.cuFuncLoad(twin.function), "cuFuncLoad");
  if (!twin.samples) {
    driver.Check(
        driver.cuModuleGetGlobal(&twin.counters, nullptr, twin.module, sass::kCountersSymbol),
        "cuModuleGetGlobal");
  }
  if (!twin.code.constant_copies.empty()) {
    driver.Check(
        driver.cuModuleGetGlobal(&twin.constants, nullptr, twin.module, sass::kConstantsSymbol),
        "cuModuleGetGlobal");
  }
  twin.most_threads =
      driver.FunctionAttribute(twin.function, CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK).value_or(0);
  CUdevice device = 0;
  driver.cuCtxGetDevice(&device);
  twin.multiprocessors =
      driver.DeviceAttribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT).value_or(0);
}

}  // namespace

uint32_t ResidentBlocks(const DriverApi& driver, CUfunction function, const LaunchShape& shape) {
  int blocks = 0;
  driver.cuOccupancyMaxActiveBlocksPerMultiprocessor(
      &blocks, function, static_cast<int>(shape.ThreadsPerBlock()), shape.dynamic_shared_bytes);
  return blocks;
}

std::shared_ptr<LoadedTwin> LoadedTwin::Load(Services& services,
                                             const std::shared_ptr<const Module>& module,
                                             CUmodule original, const std::string& kernel,
                                             uint32_t most_registers) {
  const DriverApi& driver = services.driver;
  auto twin = std::make_shared<LoadedTwin>();
  twin->function_id = services.functions.Intern(kernel, module);
  const bool exact = services.settings.mode == Mode::kCount;
  const std::string name = sass::TwinName(kernel, twin->function_id, /*samples=*/!exact);
  const auto locate = [&](const std::string& variable) -> std::optional<uint64_t> {
    CUdeviceptr address = 0;
    if (driver.cuModuleGetGlobal(&address, nullptr, original, variable.c_str()) != CUDA_SUCCESS) {
      return std::nullopt;
    }
    return address;
  };
  try {
    const uint32_t symbol = module->cubin().FindKernel(kernel).value();
    const sass::TwinRequest request = {name, most_registers, locate};
    if (exact) {
      twin->code = sass::MakeTwin(module->cubin(), symbol, request);
    } else {
      sass::SamplingTwin made = sass::MakeSamplingTwin(module->cubin(), symbol, request);
      twin->code = {.cubin = std::move(made.linked.cubin),
                    .constant_copies = std::move(made.linked.constant_copies)};
      twin->samples = std::move(made.map);
    }
    PutOnGpu(driver, name, *twin);
  } catch (const sass::FormatError& error) {
    throw sass::Refusal(std::string("its cubin is unreadable: ") + error.what());
  } catch (const DriverError& error) {
    if (twin->module != nullptr) driver.cuModuleUnload(twin->module);
    throw sass::Refusal(std::string("the driver didn't take its twin: ") + error.what());
  }
  twin->code.cubin = std::string();
  twin->totals_written.resize(twin->code.counters.counters);
  return twin;
}

std::string LoadedTwin::Prepare(const DriverApi& driver, CUfunction original,
                                const LaunchShape& shape) const {
  if (!CopyAttributes(driver, original, function)) return kAttributesRefused;
  const uint64_t resident = ResidentBlocks(driver, function, shape);
  if (resident == 0) return "it has no spare registers at its block size";
  if (resident >= ResidentBlocks(driver, original, shape)) return "";
  // Any GPU or partition of one has room for a cluster of two, with a block on each multiprocessor.
  uint32_t required_cluster = 1;
  for (const CUfunction_attribute axis : kRequiredClusterAttributes) {
    required_cluster *= std::max(driver.FunctionAttribute(original, axis).value_or(1), 1U);
  }
  if (std::max(required_cluster, shape.blocks_per_cluster) > 2) {
    return "it runs in clusters, and fewer blocks of its twin would be resident";
  }
  if (!code.polls_memory) return "";

  // Blocks that wait for each other must all be resident. Half the GPU is left for another such
  // kernel in another stream.
  if (shape.Blocks() * 2 <= resident * multiprocessors) return "";
  return "it polls memory, and fewer blocks of its twin would be resident";
}

void LoadedTwin::CopyConstants(Services& services, CUstream stream, uint32_t correlation) const {
  for (const sass::ConstantCopy& copy : code.constant_copies) {
    services.transfers.ExpectOwnCopy(correlation, copy.bytes);
    services.driver.Check(services.driver.cuMemcpyDtoDAsync(constants + copy.to_offset,
                                                            copy.from_address, copy.bytes, stream),
                          "cuMemcpyDtoDAsync");
  }
}

}  // namespace fpprobe::inject
