// Numbers ids from 0 in order of their first appearance, so that what belongs to them can lie in a
// vector. It is asked several times for every launch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <vector>

namespace fpprobe::analyzer {

class Numbering {
 public:
  static constexpr uint32_t kAbsent = UINT32_MAX;

  uint32_t Find(uint32_t id) const {
    if (id < table_.size() && table_[id] != kAbsent) [[likely]]
      return table_[id];
    return FindSlowPath(id);
  }
  // A new id gets the number size().
  uint32_t Add(uint32_t id) {
    if (id < table_.size() && table_[id] != kAbsent) [[likely]]
      return table_[id];
    return AddSlowPath(id);
  }
  size_t size() const { return numbers_.size(); }

 private:
  uint32_t FindSlowPath(uint32_t id) const;
  uint32_t AddSlowPath(uint32_t id);

  std::unordered_map<uint32_t, uint32_t> numbers_;
  // Repeats `numbers_` for the small ids, which in a real trace are nearly all.
  std::vector<uint32_t> table_;
};

}  // namespace fpprobe::analyzer
