// A few values for another rank. All ranks run one executable, so values travel as their bytes.
#pragma once

#include <cstring>
#include <ranges>
#include <string>
#include <tuple>
#include <type_traits>

namespace costream::runtime::ranks {

/// Takes plain data, containers, and structs whose `fields()` ties their members.
class Note {
public:
  Note() = default;
  template <typename... Values>
  static Note of(const Values &...values) {
    Note note;
    (note.put(values), ...);
    return note;
  }

  template <typename T>
  void put(const T &value) {
    if constexpr (std::is_trivially_copyable_v<T>) {
      bytes.append(reinterpret_cast<const char *>(&value), sizeof value);
    } else if constexpr (std::ranges::range<T>) {
      put(value.size());
      if constexpr (isBlock<T>)
        bytes.append(reinterpret_cast<const char *>(value.data()), bytesIn(value));
      else
        for (const typename T::value_type &element : value)
          put(element);
    } else {
      std::apply([&](const auto &...fields) { (put(fields), ...); }, T(value).fields());
    }
  }

  /// In the order that they were put.
  template <typename T>
  T take() {
    T value{};
    if constexpr (std::is_trivially_copyable_v<T>) {
      takeBytes(&value, sizeof value);
    } else if constexpr (std::ranges::range<T>) {
      value.resize(take<size_t>());
      if constexpr (isBlock<T>)
        takeBytes(value.data(), bytesIn(value));
      else
        for (auto &&element : value)
          element = take<typename T::value_type>();
    } else {
      std::apply([&]<typename... Fields>(Fields &...fields) { ((fields = take<Fields>()), ...); },
                 value.fields());
    }
    return value;
  }

  bool isUsedUp() const { return taken_ == bytes.size(); }

  std::string bytes;

private:
  template <typename T>
  static constexpr bool isBlock =
      std::ranges::contiguous_range<T> &&std::is_trivially_copyable_v<typename T::value_type>;

  static size_t bytesIn(const auto &block) { return block.size() * sizeof block[0]; }
  void takeBytes(void *to, size_t size) {
    taken_ += bytes.copy(static_cast<char *>(to), size, taken_);
  }

  size_t taken_ = 0;
};

} // namespace costream::runtime::ranks
