// A table for the launch path, where threads must not wait for each other.
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>

namespace fpprobe::inject {

// From keys to atomic values. Only adding a key locks or allocates. No key is ever removed, which
// is what lets readers go without a lock: a value of zero stands for an absent one. A Key has ==
// and Hash(). Thread-safe.
template <typename Key, typename Value>
class GrowingMap {
 public:
  // Null if the key was never added.
  std::atomic<Value>* Find(const Key& key) {
    Node* node = BucketOf(key).load(std::memory_order_acquire);
    while (node != nullptr && node->key != key) node = node->next_in_bucket;
    return node != nullptr ? &node->value : nullptr;
  }

  std::atomic<Value>& operator[](const Key& key) {
    if (std::atomic<Value>* value = Find(key)) return *value;
    const std::lock_guard lock(mutex_);
    if (std::atomic<Value>* value = Find(key)) return *value;
    Node& node = nodes_.emplace_back(key, BucketOf(key).load(), newest_.load());
    // In this order, ForEach sees every value that a Find may have led to.
    newest_ = &node;
    BucketOf(key) = &node;
    return node.value;
  }

  // `visit` takes a key and its value. It may miss keys that are added meanwhile.
  template <typename Visit>
  void ForEach(const Visit& visit) {
    for (Node* node = newest_; node != nullptr; node = node->older) visit(node->key, node->value);
  }

 private:
  static constexpr int kBucketBits = 11;

  struct Node {
    Node(const Key& its_key, Node* bucket, Node* before)
        : key(its_key), next_in_bucket(bucket), older(before) {}

    const Key key;
    Node* const next_in_bucket;
    Node* const older;
    std::atomic<Value> value{};
  };

  std::atomic<Node*>& BucketOf(const Key& key) {
    // Handles are aligned addresses, so their low bits tell nothing.
    constexpr uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
    return buckets_[key.Hash() * kGoldenRatio >> (64 - kBucketBits)];
  }

  std::array<std::atomic<Node*>, size_t{1} << kBucketBits> buckets_{};
  std::atomic<Node*> newest_ = nullptr;
  std::mutex mutex_;
  std::deque<Node> nodes_;
};

}  // namespace fpprobe::inject
