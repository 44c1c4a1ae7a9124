// Says where the program made its calls to an API function, and its copies.
#pragma once

#include <initializer_list>
#include <string>

#include "analyzer/callers/path_finder.h"
#include "analyzer/causes/claim.h"
#include "analyzer/model/activity.h"

namespace fpprobe::analyzer {

// The source lines and callers that it gives point into it.
struct SiteResolver {
  // Adds the site that spent most time in `function`, or in Python most more than on the fast side.
  // One in native code is a source line if the binary is at hand, and else facts. Adds nothing if
  // no call was sampled.
  void AddSite(const Witnesses<Activity>& sides, const std::string& function, Part part,
               Diagnosis& diagnosis);
  // Adds the callers whose transfers by those routes grew most. Returns whether they are in Python.
  bool AddTransferSites(const Witnesses<Activity>& sides, std::initializer_list<Route> routes,
                        Diagnosis& diagnosis);

  PathFinder paths;
  bool tells_callers = false;  // Every side has them.
};

}  // namespace fpprobe::analyzer
