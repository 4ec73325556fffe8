#pragma once

#include <vector>

#include "tokenizer/normalize/charsmap.h"
#include "tokenizer/normalize/rewriter.h"

namespace tokenmill {

// The Precompiled normalizer. Unlike SentencePiece, `tokenizers` looks up whole graphemes of under
// six bytes, and replaces all of one that merely starts with a key. Failing that, it looks up each
// of the grapheme's characters.
class Precompiled {
 public:
  explicit Precompiled(Charsmap charsmap);

  void apply(Rewriter& out) const;

 private:
  struct Change {
    std::string_view old;
    std::string_view text;
  };

  // The next character that has a replacement or may share a short grapheme.
  [[nodiscard]] std::size_t next_stop(std::string_view text, std::size_t from) const;
  [[nodiscard]] std::optional<Change> change_of(std::string_view old) const;
  [[nodiscard]] std::optional<Change> change_of_cluster(std::string_view text,
                                                        std::size_t begin) const;

  Charsmap charsmap_;
  // For each character up to U+FFFF: it is a stop after one of fewer bytes than this.
  std::vector<std::uint8_t> stops_;
  bool skips_printable_ascii_;
};

}  // namespace tokenmill
