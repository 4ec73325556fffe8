#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

namespace tokenmill {

// Immutable bytes that copies share. kPadding zeros follow them, so a parser can read in place.
class SharedText {
 public:
  static constexpr std::size_t kPadding = 128;

  SharedText() : SharedText(std::string()) {}
  SharedText(std::string text);  // NOLINT(misc-explicit-constructor)

  // A whole file. Throws Error, naming it, when it can't be read.
  static SharedText read(const std::filesystem::path& path);

  [[nodiscard]] std::string_view view() const { return text_; }

 private:
  std::shared_ptr<const void> owner_;
  std::string_view text_;
};

}  // namespace tokenmill
