// Decodes and checks the packets that hold events. They are nearly all of a large trace and are
// read more than once, so this goes through their columns in step and builds no message.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "analyzer/load/numbering.h"
#include "analyzer/model/event.h"

namespace fpprobe::analyzer {

// From a trace's ids to Event::subject.
struct Subjects {
  Numbering configs;
  Numbering calls;
  Numbering origins;  // Those that have a site. For Event::origin.
};

struct BatchSurvey {
  static constexpr int64_t kNever = std::numeric_limits<int64_t>::max();

  int64_t first_start_ns = kNever;  // Of the events that have a time.
  int64_t last_end_ns = 0;
  bool has_untimed_launches = false;
  std::vector<uint32_t> new_call_ids;  // Some may be there twice.
  std::vector<uint32_t> read_backs;    // Their correlations.
};

// The kind of events with which a serialised Packet begins, if any.
std::optional<Event::Kind> KindOfBatch(std::string_view packet);

// Throws InvalidTrace for bad values, and also for any layout but the recorder's and libprotobuf's:
// one body, with each column packed into one field.
BatchSurvey SurveyBatch(std::string_view packet, const Subjects& subjects);

// Replaces `events` with those of one or more surveyed packets that were joined, in no order.
void DecodeBatches(std::string_view packets, const Subjects& subjects, std::vector<Event>& events);

// Throw InvalidTrace for a time that is out of all range.
int64_t CheckedTime(uint64_t time_ns);
Interval CheckedInterval(uint64_t start_ns, uint64_t duration_ns);

}  // namespace fpprobe::analyzer
