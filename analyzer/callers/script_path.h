// Tells the Python frames that are worth naming from those that only pass a call on.
#pragma once

#include "analyzer/callers/call_path.h"
#include "analyzer/model/site.h"

namespace fpprobe::analyzer {

// All that a site's Python frames, operators and ranges tell. It points into the site.
CallPath ScriptPathOf(const Site& site);

}  // namespace fpprobe::analyzer
