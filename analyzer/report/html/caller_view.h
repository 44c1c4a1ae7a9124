// The page's tree by caller. browser/model.js names the fields.
#pragma once

#include "analyzer/report/json_values.h"

namespace fpprobe::analyzer {

// Functions, their lines and those lines' operators, each before what is under it.
Json CallerViews(const Analysis& analysis);

}  // namespace fpprobe::analyzer
