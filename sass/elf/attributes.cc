#include "sass/elf/attributes.h"

#include <cstring>

#include "sass/elf/byte_reader.h"

namespace fpprobe::sass {

std::vector<Attribute> ReadAttributes(std::string_view section) {
  std::vector<Attribute> attributes;
  for (ByteReader reader(section); !reader.empty();) {
    Attribute& attribute = attributes.emplace_back();
    attribute.format = reader.Read<uint8_t>();
    attribute.id = reader.Read<AttributeId>();
    attribute.value = reader.Read<uint16_t>();
    if (attribute.format != Attribute::kSizedFormat || attribute.value == 0) continue;
    const std::string_view payload = reader.Take(attribute.value);
    attribute.payload.resize((payload.size() + 3) / 4);
    std::memcpy(attribute.payload.data(), payload.data(), payload.size());
  }
  return attributes;
}

}  // namespace fpprobe::sass
