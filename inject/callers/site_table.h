// Names what a site holds, and writes each site to the trace once.
#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "inject/callers/site_reader.h"
#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

// Not thread-safe.
class SiteTable {
 public:
  explicit SiteTable(TraceWriter& writer) : writer_(writer) {}

  // For all the addresses of a batch of sites at once, before any of the functions below.
  void Learn(std::span<const uintptr_t> addresses) { frames_.Learn(addresses); }

  // PyTorch's, outermost first.
  std::vector<std::string> OperatorsOf(const Site& site) const;

  // `function` is the one that was called there, of the runtime or the driver. `forward` is the
  // stack of the forward pass, for a site in a backward pass.
  uint32_t IdOf(std::string_view function, const Site& site, const PythonStack& forward = {});

 private:
  std::span<const uintptr_t> ProgramsFrames(std::string_view function,
                                            std::span<const uintptr_t> stack) const;
  Message<field::Frame> MessageOf(const StackFrame& frame);
  Message<field::PythonFrame> MessageOf(const PythonFrame& frame);

  TraceWriter& writer_;
  FrameNames frames_;
  std::map<std::string, uint32_t> ids_;  // By the rest of the message.
};

}  // namespace fpprobe::inject
