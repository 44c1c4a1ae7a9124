// The parts of the recorder that the handlers of driver calls work with. All outlive them.
#pragma once

#include "inject/callers/origin_watch.h"
#include "inject/code/function_table.h"
#include "inject/code/kernel_directory.h"
#include "inject/code/module_registry.h"
#include "inject/cuda/cupti_api.h"
#include "inject/cuda/driver_api.h"
#include "inject/host/settings.h"
#include "inject/record/capture_watch.h"
#include "inject/record/green_contexts.h"
#include "inject/record/launch_calls.h"
#include "inject/record/launch_log.h"
#include "inject/record/stretches.h"
#include "inject/record/transfer_log.h"
#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

struct Services {
  Services(const Settings& chosen, const DriverApi& driver_api, const CuptiApi& cupti_api,
           TraceWriter& trace)
      : settings(chosen), driver(driver_api), cupti(cupti_api), writer(trace) {}

  const Settings settings;
  const DriverApi driver;
  const CuptiApi cupti;
  TraceWriter& writer;
  ModuleRegistry modules;
  FunctionTable functions{modules, writer};
  KernelDirectory kernels{driver, modules, functions};
  CaptureWatch captures;
  GreenContexts green_contexts;
  SiteReader site_reader;
  OriginWatch origins{cupti, site_reader, writer};
  LaunchLog launches{functions, origins, writer};
  LaunchCalls launch_calls;
  Stretches stretches{settings, driver, cupti, launch_calls};
  TransferLog transfers{origins, writer};
};

}  // namespace fpprobe::inject
