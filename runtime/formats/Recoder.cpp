#include "runtime/formats/Recoder.h"

#include "runtime/Tokens.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace costream::runtime {
namespace {

template <typename T>
constexpr bool isReal = std::is_floating_point_v<T>;
/// For an integer type: half of its range, and the number that stands for zero.
template <typename T>
constexpr int64_t halfRange = int64_t{1} << (8 * sizeof(T) - 1);
template <typename T>
constexpr int64_t centre = std::is_signed_v<T> ? 0 : halfRange<T>;

/// Each of these gives whether the number fits.
struct KeepValue {
  template <typename From, typename To>
  static bool convert(From from, To &to) {
    if constexpr (isReal<To>) {
      to = static_cast<To>(from);
      return !isReal<From> || std::abs(to) != INFINITY || From(to) == from;
    } else if constexpr (isReal<From>) {
      // Where the largest integer rounds up, adding 1 changes nothing, and the bound is the same.
      const bool inRange = from >= From(std::numeric_limits<To>::min()) &&
                           from < From(std::numeric_limits<To>::max()) + 1;
      to = static_cast<To>(inRange ? from : 0);
      return inRange && From(to) == from;
    } else {
      to = static_cast<To>(from);
      return std::in_range<To>(from);
    }
  }
};

struct KeepScale {
  template <typename From, typename To>
  static bool convert(From from, To &to) {
    if constexpr (isReal<From> && isReal<To>) {
      to = static_cast<To>(from);
    } else if constexpr (isReal<To>) {
      to = (To(from) - To(centre<From>)) / To(halfRange<From>);
    } else if constexpr (isReal<From>) {
      using Real = std::conditional_t<sizeof(To) < 4, From, double>;
      // Adding this leaves no bits for a fraction, and so rounds to the nearest.
      constexpr Real Rounder = 1.5 / std::numeric_limits<Real>::epsilon();
      constexpr auto Half = Real(halfRange<To>);
      const Real scaled = std::clamp<Real>(std::isnan(from) ? 0 : from * Half, -Half, Half - 1);
      to = static_cast<To>(int32_t(scaled + Rounder - Rounder) + centre<To>);
      return std::abs(from) <= 1;
    } else {
      to = static_cast<To>((from - centre<From>)*halfRange<To> / halfRange<From> + centre<To>);
    }
    return true;
  }
};

template <typename Rule, typename From, typename To>
int64_t convertAll(const std::byte *from, std::byte *to, int64_t count) {
  int64_t misfits = 0;
  for (int64_t index = 0; index < count; ++index) {
    From number;
    To result;
    std::memcpy(&number, from + index * sizeof number, sizeof number);
    misfits += !Rule::convert(number, result);
    std::memcpy(to + index * sizeof result, &result, sizeof result);
  }
  return misfits;
}

auto loopFor(Scalar from, Scalar to, Scaling scaling) {
  return withType(from, [&]<typename From>(From) {
    return withType(to, [&]<typename To>(To) {
      // No recording has integers of 64 bits.
      if constexpr ((isReal<From> || sizeof(From) < 8) && (isReal<To> || sizeof(To) < 8))
        if (scaling == Scaling::FullScale)
          return &convertAll<KeepScale, From, To>;
      return &convertAll<KeepValue, From, To>;
    });
  });
}

template <int Size, bool BigEndian, int Missing>
void makeNative(const std::byte *from, std::byte *to, int64_t count) {
  for (; count > 0; --count, from += Size - Missing, to += Size)
    for (int byte = 0; byte < Size; ++byte)
      to[byte] = byte < Missing ? std::byte() : from[BigEndian ? Size - 1 - byte : byte - Missing];
}

auto makerFor(Scalar type, Storage storage) {
  if (storage.lacksLowByte)
    return storage.bigEndian ? makeNative<4, true, 1> : makeNative<4, false, 1>;
  return withType(type, [](auto zero) { return &makeNative<sizeof zero, true, 0>; });
}

} // namespace

int Storage::sizeOf(Scalar type) const { return runtime::sizeOf(type) - lacksLowByte; }

Record Record::inMemory(const Layout &token) {
  Record record{token.size};
  for (const Field &field : token.fields)
    record.runs.push_back({field.type, field.offset, field.count});
  return record;
}

Record Record::packed(const Layout &token) {
  Record record;
  for (const Field &field : token.fields) {
    record.runs.push_back({field.type, record.size, field.count});
    record.size += field.count * sizeOf(field.type);
  }
  return record;
}

Record Record::uniform(Scalar type, int64_t count, Storage storage) {
  return {count * storage.sizeOf(type), {{type, 0, count, storage}}};
}

Recoder::Recoder(const Record &from, const Record &to, Scaling scaling)
    : fromSize_(from.size), toSize_(to.size), changesNothing_(from.size == to.size) {
  std::vector<Record::Run> sources = from.runs;
  auto source = sources.begin();
  for (Record::Run target : to.runs) {
    while (target.count > 0) {
      Step &step = steps_.emplace_back(
          Step{*source, target.offset, loopFor(source->type, target.type, scaling)});
      step.from.count = std::min(source->count, target.count);
      changesNothing_ &= source->type == target.type && source->offset == target.offset &&
                         source->storage.isNative();
      for (Record::Run *run : {&*source, &target}) {
        run->offset += step.from.count * run->storage.sizeOf(run->type);
        run->count -= step.from.count;
      }
      source += source->count == 0;
    }
  }
  auto fills = [](const Record &record) {
    const Record::Run &run = record.runs[0];
    return run.count * run.storage.sizeOf(run.type) == record.size;
  };
  isDense_ = steps_.size() == 1 && fills(from) && fills(to);
}

int64_t Recoder::convert(const std::byte *from, std::byte *to, int64_t tokens) const {
  if (isDense_)
    return steps_[0].run(from, to, tokens * steps_[0].from.count);
  int64_t misfits = 0;
  for (; tokens > 0; --tokens, from += fromSize_, to += toSize_)
    for (const Step &step : steps_)
      misfits += step.run(from + step.from.offset, to + step.toOffset, step.from.count);
  return misfits;
}

int64_t Recoder::Step::run(const std::byte *source, std::byte *target, int64_t count) const {
  if (from.storage.isNative())
    return loop(source, target, count);
  thread_local std::vector<std::byte> native;
  native.resize(count * sizeOf(from.type));
  makerFor(from.type, from.storage)(source, native.data(), count);
  return loop(native.data(), target, count);
}

} // namespace costream::runtime
