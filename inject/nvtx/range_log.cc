#include "inject/nvtx/range_log.h"

#include <pthread.h>

#include <algorithm>
#include <chrono>
#include <span>

#include "inject/host/phase.h"
#include "inject/host/process.h"

namespace fpprobe::inject {
namespace {

// Enough for a million ranges a second between flushes.
constexpr size_t kMostEndedRanges = 1 << 18;
// For each stack, and for the started ones. Only a program that forgets to end them gets there.
constexpr size_t kMostOpenRanges = 1 << 14;
constexpr size_t kMostRememberedNames = 1 << 14;

}  // namespace

RangeLog& RangeLog::OfProcess() {
  static auto* const log = new RangeLog;
  return *log;
}

RangeLog::RangeLog() {
  pthread_atfork([] { OfProcess().mutex_.lock(); }, [] { OfProcess().mutex_.unlock(); },
                 [] {
                   OfProcess().ended_.clear();
                   OfProcess().mutex_.unlock();
                 });
}

uintptr_t RangeLog::Register(std::string text) {
  const std::lock_guard lock(mutex_);
  const auto [found, added] = numbers_.try_emplace(std::move(text), registered_.size() + 1);
  if (added) registered_.push_back(&found->first);
  return found->second;
}

const std::string* RangeLog::Registered(uintptr_t number) const {
  return number != 0 && number <= registered_.size() ? registered_[number - 1] : nullptr;
}

RangeLog::Range RangeLog::Begin(uintptr_t domain, Label label) {
  if (const std::string* text = Registered(label.registered)) label.text = *text;
  if (name_hashes_.size() >= kMostRememberedNames) name_hashes_.clear();
  if (name_hashes_.insert(std::hash<std::string>()(label.text)).second) Phase::Begin();
  return {std::move(label.text), Registered(domain), ThisThread(), NowNs()};
}

void RangeLog::Keep(Range range) {
  range.end_ns = std::max(NowNs(), range.start_ns);
  if (ended_.size() < kMostEndedRanges) {
    ended_.push_back(std::move(range));
  } else {
    ++dropped_;
  }
}

void RangeLog::Push(uintptr_t domain, Label label) {
  const std::lock_guard lock(mutex_);
  Stack& stack = stacks_[{ThisThread(), domain}];
  if (stack.ranges.size() < kMostOpenRanges) {
    stack.ranges.push_back(Begin(domain, std::move(label)));
  } else {
    ++stack.unkept;
    ++dropped_;
  }
}

void RangeLog::Pop(uintptr_t domain) {
  const std::lock_guard lock(mutex_);
  Stack& stack = stacks_[{ThisThread(), domain}];
  if (stack.unkept != 0) {
    --stack.unkept;
  } else if (!stack.ranges.empty()) {
    Keep(std::move(stack.ranges.back()));
    stack.ranges.pop_back();
  }
}

uint64_t RangeLog::Start(uintptr_t domain, Label label) {
  const std::lock_guard lock(mutex_);
  ++last_id_;
  if (started_.size() < kMostOpenRanges) {
    started_[last_id_] = Begin(domain, std::move(label));
  } else {
    ++dropped_;
  }
  return last_id_;
}

void RangeLog::End(uint64_t id) {
  const std::lock_guard lock(mutex_);
  if (auto started = started_.extract(id)) Keep(std::move(started.mapped()));
}

std::vector<std::string> RangeLog::Enclosing(size_t most) {
  const std::lock_guard lock(mutex_);
  std::vector<const Range*> open;
  for (auto found = stacks_.lower_bound({ThisThread(), 0});
       found != stacks_.end() && found->first.first == ThisThread(); ++found) {
    const std::span ranges = found->second.ranges;
    for (const Range& range : ranges.last(std::min(most, ranges.size()))) open.push_back(&range);
  }
  std::ranges::stable_sort(open, {}, &Range::start_ns);
  std::vector<std::string> names;
  for (const Range* range : std::span(open).last(std::min(most, open.size()))) {
    names.push_back(range->name);
  }
  return names;
}

void RangeLog::Flush(TraceWriter& writer, bool all) {
  // A signal handler that exits may have interrupted the lock's owner.
  std::unique_lock lock(mutex_, std::chrono::milliseconds{500});
  if (!lock) return;
  if (all) {
    for (auto& [key, stack] : std::exchange(stacks_, {})) {
      for (Range& range : stack.ranges) Keep(std::move(range));
    }
    for (auto& [id, range] : std::exchange(started_, {})) Keep(std::move(range));
  }
  const std::vector<Range> ranges = std::exchange(ended_, {});
  const uint64_t dropped = std::exchange(dropped_, 0);
  lock.unlock();

  writer.AddLoss("dropped_ranges", dropped);
  if (ranges.empty()) return;
  Column names, starts, durations, threads, domains;
  for (const Range& range : ranges) {
    names.Add(writer.InternName(range.name));
    starts.AddDelta(range.start_ns);
    durations.Add(range.end_ns - range.start_ns);
    threads.Add(writer.NumberThread(range.thread));
    domains.Add(range.domain != nullptr ? writer.InternName(*range.domain) : 0);
  }
  using F = field::Ranges;
  writer.Add(field::Packet::ranges, Message<F>()
                                        .Packed(F::name_id, names)
                                        .Packed(F::start_delta_ns, starts)
                                        .Packed(F::duration_ns, durations)
                                        .Packed(F::thread, threads)
                                        .Packed(F::domain_name_id, domains));
}

}  // namespace fpprobe::inject
