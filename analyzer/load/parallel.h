// Shares independent pieces of work among threads.
#pragma once

#include <cstddef>
#include <functional>

namespace fpprobe::analyzer {

// Calls `work` with each index under `count`, in rising order of their starts, on the calling
// thread and on as many more as there are cores for, up to `most_threads` in all. If any call
// throws, no more are begun, and the caller gets the exception of the lowest index.
void ForEachInParallel(size_t count, size_t most_threads, const std::function<void(size_t)>& work);

}  // namespace fpprobe::analyzer
