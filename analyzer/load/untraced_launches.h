// A launch-bound program is traced in stretches. Of a launch between them, the trace has only its
// configuration and the time of its call. This gives each such launch an estimated place on the
// GPU's timeline, under a configuration that says so, and later stages count it like any other.
#pragma once

#include "analyzer/load/event_log.h"
#include "analyzer/load/recording.h"
#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {

class UntracedLog {
 public:
  // Throws InvalidTrace.
  void Add(const UntracedLaunches& packet, Recording& recording);
  // Once the recording is complete, and its events are sealed.
  void AddEstimatesTo(Recording& recording);

 private:
  EventLog calls_;  // As launches that start when their calls return.
  bool empty_ = true;
};

}  // namespace fpprobe::analyzer
