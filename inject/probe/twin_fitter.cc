#include "inject/probe/twin_fitter.h"

namespace fpprobe::inject {

TwinFitter::TwinFitter(Services& services, TwinCache& cache, CallRouter& router)
    : services_(services), cache_(cache), settings_(services.driver, router) {}

TwinFitter::Fit TwinFitter::For(Kernel& kernel, CUfunction handle, const LaunchShape& shape) {
  const DriverApi& driver = services_.driver;
  Fit fit;
  fit.refusal = cache_.FindTwin(kernel, shape, fit.twin);
  if (fit.twin == nullptr) return fit;
  const LoadedTwin& twin = *fit.twin;
  if (!settings_.Copy(kernel, handle, twin.function)) return {kAttributesRefused};

  fit.facts.emplace(SampleFacts{twin.samples.value(), twin.code.constant_copies.size(), shape,
                                twin.multiprocessors,
                                ResidentBlocks(driver, twin.function, shape)});
  if (const char* reason = WhyUnfit(*fit.facts)) return {reason};
  if (const char* reason = WhyTooSlow(*fit.facts); reason && !services_.settings.stress_twins) {
    return {reason};
  }
  return fit;
}

}  // namespace fpprobe::inject
