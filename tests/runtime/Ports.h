// Reads and writes files through a port.
#pragma once

#include "runtime/Error.h"
#include "runtime/Ports.h"
#include "runtime/Tokens.h"
#include "tests/runtime/Scratch.h"

#include <gmock/gmock.h>

namespace costream::runtime {

struct Padded {
  int8_t tag;
  double weights[2];
};

constexpr Field FloatFields[] = {{Scalar::F32}};
constexpr Field IntFields[] = {{Scalar::I32}};
constexpr Field PairFields[] = {{Scalar::F32, 0, 2}};
constexpr Field PaddedFields[] = {{Scalar::I8}, {Scalar::F64, 8, 2}};
constexpr Layout Float{4, FloatFields}, Int{4, IntFields}, Pair{8, PairFields},
    PaddedToken{sizeof(Padded), PaddedFields};

/// The exit status and the message of what `action` throws.
template <typename Action>
std::string failureOf(Action action) {
  try {
    action();
  } catch (const Error &error) {
    return concat(error.status, ": ", error.what());
  }
  return "no failure";
}

class Ports : public testing::Test {
protected:
  template <typename T>
  std::vector<T> read(const Layout &token, const std::string &name, std::string_view contents) {
    const Port ports[] = {{"in", true, token, "", "", scalarCount(token) == 2 ? "re,im" : "x"}};
    flags.inputs = {scratch.write(name, contents)};
    PortFiles files(ports, flags);
    std::string bytes(4 * contents.size() + token.size, 0);
    const int64_t count = files.reader(0)->read(reinterpret_cast<std::byte *>(bytes.data()),
                                                std::ssize(bytes) / token.size, token.size);
    files.reader(0)->checkEnd();
    warnings = files.reader(0)->warnings();
    return valuesOf<T>(bytes.substr(0, count * token.size));
  }

  std::string refusal(const Layout &token, const std::string &name, std::string_view contents) {
    return failureOf([&] { read<char>(token, name, contents); });
  }

  template <typename T>
  std::string write(const Layout &token, const std::string &name, const std::vector<T> &values) {
    const Port ports[] = {{"out", false, token}};
    PortFiles files(ports, {.outputs = {scratch.path(name)}});
    files.writer(0)->write(reinterpret_cast<const std::byte *>(values.data()),
                           int64_t(values.size() * sizeof(T)) / token.size);
    files.commit();
    return scratch.read(name);
  }

  Scratch scratch;
  Options flags;                     ///< For `read`.
  std::vector<std::string> warnings; ///< Of the last `read`.
};

} // namespace costream::runtime
