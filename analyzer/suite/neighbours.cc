#include "analyzer/suite/neighbours.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <utility>

namespace fpprobe::analyzer {
namespace {

struct Occupant {
  Interval time;
  size_t test = 0;
  const Run* process = nullptr;
  bool is_timed = true;  // Otherwise it only gets in the way.
};
using Occupants = std::map<std::string, std::vector<Occupant>>;  // Of each host, or each GPU.

// Counts occupants, so as to say how many of them are of both another test and another process.
class Headcount {
 public:
  void Add(const Occupant& occupant) {
    ++all_;
    ++by_test_[occupant.test];
    ++by_process_[occupant.process];
    ++by_both_[{occupant.test, occupant.process}];
  }
  int64_t StrangersTo(const Occupant& occupant) {
    return all_ - by_test_[occupant.test] - by_process_[occupant.process] +
           by_both_[{occupant.test, occupant.process}];
  }

 private:
  int64_t all_ = 0;
  std::map<size_t, int64_t> by_test_;
  std::map<const Run*, int64_t> by_process_;
  std::map<std::pair<size_t, const Run*>, int64_t> by_both_;
};

// An occupant has met those who came before it left, less those who had left when it came.
void MarkOverlaps(const std::vector<Occupant>& occupants, std::set<size_t>& tests) {
  // At one time, those who leave go first, and then those who stay for no time.
  enum Turn : uint8_t { kLeaving, kPassing, kComing };
  std::vector<std::tuple<int64_t, Turn, size_t, bool>> moves;
  for (size_t i = 0; i < occupants.size(); ++i) {
    const Interval& time = occupants[i].time;
    moves.emplace_back(time.start_ns, time.duration_ns == 0 ? kPassing : kComing, i, false);
    moves.emplace_back(time.end_ns(), time.duration_ns == 0 ? kPassing : kLeaving, i, true);
  }
  std::ranges::sort(moves);
  Headcount came;
  Headcount left;
  std::vector<int64_t> missed(occupants.size());
  for (const auto& [time_ns, turn, i, leaves] : moves) {
    const Occupant& occupant = occupants[i];
    (leaves ? left : came).Add(occupant);
    if (!leaves) {
      missed[i] = left.StrangersTo(occupant);
    } else if (occupant.is_timed && occupant.process->timed &&
               came.StrangersTo(occupant) > missed[i]) {
      tests.insert(occupant.test);
    }
  }
}

// A test holds the GPU from its first work to its last: processes take turns, so their kernels
// needn't overlap to delay each other.
std::vector<Interval> TimesOnGpu(const TestRun& test) {
  const std::vector<Interval>& busy = test.run->gpu_busy;
  if (busy.empty() || test.IsBetweenTests()) return busy;
  return {{busy.front().start_ns, busy.back().end_ns() - busy.front().start_ns}};
}

// A process's start is known only to a tick of the kernel's clock, and may seem to come before the
// end of the one that it followed.
Interval TimeOnHost(const TestRun& test) {
  constexpr int64_t kTickNs = 10'000'000;
  const Interval time = *test.run->lifetime;
  const int64_t doubt_ns = std::min(kTickNs, time.duration_ns);
  return test.run == test.process ? Interval{time.start_ns + doubt_ns, time.duration_ns - doubt_ns}
                                  : time;
}

}  // namespace

Neighbours FindNeighbours(const std::vector<TestRuns>& tests) {
  Neighbours neighbours;
  for (size_t side = 0; side < kSideNames.size(); ++side) {
    Occupants hosts;
    Occupants gpus;
    for (size_t index = 0; index < tests.size(); ++index) {
      for (const TestRun& test : tests[index].sides[side]) {
        const std::string& host = test.process->host;
        if (test.run->lifetime && !test.IsBetweenTests()) {
          hosts[host].push_back({TimeOnHost(test), index, test.process});
        }
        // A GPU that can't be told from the host's others is taken to be its only one.
        std::set<std::string> used = test.run->gpu_uuids;
        if (used.empty()) used.insert(host);
        // Making and ending a context use the GPU too, at times that the trace doesn't give.
        if (test.run == test.process && test.run->lifetime) {
          for (const std::string& gpu : used) {
            gpus[gpu].push_back({TimeOnHost(test), index, test.process, /*is_timed=*/false});
          }
        }
        for (const Interval& time : TimesOnGpu(test)) {
          for (const std::string& gpu : used) gpus[gpu].push_back({time, index, test.process});
        }
      }
    }
    for (const auto& [host, occupants] : hosts) MarkOverlaps(occupants, neighbours.on_host);
    for (const auto& [gpu, occupants] : gpus) MarkOverlaps(occupants, neighbours.on_gpu);
  }
  return neighbours;
}

}  // namespace fpprobe::analyzer
