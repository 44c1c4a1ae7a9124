// Gathers a stream's call sites, and gives each origin of launches the site that its samples share.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <unordered_map>

#include "analyzer/load/recording.h"
#include "proto/fpprobe.pb.h"

namespace fpprobe::analyzer {

// Adding a packet throws InvalidTrace if it can't be used.
class SiteLog {
 public:
  using NameLookUp = std::function<const std::string&(uint32_t name_id)>;

  void Add(const CallSite& packet, const NameLookUp& name_of, Recording& recording);
  void Add(const CallSamples& packet, Recording& recording) const;
  void Add(const OriginSamples& packet);
  // Once the stream has ended, and before its events are replayed.
  void AddOriginsTo(Recording& recording) const;

 private:
  size_t IndexOf(uint32_t site_id) const;

  std::shared_ptr<SiteTexts> texts_ = std::make_shared<SiteTexts>();
  std::unordered_map<uint32_t, std::string_view> text_by_name_id_;
  std::unordered_map<uint32_t, size_t> index_by_id_;
  std::map<uint32_t, std::set<uint32_t>> site_ids_by_origin_;
};

}  // namespace fpprobe::analyzer
