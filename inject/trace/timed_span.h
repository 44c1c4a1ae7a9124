// A stretch of host time that follows a scope.
#pragma once

#include <cstdint>
#include <string>

#include "inject/host/guarded.h"
#include "inject/host/process.h"
#include "inject/trace/trace_writer.h"

namespace fpprobe::inject {

// Puts its own lifetime in the trace.
class TimedSpan {
 public:
  TimedSpan(TraceWriter& writer, field::SpanKind kind) : writer_(writer), kind_(kind) {}
  ~TimedSpan() {
    RunGuarded([&] { writer_.AddSpan(kind_, start_ns_, NowNs()); }, [](const std::string&) {});
  }
  TimedSpan(const TimedSpan&) = delete;
  TimedSpan& operator=(const TimedSpan&) = delete;

  uint64_t ElapsedNs() const { return NowNs() - start_ns_; }

 private:
  TraceWriter& writer_;
  field::SpanKind kind_;
  uint64_t start_ns_ = NowNs();
};

}  // namespace fpprobe::inject
