// Whether any thread is capturing a graph. Its launches then run nothing, and waiting for the
// context would spoil the capture.
#pragma once

#include <atomic>

#include "inject/cuda/call_router.h"

namespace fpprobe::inject {

// Thread-safe.
class CaptureWatch {
 public:
  void Watch(CallRouter& router) {
    router.OnExit({"cuStreamBeginCapture", "cuStreamBeginCaptureToGraph",
                   "cuStreamBeginCaptureToCig", "cuStreamBeginRecaptureToGraph"},
                  [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
                    if (CallRouter::Succeeded(call)) ++captures_;
                  });
    router.OnExit({"cuStreamEndCapture", "cuStreamEndCaptureToCig"},
                  [this](CUpti_CallbackId, const CUpti_CallbackData& call) {
                    const CUresult result = *static_cast<const CUresult*>(call.functionReturnValue);
                    if (result == CUDA_SUCCESS || result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED) {
                      --captures_;
                    }
                  });
  }

  bool Any() const { return captures_ != 0; }

 private:
  std::atomic<int> captures_ = 0;
};

}  // namespace fpprobe::inject
