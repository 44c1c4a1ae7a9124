// Says where the program made its calls to an API function.
#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>

#include "analyzer/explain/cause.h"
#include "analyzer/explain/debug_lines.h"
#include "analyzer/model/activity.h"

namespace fpprobe::analyzer {

// The source lines that it gives point into it.
class SiteResolver {
 public:
  // Adds the site that spent most time in `function` to the account: as a source line if the binary
  // is at hand, and else as evidence. Adds nothing if no call was sampled.
  void AddSite(const Activity& activity, const std::string& function, Part part, Account& account);

 private:
  std::map<std::pair<std::string, std::string>, DebugLines> modules_;
  std::set<std::string> files_;
};

}  // namespace fpprobe::analyzer
