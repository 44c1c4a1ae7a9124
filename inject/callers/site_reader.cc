#include "inject/callers/site_reader.h"

#include "inject/host/process.h"
#include "inject/nvtx/range_log.h"

namespace fpprobe::inject {
namespace {

// CUPTI, the driver and a library take some twenty. PyTorch's dispatcher adds as many for each
// operator that calls another.
constexpr size_t kNativeFrames = 40;
constexpr size_t kNativeFramesWithTorch = 160;
constexpr size_t kRangesPerSite = 4;

template <typename Framework>
void FindOnce(std::atomic<Framework*>& known) {
  if (known != nullptr) return;
  Framework* none = nullptr;
  Framework* const found = Framework::Find().release();
  if (!known.compare_exchange_strong(none, found)) delete found;
}

}  // namespace

void SiteReader::LookForFrameworks() {
  // Looking for an absent library searches the disk. Loading PyTorch takes longer than this.
  constexpr uint64_t kLeastGapNs = 100'000'000;
  const uint64_t now_ns = NowNs();
  if (now_ns < next_look_ns_) return;
  next_look_ns_ = now_ns + kLeastGapNs;
  FindOnce(python_);
  FindOnce(autograd_);
}

Site SiteReader::Read() {
  PythonReader* const python = python_;
  Autograd* const autograd = autograd_;
  Site site{.ranges = RangeLog::OfProcess().Enclosing(kRangesPerSite)};
  const LoadedObject* interpreter = nullptr;
  if (python != nullptr) {
    site.python = python->Read();
    if (!site.python.empty()) interpreter = &python->interpreter();
  }
  if (autograd != nullptr) site.backward = autograd->RunningStep();
  site.native =
      TakeCallStack(autograd != nullptr ? kNativeFramesWithTorch : kNativeFrames, interpreter);
  return site;
}

}  // namespace fpprobe::inject
