#include "analyzer/load/event_batch.h"

#include <algorithm>
#include <array>
#include <protozero/pbf_reader.hpp>
#include <protozero/varint.hpp>

#include "analyzer/input/invalid_trace.h"
#include "analyzer/input/limits.h"
#include "analyzer/model/activity.h"
#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {
namespace {

// Far beyond any real trace (the year 2116, and 13 days), and low enough that sums can't overflow.
constexpr uint64_t kLatestNs = uint64_t{1} << 62;
constexpr uint64_t kLongestNs = uint64_t{1} << 50;

// 4 TiB, and more than any GPU has.
constexpr uint64_t kLargestTransferBytes = (uint64_t{1} << Event::kBytesBits) - 1;
static_assert(kMaxOrigins < uint64_t{1} << (64 - Event::kBytesBits));

// A scalar, a flag or a few of them.
constexpr uint64_t kLargestReadBackBytes = 256;

constexpr const char* kUnusualLayout = "its columns are not laid out as the recorder's are";

// A packed field of varints. One that is short, or that a packet lacks, goes on with zeros.
class VarintColumn {
 public:
  VarintColumn() = default;
  explicit VarintColumn(protozero::data_view bytes)
      : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  bool empty() const { return next_ == end_; }

  uint64_t Next() { return empty() ? 0 : protozero::decode_varint(&next_, end_); }

 private:
  const char* next_ = nullptr;
  const char* end_ = nullptr;
};

// A batch's field numbers, with 0 for a column that it doesn't have.
struct BatchLayout {
  int body = 0;
  int subject = 0;
  int start = 0;
  int duration = 0;
  int lane = 0;
  int correlation = 0;
  int origin = 0;
  int bytes = 0;
  int pageable = 0;
};

// In the order of Event::Kind.
constexpr std::array<BatchLayout, 4> kBatchLayouts = {{
    {Packet::kLaunches, Launches::kConfigIdFieldNumber, Launches::kStartDeltaNsFieldNumber,
     Launches::kDurationNsFieldNumber, Launches::kStreamFieldNumber,
     Launches::kCorrelationDeltaFieldNumber, Launches::kOriginIdFieldNumber},
    {Packet::kTransfers, Transfers::kKindFieldNumber, Transfers::kStartDeltaNsFieldNumber,
     Transfers::kDurationNsFieldNumber, Transfers::kStreamFieldNumber,
     Transfers::kCorrelationDeltaFieldNumber, Transfers::kOriginIdFieldNumber,
     Transfers::kBytesFieldNumber, Transfers::kPageableFieldNumber},
    {Packet::kApiCalls, ApiCalls::kNameIdFieldNumber, ApiCalls::kStartDeltaNsFieldNumber,
     ApiCalls::kDurationNsFieldNumber, ApiCalls::kThreadFieldNumber,
     ApiCalls::kCorrelationDeltaFieldNumber},
    {Packet::kSpans, Spans::kKindFieldNumber, Spans::kStartDeltaNsFieldNumber,
     Spans::kDurationNsFieldNumber},
}};

using BatchColumns = std::array<VarintColumn, Transfers::kOriginIdFieldNumber + 1>;

std::optional<Event::Kind> KindOfBody(uint32_t field) {
  const auto* found = std::ranges::find(kBatchLayouts, static_cast<int>(field), &BatchLayout::body);
  if (found == kBatchLayouts.end()) return std::nullopt;
  return static_cast<Event::Kind>(found - kBatchLayouts.begin());
}

protozero::data_view BytesOfField(protozero::pbf_reader& message) {
  Require(message.wire_type() == protozero::pbf_wire_type::length_delimited, kUnusualLayout);
  return message.get_view();
}

// By field number.
BatchColumns ColumnsOf(protozero::pbf_reader batch) {
  BatchColumns columns;
  while (batch.next()) {
    // Without NDEBUG, protozero forgets the tag once the value is read.
    const uint32_t field = batch.tag();
    const protozero::data_view bytes = BytesOfField(batch);
    if (field >= columns.size()) continue;
    Require(columns[field].empty(), kUnusualLayout);
    columns[field] = VarintColumn(bytes);
  }
  return columns;
}

Route RouteOf(uint32_t kind, uint64_t bytes) {
  switch (kind) {
    case TRANSFER_KIND_HOST_TO_DEVICE:
      return Route::kToDevice;
    case TRANSFER_KIND_DEVICE_TO_HOST:
      return bytes <= kLargestReadBackBytes ? Route::kReadBack : Route::kToHost;
    case TRANSFER_KIND_DEVICE_TO_DEVICE:
      return Route::kOnDevice;
    case TRANSFER_KIND_MEMSET:
      return Route::kMemset;
    case TRANSFER_KIND_MIGRATION_TO_DEVICE:
    case TRANSFER_KIND_MIGRATION_TO_HOST:
      return Route::kMigration;
    default:
      return Route::kElsewhere;
  }
}

// Gives `take` each event. A call's subject is still the id of its name.
template <Event::Kind kKind, typename Take>
void ReadRows(const BatchColumns& columns, const Subjects& ids, Take& take) {
  constexpr BatchLayout kLayout = kBatchLayouts[static_cast<size_t>(kKind)];
  constexpr const char* kUnequal = "its columns differ in length";
  VarintColumn subjects = columns[kLayout.subject];
  VarintColumn starts = columns[kLayout.start];
  VarintColumn durations = columns[kLayout.duration];
  VarintColumn lanes = columns[kLayout.lane];
  VarintColumn correlations = columns[kLayout.correlation];
  VarintColumn origins = columns[kLayout.origin];
  const bool has_sites = ids.origins.size() > 0;
  VarintColumn sizes = columns[kLayout.bytes];
  VarintColumn pageables = columns[kLayout.pageable];
  uint64_t start_ns = 0;
  uint32_t correlation = 0;
  while (!subjects.empty()) {
    Require(!starts.empty() && !durations.empty(), kUnequal);
    Event event{.kind = kKind};
    event.subject = subjects.Next();
    start_ns += static_cast<uint64_t>(protozero::decode_zigzag64(starts.Next()));
    const uint64_t duration_ns = durations.Next();
    event.lane = lanes.Next();
    correlation += static_cast<uint32_t>(protozero::decode_zigzag64(correlations.Next()));
    event.correlation = correlation;
    if (kLayout.origin != 0 && !origins.empty()) {
      const uint32_t id = origins.Next();
      const uint32_t number = has_sites ? ids.origins.Find(id) : Numbering::kAbsent;
      if (number != Numbering::kAbsent)
        event.bytes_and_origin = uint64_t{number + 1} << Event::kBytesBits;
    }
    if constexpr (kKind == Event::Kind::kLaunch) {
      event.subject = ids.configs.Find(event.subject);
      Require(event.subject != Numbering::kAbsent,
              "it uses a launch configuration that was never defined");
    } else if constexpr (kKind == Event::Kind::kTransfer) {
      event.bytes_and_origin |= std::min(sizes.Next(), kLargestTransferBytes);
      event.pageable = pageables.Next() != 0;
      event.subject = static_cast<uint32_t>(RouteOf(event.subject, event.bytes()));
      if (duration_ns == 0) continue;
    } else if constexpr (kKind == Event::Kind::kSpan) {
      if (duration_ns == 0 || event.subject == SPAN_KIND_UNSPECIFIED ||
          event.subject > SpanKind_MAX)
        continue;
    }
    if (kKind == Event::Kind::kCall || duration_ns != 0) [[likely]] {
      event.time = CheckedInterval(start_ns, duration_ns);
    }
    take(event);
  }
  Require(starts.empty() && durations.empty(), kUnequal);
}

// Returns how many bodies there were.
template <typename Take>
int ReadBatches(std::string_view bytes, const Subjects& ids, Take take) try {
  int bodies = 0;
  for (protozero::pbf_reader packets(bytes.data(), bytes.size()); packets.next(); ++bodies) {
    const std::optional<Event::Kind> kind = KindOfBody(packets.tag());
    Require(kind.has_value(), kUnusualLayout);
    const BatchColumns columns = ColumnsOf(protozero::pbf_reader(BytesOfField(packets)));
    switch (*kind) {
      case Event::Kind::kLaunch:
        ReadRows<Event::Kind::kLaunch>(columns, ids, take);
        break;
      case Event::Kind::kTransfer:
        ReadRows<Event::Kind::kTransfer>(columns, ids, take);
        break;
      case Event::Kind::kCall:
        ReadRows<Event::Kind::kCall>(columns, ids, take);
        break;
      case Event::Kind::kSpan:
        ReadRows<Event::Kind::kSpan>(columns, ids, take);
        break;
    }
  }
  return bodies;
} catch (const protozero::exception&) {
  throw InvalidTrace(kUnusualLayout);
}

}  // namespace

int64_t CheckedTime(uint64_t time_ns) { return CheckedInterval(time_ns, 0).start_ns; }

Interval CheckedInterval(uint64_t start_ns, uint64_t duration_ns) {
  Require(start_ns < kLatestNs && duration_ns < kLongestNs, "it holds an impossible time");
  return {static_cast<int64_t>(start_ns), static_cast<int64_t>(duration_ns)};
}

std::optional<Event::Kind> KindOfBatch(std::string_view packet) try {
  protozero::pbf_reader fields(packet.data(), packet.size());
  return fields.next() ? KindOfBody(fields.tag()) : std::nullopt;
} catch (const protozero::exception&) {
  return std::nullopt;
}

[[gnu::flatten]] BatchSurvey SurveyBatch(std::string_view packet, const Subjects& subjects) {
  BatchSurvey survey;
  const int bodies = ReadBatches(packet, subjects, [&](const Event& event) {
    if (event.kind == Event::Kind::kLaunch && event.time.duration_ns == 0) {
      survey.has_untimed_launches = true;
      return;
    }
    survey.first_start_ns = std::min(survey.first_start_ns, event.time.start_ns);
    survey.last_end_ns = std::max(survey.last_end_ns, event.time.end_ns());
    if (event.kind == Event::Kind::kCall &&
        subjects.calls.Find(event.subject) == Numbering::kAbsent) {
      survey.new_call_ids.push_back(uint32_t{event.subject});
    }
    if (event.kind == Event::Kind::kTransfer &&
        static_cast<Route>(event.subject) == Route::kReadBack) {
      survey.read_backs.push_back(uint32_t{event.correlation});
    }
  });
  Require(bodies == 1, kUnusualLayout);
  return survey;
}

[[gnu::flatten]] void DecodeBatches(std::string_view packets, const Subjects& subjects,
                                    std::vector<Event>& events) {
  // Writing over the old events is far quicker than appending.
  Event* next = events.data();
  Event* end = next + events.size();
  ReadBatches(packets, subjects, [&](const Event& event) {
    if (next == end) [[unlikely]] {
      const size_t used = events.size();
      events.resize(used + std::max<size_t>(used / 8, 16));
      next = events.data() + used;
      end = events.data() + events.size();
    }
    uint32_t subject = event.subject;
    if (event.kind == Event::Kind::kCall) {
      subject = subjects.calls.Find(subject);
      Require(subject != Numbering::kAbsent, "it uses a name that was never defined");
    }
    // A copy of the whole would go by way of the stack, and stall there.
    next->time.start_ns = event.time.start_ns;
    next->time.duration_ns = event.time.duration_ns;
    next->bytes_and_origin = event.bytes_and_origin;
    next->subject = subject;
    next->lane = event.lane;
    next->correlation = event.correlation;
    next->kind = event.kind;
    next->pageable = event.pageable;
    ++next;
  });
  events.resize(next - events.data());
}

}  // namespace fpprobe::analyzer
