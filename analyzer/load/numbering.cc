#include "analyzer/load/numbering.h"

namespace fpprobe::analyzer {

uint32_t Numbering::FindSlowPath(uint32_t id) const {
  const auto found = numbers_.find(id);
  return found == numbers_.end() ? kAbsent : found->second;
}

uint32_t Numbering::AddSlowPath(uint32_t id) {
  // The table stays in proportion to the number of ids, however large they are.
  constexpr size_t kSpareEntries = 256;
  constexpr size_t kEntriesAnId = 16;
  const uint32_t number = numbers_.try_emplace(id, numbers_.size()).first->second;
  if (id < kSpareEntries + kEntriesAnId * size()) {
    if (id >= table_.size()) table_.resize(id + 1, kAbsent);
    table_[id] = number;
  }
  return number;
}

}  // namespace fpprobe::analyzer
