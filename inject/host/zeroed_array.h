// A large table that costs neither time nor memory until its pages are used.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <new>

namespace fpprobe::inject {

// For types that are valid when all their bytes are zero.
template <typename T>
class ZeroedArray {
 public:
  explicit ZeroedArray(size_t size) : items_(static_cast<T*>(std::calloc(size, sizeof(T)))) {
    if (items_ == nullptr) throw std::bad_alloc();
  }

  T& operator[](size_t index) { return items_.get()[index]; }

 private:
  struct Free {
    void operator()(T* items) const { std::free(items); }
  };

  std::unique_ptr<T, Free> items_;
};

}  // namespace fpprobe::inject
