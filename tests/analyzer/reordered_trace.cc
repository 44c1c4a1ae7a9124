#include "tests/analyzer/reordered_trace.h"

#include <google/protobuf/reflection.h>

#include <algorithm>
#include <numeric>
#include <set>
#include <stdexcept>
#include <vector>

#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {
namespace {

using Columns = std::vector<const google::protobuf::FieldDescriptor*>;

google::protobuf::Message& BodyOf(Packet& packet) {
  return *Packet::GetReflection()->MutableMessage(
      &packet, Packet::descriptor()->FindFieldByNumber(packet.body_case()));
}

Columns ColumnsOf(const google::protobuf::Message& batch) {
  Columns columns;
  batch.GetReflection()->ListFields(batch, &columns);
  return columns;
}

// The packet with its batch's rows shuffled by `seed`, and then only the first or the second half.
Packet ShuffledHalf(Packet packet, uint32_t seed, bool second) {
  google::protobuf::Message& batch = BodyOf(packet);
  const google::protobuf::Reflection& access = *batch.GetReflection();
  for (const auto* column : ColumnsOf(batch)) {
    const int rows = access.FieldSize(batch, column);
    const auto recode = [&](const auto& scan) {
      if (column->name().find("_delta") == std::string::npos) return;
      auto cells = access.GetMutableRepeatedFieldRef<int64_t>(&batch, column);
      std::vector<int64_t> values(cells.size());
      for (int row = 0; row < cells.size(); ++row) values[row] = cells.Get(row);
      scan(values);
      cells.CopyFrom(values);
    };
    recode([](auto& v) { std::partial_sum(v.begin(), v.end(), v.begin()); });
    std::mt19937 random(seed);
    for (int row = 1; row < rows; ++row) {
      access.SwapElements(&batch, column, row, static_cast<int>(random() % (row + 1)));
    }
    for (int row = 0; second && row < rows / 2; ++row) {
      access.SwapElements(&batch, column, row, rows - 1 - row);
    }
    for (int left = second ? rows / 2 : rows - rows / 2; left > 0; --left) {
      access.RemoveLast(&batch, column);
    }
    recode([](auto& v) { std::adjacent_difference(v.begin(), v.end(), v.begin()); });
  }
  return packet;
}

// An id is defined before it is used.
int TierOf(const Packet& packet) {
  if (packet.has_magic()) return 0;
  if (packet.has_header()) return 1;
  if (packet.has_name() || packet.has_device() || packet.has_function()) return 2;
  if (packet.has_launch_config() || packet.has_call_site()) return 3;
  return packet.has_end() ? 5 : 4;
}

}  // namespace

std::string Reordered(const std::string& trace, std::mt19937& random) {
  const std::set<Packet::BodyCase> batches = {Packet::kLaunches, Packet::kTransfers,
                                              Packet::kApiCalls, Packet::kCallSamples,
                                              Packet::kSpans,    Packet::kRanges};
  Trace before;
  if (!before.ParseFromString(trace)) throw std::runtime_error("not a whole trace");
  Trace after;
  for (const Packet& packet : before.packet()) {
    if (!batches.contains(packet.body_case())) {
      *after.add_packet() = packet;
      continue;
    }
    const uint32_t seed = random();
    for (const bool second : {false, true})
      *after.add_packet() = ShuffledHalf(packet, seed, second);
  }
  auto& packets = *after.mutable_packet();
  std::shuffle(packets.pointer_begin(), packets.pointer_end(), random);
  std::stable_sort(packets.pointer_begin(), packets.pointer_end(),
                   [](const Packet* a, const Packet* b) { return TierOf(*a) < TierOf(*b); });
  return after.SerializeAsString();
}

}  // namespace fpprobe::analyzer
