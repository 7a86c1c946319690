// The man page, made from the same descriptions as `--help`.
#pragma once

#include <string>
#include <vector>

namespace costream::driver {

struct ManualSection {
  struct Entry {
    std::string term;
    std::string meaning;
  };

  std::string title;
  std::vector<Entry> entries;
};

/// costreamc(1), as roff.
std::string printManual(std::string_view version, const std::vector<ManualSection> &sections);

} // namespace costream::driver
