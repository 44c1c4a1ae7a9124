#include <cstdlib>
#include <iostream>

#include "analyzer/command_line.h"

int main(int argc, char** argv) {
  return fpprobe::analyzer::RunAnalyzer({argv + 1, argv + argc}, std::cout, std::cerr,
                                        [](int status) { std::exit(status); });
}
