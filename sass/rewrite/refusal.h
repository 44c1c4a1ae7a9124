// The rewriter's way of saying that it can't promise a twin that behaves as its kernel does.
#pragma once

#include <stdexcept>

namespace fpprobe::sass {

// The text completes "not probed: ".
class Refusal : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace fpprobe::sass
