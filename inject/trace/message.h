// Builds the wire format of one message of the schema, with protozero.
#pragma once

#include <cstdint>
#include <optional>
#include <protozero/pbf_writer.hpp>
#include <protozero/varint.hpp>
#include <ranges>
#include <string>
#include <string_view>

#include "proto/field_numbers.h"

namespace fpprobe::inject {

// A packed column of unsigned numbers, booleans or enums, encoded as it grows.
class Column {
 public:
  template <typename T>
  void Add(T value) {
    protozero::add_varint_to_buffer(&bytes_, static_cast<uint64_t>(value));
  }
  // For a column whose name ends in _delta.
  void AddDelta(uint64_t value) {
    Add(protozero::encode_zigzag64(static_cast<int64_t>(value - previous_)));
    previous_ = value;
  }
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
  uint64_t previous_ = 0;
};

// `Field` is the message's enum in proto/field_numbers.h.
template <typename Field>
class Message {
 public:
  template <typename T>
  Message& Number(Field field, T value) {
    protozero::pbf_writer{bytes_}.add_uint64(Tag(field), static_cast<uint64_t>(value));
    return *this;
  }
  // An unknown value is left out.
  template <typename T>
  Message& Number(Field field, std::optional<T> value) {
    return value ? Number(field, *value) : *this;
  }
  Message& Fixed64(Field field, uint64_t value) {
    protozero::pbf_writer{bytes_}.add_fixed64(Tag(field), value);
    return *this;
  }
  Message& Double(Field field, double value) {
    protozero::pbf_writer{bytes_}.add_double(Tag(field), value);
    return *this;
  }
  // One element of a repeated field, even if it is empty.
  Message& Element(Field field, std::string_view bytes) {
    protozero::pbf_writer{bytes_}.add_bytes(Tag(field), bytes.data(), bytes.size());
    return *this;
  }
  // Empty text is unknown, and left out.
  Message& Text(Field field, std::string_view text) {
    return text.empty() ? *this : Element(field, text);
  }
  template <typename Inner>
  Message& Nested(Field field, const Message<Inner>& inner) {
    return Element(field, inner.bytes());
  }
  Message& Packed(Field field, const Column& column) { return Text(field, column.bytes()); }
  Message& Packed(Field field, const std::ranges::range auto& values) {
    Column column;
    for (const auto value : values) column.Add(value);
    return Packed(field, column);
  }

  const std::string& bytes() const { return bytes_; }

 private:
  static protozero::pbf_tag_type Tag(Field field) {
    return static_cast<protozero::pbf_tag_type>(field);
  }

  std::string bytes_;
};

}  // namespace fpprobe::inject
