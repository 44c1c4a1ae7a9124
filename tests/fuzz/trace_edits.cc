#include "tests/fuzz/trace_edits.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "proto/fpprobe.pb.h"

namespace fpprobe::fuzz {
namespace {

using google::protobuf::FieldDescriptor;
using google::protobuf::Message;

uint64_t EditedNumber(uint64_t value, std::mt19937& random) {
  const uint64_t power = uint64_t{1} << random() % 64;
  const std::array<uint64_t, 10> choices = {
      0,         random() % 8, power,     power - 1,  ~uint64_t{0},
      value + 1, value - 1,    value / 4, value * 16, value ^ power};
  return choices[random() % choices.size()];
}

std::string EditedText(std::string text, std::mt19937& random) {
  constexpr std::array kTexts = {"", "\xff\x1b[2J", "<b>\"\\", "=1|", "_Z1fIJiEEvDpT_", "nccl",
                                 "é"};
  if (text.empty() || random() % 4 == 0) return kTexts[random() % kTexts.size()];
  if (random() % 8 == 0) return text + text;
  char& byte = text[random() % text.size()];
  byte = static_cast<char>(byte ^ 1 << random() % 8);
  return text;
}

// Reads and writes a field, or if `row` isn't negative, one of its values.
#define FPPROBE_EDIT_FIELD(Type, edit)                                                     \
  (row < 0                                                                                 \
       ? access.Set##Type(&message, field, edit(access.Get##Type(message, field), random)) \
       : access.SetRepeated##Type(&message, field, row,                                    \
                                  edit(access.GetRepeated##Type(message, field, row), random)))

void EditMessage(Message& message, std::mt19937& random) {
  const google::protobuf::Reflection& access = *message.GetReflection();
  const google::protobuf::Descriptor& type = *message.GetDescriptor();
  std::vector<const FieldDescriptor*> present;
  access.ListFields(message, &present);
  const FieldDescriptor* field = present.empty() || random() % 8 == 0
                                     ? type.field(static_cast<int>(random() % type.field_count()))
                                     : present[random() % present.size()];
  if (random() % 16 == 0) return access.ClearField(&message, field);
  if (field->is_repeated() && access.FieldSize(message, field) == 0) return;
  const int row =
      field->is_repeated() ? static_cast<int>(random() % access.FieldSize(message, field)) : -1;
  switch (field->cpp_type()) {
    case FieldDescriptor::CPPTYPE_MESSAGE:
      return EditMessage(row < 0 ? *access.MutableMessage(&message, field)
                                 : *access.MutableRepeatedMessage(&message, field, row),
                         random);
    case FieldDescriptor::CPPTYPE_STRING:
      return FPPROBE_EDIT_FIELD(String, EditedText);
    case FieldDescriptor::CPPTYPE_UINT32:
      return FPPROBE_EDIT_FIELD(UInt32, EditedNumber);
    case FieldDescriptor::CPPTYPE_UINT64:
      return FPPROBE_EDIT_FIELD(UInt64, EditedNumber);
    case FieldDescriptor::CPPTYPE_INT64:
      return FPPROBE_EDIT_FIELD(Int64, EditedNumber);
    case FieldDescriptor::CPPTYPE_BOOL:
      return FPPROBE_EDIT_FIELD(Bool, EditedNumber);
    case FieldDescriptor::CPPTYPE_ENUM:
      return FPPROBE_EDIT_FIELD(EnumValue, EditedNumber);
    default:
      return;
  }
}

#undef FPPROBE_EDIT_FIELD

}  // namespace

bool EditTrace(std::string& bytes, std::mt19937& random) {
  Trace trace;
  if (!trace.ParseFromString(bytes) || trace.packet().empty()) return false;
  const auto any_index = [&] { return static_cast<int>(random() % trace.packet_size()); };
  auto& packets = *trace.mutable_packet();
  const int index = any_index();
  switch (random() % 16) {
    case 0:
      packets.DeleteSubrange(index, 1);
      break;
    case 1:
      packets.SwapElements(index, any_index());
      break;
    case 2:
      packets[any_index()] = Packet(packets[index]);
      break;
    case 3:
    case 4:
    case 5: {
      // Functions are few among the packets, and most of the analysis is of their code.
      const auto function = std::find_if(packets.begin() + index, packets.end(),
                                         [](const Packet& p) { return p.function().has_code(); });
      if (function == packets.end()) break;
      std::string& code = *function->mutable_function()->mutable_code()->mutable_compressed_text();
      if (!code.empty()) code[random() % code.size()] = static_cast<char>(random());
      break;
    }
    default:
      EditMessage(packets[index], random);
  }
  bytes = trace.SerializeAsString();
  return true;
}

}  // namespace fpprobe::fuzz
