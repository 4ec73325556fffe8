#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "base/bytes.h"
#include "tokenmill/error.h"

namespace tokenmill {

// Turns values into bytes, or back, between two processes of one version. Not JSON, which can't
// hold every file name. A struct takes part by a function members(Wire&, T&) that lists them.
class Wire {
 public:
  template <typename T>
  static std::string pack(T value) {
    Wire wire;
    wire(value);
    return std::move(wire.out_);
  }

  template <typename T>
  static T unpack(std::string_view bytes) {
    Wire wire;
    wire.unpacks_ = true;
    wire.in_ = bytes;
    T value;
    wire(value);
    if (!wire.in_.empty()) fail();
    return value;
  }

  template <typename... T>
  void operator()(T&... values) {
    (carry(values), ...);
  }

 private:
  [[noreturn]] static void fail() {
    throw Error("the driver and a worker misread each other; install the same build on all nodes");
  }

  std::string_view take(std::uint64_t size) {
    if (size > in_.size()) fail();
    const std::string_view taken = in_.substr(0, size);
    in_.remove_prefix(size);
    return taken;
  }

  template <typename T>
  void carry(T& value) {
    if constexpr (!std::is_scalar_v<T>) {
      members(*this, value);
    } else if (unpacks_) {
      value = number_at<T>(take(sizeof(T)), 0);
    } else {
      out_ += bytes_of(&value);
    }
  }

  void carry(std::string& text) {
    std::uint64_t size = text.size();
    carry(size);
    unpacks_ ? text = take(size) : out_ += text;
  }

  void carry(std::filesystem::path& path) {
    std::string text = path;
    carry(text);
    path = text;
  }

  template <typename T>
  void carry(std::vector<T>& values) {
    std::uint64_t size = values.size();
    carry(size);
    if (unpacks_ && size > in_.size()) fail();
    values.resize(size);
    for (T& value : values) carry(value);
  }

  template <typename T>
  void carry(std::optional<T>& value) {
    bool is_set = value.has_value();
    carry(is_set);
    if (is_set) carry(value ? *value : value.emplace());
  }

  bool unpacks_ = false;
  std::string_view in_;
  std::string out_;
};

}  // namespace tokenmill
