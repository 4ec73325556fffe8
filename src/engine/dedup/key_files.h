#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

// The hashes of a signed part are in a bucket file for each kind. A record is a hash and a place.

namespace tokenmill {

struct KeyFile {
  std::string_view extension;
  std::size_t words;  // With the place.
};

inline constexpr KeyFile kExactKeys{".exact", 3};
inline constexpr KeyFile kBandKeys{".bands", 2};
inline constexpr KeyFile kParagraphKeys{".paragraphs", 3};

inline constexpr unsigned kKeyBucketBits = 10;
inline constexpr std::uint64_t kKeyBuckets = 1 << kKeyBucketBits;

// Of a hash's first word.
constexpr std::uint64_t key_bucket(std::uint64_t hash) { return hash >> (64 - kKeyBucketBits); }

// Where a row is: its number in its part, and its line in its task. A task's ranges follow each
// other with one line between them, since a range's last record may be on a line that never ends.
struct Place {
  static constexpr unsigned kRowBits = 24;
  static constexpr std::uint64_t kRows = std::uint64_t{1} << kRowBits;
  static constexpr std::uint64_t kLines = std::uint64_t{1} << (64 - kRowBits);

  std::uint64_t row = 0;
  std::uint64_t line = 0;

  [[nodiscard]] std::uint64_t packed() const { return (line << kRowBits) | row; }
  static Place of(std::uint64_t packed) { return {packed % kRows, packed >> kRowBits}; }
};

// Across parts, a row is known by a number that rises in input order.
constexpr std::uint64_t document_number(std::uint64_t part, std::uint64_t row) {
  return (part << Place::kRowBits) | row;
}
constexpr std::uint64_t part_of(std::uint64_t document) { return document >> Place::kRowBits; }

}  // namespace tokenmill
