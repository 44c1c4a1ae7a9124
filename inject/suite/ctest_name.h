// CTest tells a test nothing of its name. So this finds the ancestor that ctest started, and looks
// its command up in the list that the launcher got from ctest.
#pragma once

#include <string>

namespace fpprobe::inject {

struct CtestName {
  std::string text;
  bool is_command = false;
};

// Empty unless the process runs under a ctest that the launcher's command started. A test that is
// not in the list is named by its command, less folders and secrets.
//
// FPPROBE_CTEST_LIST names the list. Each of its fields is a letter and a text, and ends in a zero
// byte. N opens a test and names it, W is a word of its command, D its working directory, and E an
// assignment in its environment. Their secrets are hidden.
CtestName FindCtestName();

}  // namespace fpprobe::inject
