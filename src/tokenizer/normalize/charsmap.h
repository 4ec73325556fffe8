#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tokenmill {

// SentencePiece's compiled rewriting rules: the size of a Darts double array, that array, and the
// replacements that its leaves point to, each ended by a zero.
class Charsmap {
 public:
  // Throws UnsupportedTokenizer if it is damaged, so that no lookup can leave it.
  explicit Charsmap(std::string_view base64);

  // The replacement for the shortest key that `text` starts with.
  [[nodiscard]] std::optional<std::string_view> find(std::string_view text) const;

 private:
  void check() const;

  std::vector<std::uint32_t> units_;
  std::string replacements_;
};

}  // namespace tokenmill
