// All that the page's script is given. browser/model.js names the fields.
#pragma once

#include "analyzer/report/json_values.h"

namespace fpprobe::analyzer {

Json ReportView(const Result& result);

}  // namespace fpprobe::analyzer
