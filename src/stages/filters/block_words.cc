#include <string>

#include "base/quoting.h"
#include "formats/scan.h"
#include "stages/filters/characters.h"
#include "stages/filters/filter_stage.h"
#include "stages/filters/hash_table.h"
#include "stages/filters/list_files.h"
#include "stages/filters/steps.h"
#include "stages/words/unicode_data.h"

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
  if (code == U'İ') return mixed(hash, 'i');  // Folding would leave a dot on it.
  each_decomposed(code, UTF8PROC_CASEFOLD, [&hash](char32_t part) { hash = mixed(hash, part); });
  return hash;
}

// Stops when `take(hash)` returns true, and returns whether it did.
template <typename Take>
bool any_term(std::string_view text, Take take) {
  const Traits& table = Traits::table();
  const auto is_in_word = [](unsigned traits) {
    return (traits & (kLetter | kDigit | kMark)) != 0 && (traits & (kHanKana | kThaiLike)) == 0;
  };
  const auto is_ignored = [&table](char32_t code) {
    return code >= 0x80 && (table(code) | kMark) == kMark && is_invisible(code);
  };
  for (std::size_t at = 0; at < text.size();) {
    const auto [first, first_length] = utf8::decode(&text[at]);
    at += first_length;
    if ((table(first) & kSpace) != 0 || first == kZeroWidthSpace || is_ignored(first)) continue;
    std::uint64_t hash = with_char(kSeed, first);
    // A mark on a symbol must not become the start of the next word.
    const bool is_word = is_in_word(table(first) & ~kMark);
    while (at < text.size()) {
      const auto [code, length] = utf8::decode(&text[at]);
      if (!is_ignored(code)) {
        const bool is_voicing = (table(code) & kMark) != 0 && (table(code) & kHanKana) != 0;
        if (is_word ? !is_in_word(table(code)) : !is_voicing) break;
        hash = with_char(hash, code);
      }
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

// A table, a JSON array or a list of patterns reads as a sound list, but would block nothing.
class FormWatch {
 public:
  void see(std::string_view entry) {
    ++entries_;
    const bool is_odd =
        entry.find_first_of(",;\t\"*|") != kNotFound || entry.find(" # ") != kNotFound;
    if (is_odd && odd_++ == 0) first_odd_ = printable(entry.substr(0, 40));
  }

  void warn(const Curation& curation) const {
    if (odd_ * 10 <= entries_) return;
    curation.warn("--block-words: " + std::to_string(odd_) + " of " + std::to_string(entries_) +
                  " entries, such as '" + first_odd_ +
                  "', match only where a text has all of that line; a list has an entry a line, "
                  "with no columns, quotes, notes or wildcards");
  }

 private:
  std::size_t entries_ = 0;
  std::size_t odd_ = 0;
  std::string first_odd_;
};

}  // namespace

void add_block_words(Curation& curation) {
  if (curation.options->block_words.empty()) return;
  Chains chains;
  chains.clear(SIZE_MAX / 4);  // Roomy, so that a term which starts no entry meets a free slot.
  FormWatch form;
  read_lists(curation, curation.options->block_words, [&](std::string_view entry) -> const char* {
    form.see(entry);
    std::uint64_t chain = kSeed;
    any_term(entry, [&](std::uint64_t term) {
      chains.insert(chain = mixed(chain, term));
      return false;
    });
    chains[chain] = true;
    return nullptr;
  });
  form.warn(curation);
  add_filter<BlockWords>(curation, "block_words", std::move(chains));
}

}  // namespace tokenmill::filters
