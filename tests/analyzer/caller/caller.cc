// Prints the addresses of two calls that inlined code makes for it, and the lines that are to
// blame.
#include <cstdint>
#include <cstdio>
#include <functional>

[[gnu::noinline]] void Callee(int line) {
  std::printf("%ju %d\n", reinterpret_cast<uintptr_t>(__builtin_return_address(0)) - 1, line);
}

// What nvcc makes of a kernel on the host.
template <typename T>
[[gnu::always_inline]] inline void scale(int line) {  // NOLINT(readability-identifier-naming)
  Callee(line);
}

[[gnu::always_inline]] inline void Launch() { scale<float>(__LINE__); }

int main() {
  std::invoke(Callee, __LINE__);
  Launch();
}
