#include "analyzer/report/text.h"

#include "analyzer/report/formats.h"
#include "analyzer/report/result.h"
#include "analyzer/report/text_experiments.h"
#include "analyzer/report/text_program.h"
#include "analyzer/report/text_suite.h"

namespace fpprobe::analyzer {

std::string ResultAsText(const Result& result, bool verbose, const Terminal& terminal) {
  const Suite& suite = result.suite;
  if (result.experiments_only && !suite.by_test) {
    return WriteWithDetail(ExperimentsWriter(suite.tests.front().analysis), verbose, terminal);
  }
  if (!suite.by_test) {
    return WriteWithDetail(ProgramWriter(suite.tests.front().analysis), verbose, terminal);
  }
  if (suite.tests.size() != 1 || suite.tests[0].analysis.comparing != suite.comparing) {
    return WriteWithDetail(SuiteWriter(suite), verbose, terminal);
  }
  Analysis analysis = suite.tests[0].analysis;
  analysis.warnings.insert(analysis.warnings.begin(), suite.warnings.begin(), suite.warnings.end());
  analysis.doubts.insert(analysis.doubts.begin(), suite.doubts.begin(), suite.doubts.end());
  return WriteWithDetail(ProgramWriter(analysis, suite.tests[0].name), verbose, terminal);
}

void WriteText(const Result& result, std::ostream& out) {
  out << ResultAsText(result, result.verbose, TerminalOf(out));
}

}  // namespace fpprobe::analyzer
