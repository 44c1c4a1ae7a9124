#include "inject/host/replay_plan.h"

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

namespace fpprobe::inject {
namespace {

// A name opens a kernel's entry, and the other fields follow it.
enum Field : uint8_t {
  kNameField = 1,
  kLaunchField,
  kRegisterCapField,
  kCarveoutField,
  kBarredEditField,
  kByLineField,
  kProbedLaunchField
};

}  // namespace

std::string EncodeReplayPlan(const ReplayPlan& plan) {
  std::string bytes;
  protozero::pbf_writer writer(bytes);
  for (const auto& [name, kernel] : plan) {
    writer.add_string(kNameField, name);
    for (const uint64_t launch : kernel.launches) writer.add_uint64(kLaunchField, launch);
    for (const uint32_t cap : kernel.register_caps) writer.add_uint32(kRegisterCapField, cap);
    for (const uint32_t percent : kernel.carveouts_percent)
      writer.add_uint32(kCarveoutField, percent);
    for (const uint32_t kind : kernel.barred_edits) writer.add_uint32(kBarredEditField, kind);
    writer.add_bool(kByLineField, kernel.by_line);
    for (const uint64_t launch : kernel.probed_launches)
      writer.add_uint64(kProbedLaunchField, launch);
  }
  return bytes;
}

ReplayPlan DecodeReplayPlan(std::string_view bytes) {
  using protozero::pbf_wire_type;
  ReplayPlan plan;
  PlannedKernel* kernel = nullptr;
  protozero::pbf_reader reader(bytes.data(), bytes.size());
  while (reader.next()) {
    if (reader.tag() == kNameField && reader.has_wire_type(pbf_wire_type::length_delimited)) {
      kernel = &plan[reader.get_string()];
      continue;
    }
    if (kernel == nullptr || !reader.has_wire_type(pbf_wire_type::varint)) {
      throw protozero::invalid_tag_exception();
    }
    const uint32_t field = reader.tag();
    const uint64_t value = reader.get_uint64();
    if (field == kLaunchField) kernel->launches.insert(value);
    if (field == kRegisterCapField) kernel->register_caps.insert(value);
    if (field == kCarveoutField) kernel->carveouts_percent.insert(value);
    if (field == kBarredEditField) kernel->barred_edits.insert(value);
    if (field == kByLineField) kernel->by_line = value != 0;
    if (field == kProbedLaunchField) kernel->probed_launches.insert(value);
  }
  return plan;
}

}  // namespace fpprobe::inject
