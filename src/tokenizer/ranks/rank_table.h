#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "tokenizer/bpe/bpe_spec.h"

namespace tokenmill {

// A tiktoken rank file has a line for each token: its bytes in base64, a blank, and its rank, which
// is also its id.
struct RankTable {
  Vocabulary tokens;
  // What `xxhsum -H3` prints for the file, if its lines end in \n and none is empty.
  std::string checksum;
};

// Judges by the first line.
bool is_rank_file(std::string_view content);

// Throws Error, naming `file` and the line.
RankTable read_rank_table(const std::string& file, std::string_view content);

struct RankMerges {
  std::vector<Merge> merges;
  // Some token is never made by merging, and is given only for a piece that it spells whole.
  bool has_unreachable = false;
};

// The merges with which BPE gives what tiktoken does.
RankMerges merges_of(const Vocabulary& tokens);

}  // namespace tokenmill
