#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "simd/kernels.h"

namespace tokenmill {

enum class JsonKind : std::uint8_t { kMissing, kNull, kBoolean, kNumber, kString, kArray, kObject };

// A field to take from each record, and what the last record had there.
struct JsonField {
  // Dots lead into objects, or are part of a key. Empty for none. A key in another case will do
  // when the exact one is missing; of equal keys the last counts, as in Python.
  std::string_view path;
  // Where the value goes: a string decoded, anything else as spelled. Needs room for the record.
  char* out = nullptr;

  JsonKind kind = JsonKind::kMissing;
  std::size_t size = 0;
  bool exact = false;
  bool lone_surrogate = false;
};

// Checks a JSON object and takes fields from it, in one pass and with no allocation.
// Accepts what Python's json does, NaN and Infinity included. Doesn't check UTF-8.
class JsonRecordScanner {
 public:
  static constexpr unsigned kMaxDepth = 1024;
  static constexpr std::size_t kFields = 3;

  // `scratch` needs room for the longest record. All buffers need simd::kPadding. Records end in
  // `terminator`: a newline, or NUL if they may span lines.
  JsonRecordScanner(const simd::Kernels& kernels, char* scratch, char terminator)
      : kernels_(&kernels), scratch_(scratch), terminator_(terminator) {}

  JsonField& field(std::size_t i) { return fields_[i]; }

  // Scans the record at `line`. Returns whether it is sound.
  bool scan(const char* line);
  // After scan(): the terminator, or else where problem() is.
  [[nodiscard]] const char* stop() const { return at_; }
  [[nodiscard]] std::string_view problem() const { return problem_; }

  // For error messages: a sound record's first few paths, the one with the longest string first.
  std::vector<std::string> list_fields(const char* line);

 private:
  // How far each field's path matches the keys that lead to a value.
  struct Match {
    std::string_view rest;  // To be found inside the value.
    bool here = false;      // The value is the field.
    bool exact = true;
  };
  using Matches = std::array<Match, kFields>;
  struct Listing;

  bool value(const Matches& matches, unsigned depth);
  bool member(const Matches& parent, unsigned depth);
  bool object(const Matches& matches, unsigned depth);
  bool array(unsigned depth);
  bool string(char* out);
  bool string_value(const Matches& matches);
  bool number();
  bool digits();
  bool word(std::string_view spelling);
  bool take(char expected);
  void skip_space();
  bool fail(const char* problem);

  const simd::Kernels* kernels_;
  char* scratch_;
  char terminator_;
  std::array<JsonField, kFields> fields_{};
  const char* at_ = nullptr;
  const char* problem_ = "";
  std::string_view string_;  // The last one decoded.
  bool lone_surrogate_ = false;
  Listing* listing_ = nullptr;
};

}  // namespace tokenmill
