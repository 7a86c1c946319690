// Converts tokens between the way that a file holds them and the way that a port does.
#pragma once

#include "runtime/Plan.h"

#include <vector>

namespace costream::runtime {

enum class Scaling : uint8_t {
  Value,     ///< A number keeps its value.
  FullScale, ///< An integer's whole range stands for [-1, 1).
};

/// How the bytes of a number in a file differ from those in memory.
struct Storage {
  bool bigEndian = false;
  bool lacksLowByte = false; ///< As a sample of 24 bits does.

  bool isNative() const { return !bigEndian && !lacksLowByte; }
  int sizeOf(Scalar type) const;
};

/// Where the numbers of one token lie.
struct Record {
  struct Run {
    Scalar type;
    int64_t offset = 0;
    int64_t count = 1;
    Storage storage;
  };

  int64_t size = 0;
  std::vector<Run> runs; ///< In the order of the token's fields.

  static Record inMemory(const Layout &token);
  static Record packed(const Layout &token);
  static Record uniform(Scalar type, int64_t count, Storage storage = {});
};

class Recoder {
public:
  /// Both have as many numbers. Those of `to` are stored natively.
  Recoder(const Record &from, const Record &to, Scaling scaling);

  bool changesNothing() const { return changesNothing_; }
  /// Gives how many numbers did not fit. At full scale, those are clipped.
  int64_t convert(const std::byte *from, std::byte *to, int64_t tokens) const;

private:
  using Loop = int64_t (*)(const std::byte *from, std::byte *to, int64_t count);

  struct Step {
    Record::Run from;
    int64_t toOffset;
    Loop loop;

    int64_t run(const std::byte *source, std::byte *target, int64_t count) const;
  };

  std::vector<Step> steps_;
  int64_t fromSize_;
  int64_t toSize_;
  bool isDense_; ///< One step covers every byte, so it can run across tokens.
  bool changesNothing_;
};

} // namespace costream::runtime
