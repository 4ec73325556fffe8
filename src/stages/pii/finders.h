#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <span>
#include <string_view>

// Each finds the first address that starts at `from` or later in valid UTF-8. Finding all of a
// text's addresses takes linear time.
namespace tokenmill::pii {

struct Match {
  std::size_t begin;
  std::size_t end;
  std::string_view replacement;
};

std::optional<Match> find_email(std::string_view text, std::size_t from);
std::optional<Match> find_public_ip(std::string_view text, std::size_t from);

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c | 0x20) >= 'a' && (c | 0x20) <= 'z'; }

// Whether `word`, in any case, is one of these lower-case words.
inline bool is_among(std::string_view word, std::span<const std::string_view> words) {
  return std::ranges::any_of(words, [word](std::string_view listed) {
    return std::ranges::equal(word, listed, {}, [](char c) { return c | 0x20; });
  });
}

}  // namespace tokenmill::pii
