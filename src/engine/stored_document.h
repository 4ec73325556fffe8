#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "engine/manifest.h"
#include "tokenmill/dataset.h"

namespace tokenmill {

struct StoredDocument {
  Origin origin;
  std::vector<TokenId> tokens;
  std::vector<std::uint8_t> marks;  // Only for fine-tuning.
  std::string text;                 // Only if the folder has no tokens.
  std::string fields = "{}";        // As JSON.
};

// The document that a Dataset would have at `index`, from a folder of any format. It is for showing
// a few: a shard of records is read up to it.
StoredDocument stored_document(const std::filesystem::path& folder, const Selection& selection,
                               std::uint64_t index);

// For a folder that holds text. Empty if the record was written without it. A conversation has no
// one text, so its record stands for that.
std::string text_of_record(std::string_view record, const Manifest& manifest);

}  // namespace tokenmill
