#include "tokenizer/fingerprint.h"

#include <xxhash.h>

#include <map>

namespace tokenmill {

std::string fingerprint_of(json::Value tokenizer) {
  std::map<std::uint64_t, std::string_view> added;
  if (json::member(tokenizer, "added_tokens")) {
    for (const json::Value token : json::items(tokenizer, "added_tokens")) {
      added[token["id"].get_uint64()] = json::text(token, "content");
    }
  }

  __uint128_t sum = 0;
  const auto count = [&sum](std::uint64_t id, std::string_view token) {
    const XXH128_hash_t hash = XXH3_128bits_withSeed(token.data(), token.size(), id);
    sum += __uint128_t{hash.high64} << 64 | hash.low64;
  };
  const auto count_unless_added = [&](std::uint64_t id, std::string_view token) {
    if (const auto same = added.find(id); same == added.end() || same->second != token) {
      count(id, token);
    }
  };
  for (const auto& [id, token] : added) count(id, token);
  const json::Value vocabulary = tokenizer["model"]["vocab"];
  if (vocabulary.is_array()) {  // Unigram's rows of token and score.
    std::uint64_t id = 0;
    for (const json::Value row : simdjson::dom::array(vocabulary)) {
      count_unless_added(id++, row.at(0));
    }
  } else {
    for (const auto [token, id] : simdjson::dom::object(vocabulary)) count_unless_added(id, token);
  }

  std::string hex;
  for (int shift = 124; shift >= 0; shift -= 4) {
    hex += "0123456789abcdef"[static_cast<unsigned>(sum >> shift) & 15];
  }
  return hex;
}

}  // namespace tokenmill
