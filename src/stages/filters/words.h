#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/buffer.h"
#include "stages/filters/characters.h"
#include "stages/filters/fixed_forms.h"
#include "stages/filters/text_scan.h"

namespace tokenmill::filters {

// A text's words, where a punctuation mark is a word too. Every character but spaces is in one.
// Reused, so that it allocates nothing.
class Words {
 public:
  struct Tally {
    std::size_t letterless = 0;
    std::size_t symbols = 0;  // Words of only kNoWord characters.
    std::size_t symbol_chars = 0;
    std::size_t wide_marks = 0;  // Punctuation outside ASCII, in a script without spaces.
  };

  void split(std::string_view text, Script script);

  [[nodiscard]] std::size_t size() const { return starts_.size() - 1; }
  std::string_view operator[](std::size_t i) const { return joined(i, 1); }
  // Those words end to end, padded like any text.
  [[nodiscard]] std::string_view joined(std::size_t first, std::size_t count) const {
    return {bytes_.data() + starts_[first], starts_[first + count] - starts_[first]};
  }
  [[nodiscard]] Script script() const { return script_; }
  [[nodiscard]] const Tally& tally() const { return tally_; }

 private:
  void split_spaced(std::string_view text);
  void split_unspaced(std::string_view chunk);
  std::size_t split_chunk_at(std::string_view text, std::size_t start, std::size_t stop);
  void split_chunk(std::string_view chunk);
  void split_middle(std::string_view chunk);
  void add(std::string_view word);
  void store(std::string_view word);

  const Traits* traits_ = &Traits::table();
  const FixedForms* forms_ = &FixedForms::table();
  Buffer<char> bytes_;
  Buffer<std::uint32_t> starts_;    // In `bytes_`, and then its end.
  Buffer<std::uint32_t> trailing_;  // The sizes of what came off a chunk's back.
  Script script_ = Script::kSpaced;
  Tally tally_;
};

}  // namespace tokenmill::filters
