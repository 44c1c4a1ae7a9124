// A kernel in a graph is launched without a call of its own. Its record names its node, so the
// origin of the call that made the node is followed into clones and executable graphs.
#pragma once

#include <cstdint>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "inject/cuda/cupti_api.h"

namespace fpprobe::inject {

// Thread-safe.
class GraphOrigins {
 public:
  explicit GraphOrigins(const CuptiApi& cupti) : cupti_(cupti) {}

  void NoteNode(CUgraphNode node, uint32_t origin) {
    // Records may come after their graph is destroyed, so only age can tell which to forget.
    constexpr size_t kNodesPerGeneration = 1 << 17;
    const uint64_t id = IdOf(node);
    if (id == 0 || origin == 0) return;
    const std::lock_guard lock(mutex_);
    if (recent_.size() >= kNodesPerGeneration) older_ = std::exchange(recent_, {});
    recent_[id] = origin;
  }

  void NoteClone(CUgraphNode original, CUgraphNode clone) { NoteNode(clone, Of(IdOf(original))); }

  // 0 if it is unknown.
  uint32_t Of(uint64_t node_id) {
    const std::lock_guard lock(mutex_);
    for (const auto* nodes : {&recent_, &older_}) {
      if (const auto found = nodes->find(node_id); found != nodes->end()) return found->second;
    }
    return 0;
  }

 private:
  uint64_t IdOf(CUgraphNode node) const {
    uint64_t id = 0;
    const auto ask = cupti_.cuptiGetGraphNodeId;
    return ask != nullptr && node != nullptr && ask(node, &id) == CUPTI_SUCCESS ? id : 0;
  }

  const CuptiApi& cupti_;
  std::mutex mutex_;
  std::unordered_map<uint64_t, uint32_t> recent_;
  std::unordered_map<uint64_t, uint32_t> older_;
};

}  // namespace fpprobe::inject
