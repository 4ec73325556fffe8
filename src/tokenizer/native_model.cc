#include "tokenizer/native_model.h"

#include <algorithm>
#include <set>

#include "base/utf8.h"
#include "tokenizer/pipeline_json.h"

namespace tokenmill {

NativeModel::NativeModel(const TokenizerSource& source, Vocabulary vocabulary,
                         const Normalize& normalize)
    : tuning_(source.tuning), vocabulary_(std::move(vocabulary)), decoders_(source.root) {
  const std::vector<AddedToken> added = read_added_tokens(source.root, normalize);
  raw_tokens_ = AddedTokenMatcher(added, false);
  normalized_tokens_ = AddedTokenMatcher(added, true);

  info_.files = source.files;
  info_.fingerprint = source.fingerprint.get();
  read_post_processor(source.root, info_);
  TokenId limit = vocabulary_.id_limit();
  for (const AddedToken& token : added) limit = std::max(limit, token.id + 1);
  for (const TokenId id : info_.prefix) limit = std::max(limit, id + 1);
  for (const TokenId id : info_.suffix) limit = std::max(limit, id + 1);
  info_.vocab_size = limit;
}

// `tokenizers` pays no heed to the ids in the file: a token has its id in the vocabulary, or else
// the next one.
std::vector<AddedToken> NativeModel::read_added_tokens(json::Value root,
                                                       const Normalize& normalize) {
  std::vector<AddedToken> added;
  if (!json::member(root, "added_tokens")) return added;
  TokenId next_id = vocabulary_.id_limit();
  std::set<std::string> normal_forms;
  for (const json::Value listed : json::items(root, "added_tokens")) {
    const std::string_view content = json::text(listed, "content");
    if (content.empty()) continue;
    const auto flag = [listed](const char* key) { return listed[key].get_bool().value(); };
    AddedToken token{std::string(content), vocabulary_.find_spelling(content),
                     flag("special"),      flag("normalized"),
                     flag("single_word"),  flag("lstrip"),
                     flag("rstrip")};
    if (token.id == kNoToken) {
      if (vocabulary_.token_count() != vocabulary_.id_limit()) {
        throw UnsupportedTokenizer("added tokens beyond a vocabulary with unused ids");
      }
      token.id = next_id++;
      if (token.id >= kNoToken) throw UnsupportedTokenizer("ids above two million");
    }
    if (token.normalized) {
      token.content = normalize(content);
      if (token.lstrip || token.rstrip) stripping_.insert(token.id);
      if (token.content.empty() || !normal_forms.insert(token.content).second) {
        throw UnsupportedTokenizer("an added token that normalizes to nothing, or to another");
      }
    }
    if (!added_by_listing_.emplace(content, token).second) {
      throw UnsupportedTokenizer("a token that is added twice");
    }
    added_by_id_.emplace(token.id, token.content);
    added.push_back(std::move(token));
  }
  return added;
}

std::string NativeModel::decode(std::span<const TokenId> ids, bool skip_special_tokens) const {
  Decoders::Tokens tokens;
  tokens.reserve(ids.size());
  for (const TokenId id : ids) {
    std::optional<std::string> token = id_to_token(id);
    if (!token) continue;
    // By spelling, so one that normalizing changed is not skipped.
    if (skip_special_tokens && added_by_id_.contains(id)) {
      const auto listed = added_by_listing_.find(*token);
      if (listed != added_by_listing_.end() && listed->second.special) continue;
    }
    tokens.push_back(std::move(*token));
  }
  return decoders_.decode(std::move(tokens));
}

std::optional<TokenId> NativeModel::token_to_id(std::string_view token) const {
  if (!utf8::is_valid(token)) return std::nullopt;
  if (const TokenId id = vocabulary_.find_spelling(token); id != kNoToken) return id;
  const auto added = added_by_listing_.find(token);
  return added != added_by_listing_.end() ? std::optional(added->second.id) : std::nullopt;
}

std::optional<std::string> NativeModel::id_to_token(TokenId id) const {
  const auto added = added_by_id_.find(id);
  return added != added_by_id_.end() ? added->second : vocabulary_.spelling(id);
}

}  // namespace tokenmill
