#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tokenmill/tokenizer.h"
#include "tokenmill/training.h"

namespace tokenmill {

// Where a document came from.
struct Origin {
  std::string file;        // Relative to the folder that held all the inputs.
  std::uint64_t line = 0;  // From 1.
  std::string id;          // Its --id-field, or empty.
};

// Which of a prepared folder's documents to read.
struct Selection {
  std::string split = "train";          // Or "val".
  std::optional<std::string> domain{};  // All of them if unset; empty for documents that have none.
};

// Those documents, from megatron or llmc shards: one domain after another, each in input order.
// Shards are mapped when first read. Copies share them, and any number of threads may read at once.
// A damaged folder throws Error, and an index past the end std::out_of_range.
class Dataset {
 public:
  explicit Dataset(const std::filesystem::path& folder, const Selection& selection = {});

  // All that the folder has, whatever the selection. Empty without --domain-field.
  [[nodiscard]] std::vector<std::string> domains() const;
  // The selection's documents, and their tokens with BOS and EOS.
  [[nodiscard]] std::uint64_t size() const;
  [[nodiscard]] std::uint64_t num_tokens() const;
  // A copy of a document's tokens.
  std::vector<TokenId> operator[](std::uint64_t index) const;
  [[nodiscard]] Origin origin(std::uint64_t index) const;

  // A document without a copy: aligned uint16 or int32 values, valid while any copy of this lives.
  [[nodiscard]] std::string_view stored_tokens(std::uint64_t index) const;
  // The size of each of those: 2 or 4.
  [[nodiscard]] unsigned token_bytes() const;

  // What a document is: text, a conversation or a preference pair.
  [[nodiscard]] Training task() const;
  // A Mark for each of a document's tokens, valid as those above are. Empty for pretraining.
  [[nodiscard]] std::span<const std::uint8_t> marks(std::uint64_t index) const;

 private:
  class Shards;
  std::shared_ptr<const Shards> shards_;
};

}  // namespace tokenmill
