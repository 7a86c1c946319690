// A folder that lasts for one test.
#pragma once

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <string>
#include <vector>

namespace costream::runtime {

class Scratch {
public:
  Scratch() : folder_(std::filesystem::temp_directory_path() / "costream-runtime-XXXXXX") {
    if (!mkdtemp(folder_.data()))
      std::abort();
  }
  ~Scratch() { std::filesystem::remove_all(folder_); }
  Scratch(const Scratch &) = delete;
  Scratch &operator=(const Scratch &) = delete;

  std::string path(const std::string &name) const { return folder_ + "/" + name; }
  bool has(const std::string &name) const { return std::filesystem::exists(path(name)); }

  /// Gives the path.
  std::string write(const std::string &name, std::string_view contents) const {
    std::ofstream(path(name), std::ios::binary) << contents;
    return path(name);
  }

  std::string read(const std::string &name) const {
    std::ifstream file(path(name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }

private:
  std::string folder_;
};

template <typename T>
std::string bytesOf(const std::vector<T> &values) {
  return {reinterpret_cast<const char *>(values.data()), values.size() * sizeof(T)};
}

template <typename T>
std::vector<T> valuesOf(const std::string &bytes) {
  std::vector<T> values(bytes.size() / sizeof(T));
  bytes.copy(reinterpret_cast<char *>(values.data()), values.size() * sizeof(T));
  return values;
}

} // namespace costream::runtime
