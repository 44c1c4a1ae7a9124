// GCC 12's ThreadSanitizer doesn't see the call behind timed_mutex::try_lock_for, and so reports a
// race on all that such a mutex guards. This gives the program one that it can see.
#include <pthread.h>

#include <chrono>
#include <ctime>

#ifdef __SANITIZE_THREAD__
extern "C" int pthread_mutex_clocklock(pthread_mutex_t* mutex, clockid_t clock,
                                       const timespec* deadline) noexcept {
  const auto length = [](const timespec& time) {
    return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
  };
  timespec now{};
  clock_gettime(clock, &now);
  const std::chrono::nanoseconds end =
      std::chrono::system_clock::now().time_since_epoch() + length(*deadline) - length(now);
  const timespec by_the_wall = {end.count() / std::nano::den, end.count() % std::nano::den};
  return pthread_mutex_timedlock(mutex, &by_the_wall);
}
#endif
