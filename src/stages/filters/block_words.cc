#include <utf8proc.h>

#include <array>
#include <vector>

#include "formats/scan.h"
#include "stages/filters/characters.h"
#include "stages/filters/filter_stage.h"
#include "stages/filters/hash_table.h"
#include "stages/filters/list_files.h"
#include "stages/filters/steps.h"

// Texts and entries are both cut into terms: a run of letters and digits, or any other character
// but a space. Each letter of a script without spaces is a term. An entry is a chain of terms, and
// one table has the hash of each of its starts, so the time doesn't depend on the list's length.

namespace tokenmill::filters {
namespace {

constexpr std::uint64_t kSeed = 0x243F6A8885A308D3;

std::uint64_t mixed(std::uint64_t hash, std::uint64_t value) {
  hash = (hash ^ value) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 32);
}

// In any case, composed or not, and with either apostrophe.
std::uint64_t with_char(std::uint64_t hash, char32_t code) {
  if (code < 0x80) return mixed(hash, lower_case(static_cast<char>(code)));
  if (code == U'’') return mixed(hash, '\'');
  std::array<utf8proc_int32_t, 8> folded{};
  const utf8proc_ssize_t count = utf8proc_decompose_char(
      static_cast<utf8proc_int32_t>(code), folded.data(), folded.size(),
      static_cast<utf8proc_option_t>(UTF8PROC_CASEFOLD | UTF8PROC_DECOMPOSE), nullptr);
  for (std::size_t i = 0; i < std::min<std::size_t>(count, folded.size()); ++i) {
    hash = mixed(hash, folded[i]);
  }
  return hash;
}

// Stops when `take(hash)` returns true, and returns whether it did.
template <typename Take>
bool any_term(std::string_view text, Take take) {
  const Traits& table = Traits::table();
  const auto is_in_word = [](unsigned traits) {
    return (traits & (kLetter | kDigit | kMark)) != 0 && (traits & (kHanKana | kThaiLike)) == 0;
  };
  for (std::size_t at = 0; at < text.size();) {
    const auto [first, first_length] = utf8::decode(&text[at]);
    at += first_length;
    if ((table(first) & kSpace) != 0) continue;
    std::uint64_t hash = with_char(kSeed, first);
    const bool is_word = is_in_word(table(first));
    while (at < text.size()) {
      const auto [code, length] = utf8::decode(&text[at]);
      const bool is_voicing = (table(code) & kMark) != 0 && (table(code) & kHanKana) != 0;
      if (is_word ? !is_in_word(table(code)) : !is_voicing) break;
      hash = with_char(hash, code);
      at += length;
    }
    if (take(hash)) return true;
  }
  return false;
}

// Whether each chain is a whole entry.
using Chains = HashTable<bool>;

class BlockWords {
 public:
  explicit BlockWords(const Chains& chains) : chains_(&chains) {}

  const char* judge(std::string_view text) {
    open_.clear();
    return any_term(text, [this](std::uint64_t term) { return ends_entry(term); }) ? "block_words"
                                                                                   : nullptr;
  }

 private:
  bool ends_entry(std::uint64_t term) {
    open_.push_back(kSeed);
    std::size_t still_open = 0;
    for (const std::uint64_t start : open_) {
      const std::uint64_t chain = mixed(start, term);
      const bool* const is_entry = chains_->find(chain);
      if (is_entry == nullptr) continue;
      if (*is_entry) return true;
      open_[still_open++] = chain;
    }
    open_.resize(still_open);
    return false;
  }

  const Chains* chains_;
  Buffer<std::uint64_t> open_;  // The starts of entries that end at the last term.
};

}  // namespace

void add_block_words(Curation& curation) {
  if (curation.options->block_words.empty()) return;
  Chains chains;
  chains.clear(SIZE_MAX / 4);  // Roomy, so that a term which starts no entry meets a free slot.
  read_lists(curation, curation.options->block_words, [&](std::string_view entry) -> const char* {
    if (!utf8::is_valid(entry)) return "is not UTF-8; convert the file";
    std::uint64_t chain = kSeed;
    any_term(entry, [&](std::uint64_t term) {
      chains.insert(chain = mixed(chain, term));
      return false;
    });
    chains[chain] = true;
    return nullptr;
  });
  add_filter<BlockWords>(curation, "block_words", std::move(chains));
}

}  // namespace tokenmill::filters
