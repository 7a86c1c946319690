#include "runtime/ranks/Reports.h"

#include <nlohmann/json.hpp>

namespace costream::runtime::ranks {

using Json = nlohmann::ordered_json;

std::string addReports(const std::vector<std::string> &reports) {
  Json sum = Json::parse(reports.front());
  for (size_t rank = 1; rank < reports.size(); ++rank) {
    const Json report = Json::parse(reports[rank]);
    for (const auto &[key, value] : report.items())
      if (key.ends_with("_per_second"))
        sum[key] = sum[key].get<double>() + value.get<double>();
  }
  return sum.dump();
}

std::string labelReport(const std::string &report, const std::string &devices, int ranks,
                        const char *division) {
  Json labelled = Json::parse(report);
  labelled["device"] = devices;
  labelled["ranks"] = ranks;
  labelled["division"] = division;
  return labelled.dump() + "\n";
}

} // namespace costream::runtime::ranks
