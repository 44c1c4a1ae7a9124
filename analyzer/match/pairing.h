// Pairs the items of two lists by a series of ever looser keys.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace fpprobe::analyzer {

template <typename Item>
class Pairing {
 public:
  enum class Ties : bool { kLeave, kPairInOrder };

  explicit Pairing(const std::array<std::vector<Item>, 2>& items) {
    for (size_t side = 0; side < items.size(); ++side) {
      for (const Item& item : items[side]) unpaired_[side].push_back(&item);
    }
  }

  // Pairs the items not yet paired that have the same `key(item)`, and returns them. An item whose
  // key is empty sits the round out.
  template <typename Key>
  std::vector<std::array<const Item*, 2>> By(Key key, Ties ties) {
    std::map<std::string, std::array<std::vector<const Item**>, 2>> groups;
    for (size_t side = 0; side < unpaired_.size(); ++side) {
      for (const Item*& item : unpaired_[side]) groups[key(*item)][side].push_back(&item);
    }
    groups.erase("");
    std::vector<std::array<const Item*, 2>> pairs;
    for (const auto& [text, group] : groups) {
      if (ties == Ties::kLeave && group[0].size() + group[1].size() > 2) continue;
      for (size_t i = 0; i < group[0].size() && i < group[1].size(); ++i) {
        pairs.push_back({*group[0][i], *group[1][i]});
        *group[0][i] = *group[1][i] = nullptr;
      }
    }
    for (std::vector<const Item*>& items : unpaired_) std::erase(items, nullptr);
    return pairs;
  }

  const std::vector<const Item*>& unpaired(size_t side) const { return unpaired_[side]; }

 private:
  std::array<std::vector<const Item*>, 2> unpaired_;
};

}  // namespace fpprobe::analyzer
