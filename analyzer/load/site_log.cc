#include "analyzer/load/site_log.h"

#include <absl/strings/str_format.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "analyzer/input/invalid_trace.h"
#include "analyzer/input/limits.h"
#include "base/printable.h"

namespace fpprobe::analyzer {
namespace {

bool IsSameFunction(const ScriptFrame& x, const ScriptFrame& y) {
  return x.function == y.function && x.file == y.file;
}

bool IsSameFunction(const StackFrame& x, const StackFrame& y) {
  return x.module == y.module && x.symbol == y.symbol &&
         (!x.symbol.empty() || x.offset == y.offset);
}

bool IsSameFunction(std::string_view x, std::string_view y) { return x == y; }

ScriptFrame SharedFrame(ScriptFrame x, const ScriptFrame& y) {
  if (x.line != y.line) x.line = 0;
  return x;
}

StackFrame SharedFrame(StackFrame x, const StackFrame& y) {
  if (x.offset != y.offset) x.offset = 0;
  return x;
}

std::string_view SharedFrame(std::string_view x, std::string_view) { return x; }

// The functions with which both stacks begin, and those with which both end.
template <typename Frame>
std::vector<Frame> SharedEnds(const std::vector<Frame>& x, const std::vector<Frame>& y) {
  const size_t most = std::min(x.size(), y.size());
  size_t first = 0;
  while (first < most && IsSameFunction(x[first], y[first])) ++first;
  size_t last = 0;
  while (first + last < most && IsSameFunction(x[x.size() - 1 - last], y[y.size() - 1 - last])) {
    ++last;
  }
  std::vector<Frame> shared;
  shared.reserve(first + last);
  for (size_t i = 0; i < first; ++i) shared.push_back(SharedFrame(x[i], y[i]));
  for (; last > 0; --last) shared.push_back(SharedFrame(x[x.size() - last], y[y.size() - last]));
  return shared;
}

Site SharedSite(const Site& x, const Site& y) {
  return {.texts = x.texts,
          .frames = SharedEnds(x.frames, y.frames),
          .python = SharedEnds(x.python, y.python),
          .forward = SharedEnds(x.forward, y.forward),
          .operators = SharedEnds(x.operators, y.operators),
          .ranges = SharedEnds(x.ranges, y.ranges),
          .is_backward = x.is_backward && y.is_backward,
          .backward_step = x.backward_step == y.backward_step ? x.backward_step : ""};
}

}  // namespace

void SiteLog::Add(const CallSite& packet, const NameLookUp& name_of, Recording& recording) {
  // The recorder keeps eight.
  constexpr int kMostNativeFrames = 64;
  Require(packet.frame_size() <= kMostNativeFrames, "a call site is over the limit of 64 frames");
  if (std::max({packet.python_frame_size(), packet.forward_frame_size(),
                packet.operator_name_id_size(), packet.range_name_id_size()}) > kMaxSiteDepth) {
    throw InvalidTrace(absl::StrFormat(
        "a call site is over the limit of %d Python frames, operators or ranges", kMaxSiteDepth));
  }
  const auto text = [&](uint32_t name_id) {
    const auto [entry, is_new] = text_by_name_id_.try_emplace(name_id);
    if (is_new && name_id != 0) {
      entry->second =
          *texts_->insert(Printable(name_of(name_id).substr(0, kMaxSiteTextBytes))).first;
    }
    return entry->second;
  };
  const auto script_frames = [&](const auto& frames) {
    std::vector<ScriptFrame> read;
    read.reserve(frames.size());
    for (const PythonFrame& frame : frames) {
      read.push_back({text(frame.file_name_id()), text(frame.function_name_id()), frame.line()});
    }
    return read;
  };
  Site site{.texts = texts_,
            .python = script_frames(packet.python_frame()),
            .forward = script_frames(packet.forward_frame()),
            .is_backward = packet.has_backward_name_id(),
            .backward_step = text(packet.backward_name_id())};
  for (const fpprobe::Frame& frame : packet.frame()) {
    site.frames.push_back({text(frame.module_name_id()), text(frame.build_id_name_id()),
                           frame.offset(), text(frame.symbol_name_id())});
  }
  for (const uint32_t id : packet.operator_name_id()) site.operators.push_back(text(id));
  for (const uint32_t id : packet.range_name_id()) site.ranges.push_back(text(id));
  index_by_id_[packet.id()] = recording.sites.size();
  recording.sites.push_back({text(packet.name_id()), std::make_shared<Site>(std::move(site))});
}

size_t SiteLog::IndexOf(uint32_t site_id) const {
  const auto found = index_by_id_.find(site_id);
  Require(found != index_by_id_.end(), "it uses a call site that was never defined");
  return found->second;
}

void SiteLog::Add(const CallSamples& packet, Recording& recording) const {
  RequireEqualColumns(packet.site_id(), packet.time_delta_ns(), packet.weight_ns());
  uint64_t time_ns = 0;
  for (int i = 0; i < packet.site_id_size(); ++i) {
    time_ns += static_cast<uint64_t>(packet.time_delta_ns(i));
    recording.site_samples.push_back({CheckedTime(time_ns), IndexOf(packet.site_id(i)),
                                      static_cast<double>(packet.weight_ns(i))});
  }
}

void SiteLog::Add(const OriginSamples& packet) {
  RequireEqualColumns(packet.origin_id(), packet.site_id());
  for (int i = 0; i < packet.origin_id_size(); ++i) {
    IndexOf(packet.site_id(i));
    const uint32_t origin_id = packet.origin_id(i);
    if (origin_id != 0 &&
        (site_ids_by_origin_.size() < kMaxOrigins || site_ids_by_origin_.contains(origin_id))) {
      site_ids_by_origin_[origin_id].insert(packet.site_id(i));
    }
  }
}

void SiteLog::AddOriginsTo(Recording& recording) const {
  // A few bytes of samples make a whole new site, so their frames are rationed. Origins past that
  // have no site, as if they had no sample.
  size_t frames_left = kMaxFramesToMerge;
  std::map<std::set<uint32_t>, std::shared_ptr<const Site>> by_site_ids;
  for (const auto& [origin_id, site_ids] : site_ids_by_origin_) {
    const auto [entry, is_new] = by_site_ids.try_emplace(site_ids);
    std::shared_ptr<const Site>& shared = entry->second;
    for (auto id = site_ids.begin(); is_new && id != site_ids.end(); ++id) {
      const std::shared_ptr<const Site>& site = recording.sites[IndexOf(*id)].site;
      if (id == site_ids.begin()) {
        shared = site;
        continue;
      }
      const size_t frames = 1 + site->frames.size() + site->python.size() + site->forward.size() +
                            site->operators.size() + site->ranges.size();
      if (frames > frames_left) {
        shared.reset();
        break;
      }
      frames_left -= frames;
      shared = std::make_shared<Site>(SharedSite(*shared, *site));
    }
    if (!shared) continue;
    recording.events.subjects().origins.Add(origin_id);
    recording.origins.push_back({origin_id, shared});
  }
}

}  // namespace fpprobe::analyzer
