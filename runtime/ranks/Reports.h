// Turns what `--bench` measured on the ranks into one report.
#pragma once

#include <string>
#include <vector>

namespace costream::runtime::ranks {

/// For ranks that ran side by side: the first report, with the rates of all.
std::string addReports(const std::vector<std::string> &reports);

/// Says which ranks the report is about.
std::string labelReport(const std::string &report, const std::string &devices, int ranks,
                        const char *division);

} // namespace costream::runtime::ranks
