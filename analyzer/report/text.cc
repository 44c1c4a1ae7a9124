#include "analyzer/report/text.h"

#include "analyzer/report/formats.h"
#include "analyzer/report/result.h"
#include "analyzer/report/text_program.h"
#include "analyzer/report/text_suite.h"

namespace fpprobe::analyzer {

std::string ResultAsText(const Result& result, const Terminal& terminal) {
  const Suite& suite = result.suite;
  Page page(terminal);
  if (!suite.by_test) {
    WriteAnalysis(suite.tests.front().analysis, page);
  } else if (suite.tests.size() == 1 && suite.tests[0].analysis.comparing == suite.comparing) {
    Analysis analysis = suite.tests[0].analysis;
    analysis.warnings.insert(analysis.warnings.begin(), suite.warnings.begin(),
                             suite.warnings.end());
    WriteAnalysis(analysis, page);
    page.Gap();
    page.Paragraph("  Test: ", suite.tests[0].name);
  } else {
    WriteSuite(suite, page);
  }
  return page.text();
}

void WriteText(const Result& result, std::ostream& out) {
  out << ResultAsText(result, TerminalOf(out));
}

}  // namespace fpprobe::analyzer
