#include "inject/record/rival_watch.h"

#include <string>

#include "inject/host/loaded_objects.h"

namespace fpprobe::inject {
namespace {

constexpr const char* kOfferToSkip =
    "; to leave the program to its own profiler, set FPPROBE_SKIP to part of its command line";

}  // namespace

RivalWatch::RivalWatch(TraceWriter& writer) : writer_(writer) {
  // torch::profiler::impl::profilerType(), which only reads a thread-local variable.
  torch_profiler_type_ =
      reinterpret_cast<ProfilerType>(FindInTorch("_ZN5torch8profiler4impl12profilerTypeEv"));
}

void RivalWatch::Check() {
  // PyTorch's other kinds of profiler don't use CUPTI.
  constexpr int kKineto = 2;
  const ProfilerType type = torch_profiler_type_;
  if (type == nullptr || type() != kKineto) return;
  torch_profiler_type_ = nullptr;
  writer_.Notice(std::string("torch.profiler gets no GPU events, because fpprobe is using CUPTI") +
                 kOfferToSkip);
}

void RivalWatch::NoteMissingRecords() {
  writer_.Notice(std::string("CUPTI gave no record of some launches, as happens when the program "
                             "uses CUPTI too") +
                 kOfferToSkip);
}

}  // namespace fpprobe::inject
