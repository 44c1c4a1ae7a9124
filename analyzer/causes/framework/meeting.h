// The launches that both sides made from one line or module, as the rules in rules.h see them.
#pragma once

#include <functional>
#include <vector>

#include "analyzer/callers/caller_tree.h"
#include "analyzer/causes/framework/kernel_traits.h"

namespace fpprobe::analyzer {

// A cell, without its set-up. It converts to what is known of its kernel.
struct CalledKernel : KernelTraits {
  size_t cell = 0;
  const CallPath* path = nullptr;
  const KernelProfile* profile = nullptr;
  double launches = 0;
  double ns = 0;
  bool alone = false;  // The other side never ran this kernel's code.
};

// One side's.
struct CalledKernels : std::vector<CalledKernel> {
  using Test = std::function<bool(const CalledKernel&)>;

  static bool Any(const CalledKernel&) { return true; }

  double Ns(const Test& test = Any) const { return Sum(&CalledKernel::ns, test); }
  double Launches(const Test& test = Any) const { return Sum(&CalledKernel::launches, test); }
  double Sum(double CalledKernel::*figure, const Test& test) const {
    double sum = 0;
    for (const CalledKernel& kernel : *this) sum += test(kernel) ? kernel.*figure : 0;
    return sum;
  }
};

struct Meeting {
  CalledKernels fast;
  CalledKernels slow;

  double GrowthNs(const CalledKernels::Test& test = CalledKernels::Any) const {
    return slow.Ns(test) - fast.Ns(test);
  }
  void Add(const Meeting& other) {
    fast.insert(fast.end(), other.fast.begin(), other.fast.end());
    slow.insert(slow.end(), other.slow.begin(), other.slow.end());
  }
};

}  // namespace fpprobe::analyzer
