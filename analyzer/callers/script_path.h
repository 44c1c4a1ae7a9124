// Tells the Python frames that are worth naming from those that only pass a call on.
#pragma once

#include <cstdint>
#include <string_view>
#include <unordered_map>

#include "analyzer/callers/call_path.h"
#include "analyzer/model/site.h"

namespace fpprobe::analyzer {

// What a file is to the program's author.
struct ScriptFile {
  enum class Kind : uint8_t { kUsers, kPackage, kPlumbing };
  Kind kind = Kind::kUsers;
  Framework framework = Framework::kPython;
  bool is_optimizer = false;
  bool is_generated = false;
};

// Those that were met. The keys point into sites, which must outlast it.
using ScriptFiles = std::unordered_map<std::string_view, ScriptFile>;

// All that a site's Python frames, operators and ranges tell. It points into the site.
CallPath ScriptPathOf(const Site& site, ScriptFiles& files);

}  // namespace fpprobe::analyzer
