// Sums up launches and transfers by their origins, and in the end by those origins' sites.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "analyzer/load/numbering.h"
#include "analyzer/load/recording.h"

namespace fpprobe::analyzer {

class OriginLedger {
 public:
  struct Sums {
    uint32_t origin = 0;
    uint32_t subject = 0;
    uint64_t count = 0;
    uint64_t in_graphs = 0;
    uint64_t untimed = 0;
    uint64_t outside_count = 0;
    double ns = 0;
    double outside_ns = 0;

    void AddTime(int64_t more_ns, bool in_loop) {
      ns += static_cast<double>(more_ns);
      if (in_loop) return;
      ++outside_count;
      outside_ns += static_cast<double>(more_ns);
    }
  };

  // `origin` is an Event's, and not 0. `subject` is the kernel or the route.
  Sums& Of(uint32_t origin, uint32_t subject) {
    const uint32_t number = numbers_.Add(origin);
    if (number < firsts_.size() && firsts_[number].subject == subject) [[likely]]
      return firsts_[number];
    return OfSlowPath(number, {origin, subject});
  }

  // By subject. `mean_ns(subject)` stands in for what has no time.
  template <typename MeanNs>
  std::map<uint32_t, std::vector<SiteTotals>> BySite(const Recording& recording,
                                                     MeanNs mean_ns) const {
    std::map<std::pair<uint32_t, uint32_t>, Sums> all = others_;
    for (const Sums& sums : firsts_) all[{sums.origin, sums.subject}] = sums;
    std::map<uint32_t, std::vector<SiteTotals>> by_subject;
    std::map<std::pair<uint32_t, const Site*>, size_t> places;
    for (const auto& [key, sums] : all) {
      const std::shared_ptr<const Site>& site = recording.origins[sums.origin - 1].site;
      std::vector<SiteTotals>& sites = by_subject[sums.subject];
      const auto [place, is_new] = places.try_emplace({sums.subject, site.get()}, sites.size());
      SiteTotals& totals = is_new ? sites.emplace_back(SiteTotals{site}) : sites[place->second];
      totals.count += static_cast<double>(sums.count);
      totals.in_graphs += static_cast<double>(sums.in_graphs);
      totals.ns += sums.ns + static_cast<double>(sums.untimed) * mean_ns(sums.subject);
      totals.outside_count += static_cast<double>(sums.outside_count);
      totals.outside_ns += sums.outside_ns;
    }
    return by_subject;
  }

 private:
  [[gnu::noinline]] Sums& OfSlowPath(uint32_t number, const Sums& fresh) {
    if (number == firsts_.size()) return firsts_.emplace_back(fresh);
    return others_.try_emplace({fresh.origin, fresh.subject}, fresh).first->second;
  }

  Numbering numbers_;
  std::vector<Sums> firsts_;  // An origin nearly always has one subject.
  std::map<std::pair<uint32_t, uint32_t>, Sums> others_;
};

}  // namespace fpprobe::analyzer
