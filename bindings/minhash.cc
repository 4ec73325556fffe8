#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cstring>

#include "bindings.h"
#include "stages/minhash/min_hasher.h"
#include "stages/minhash/signature.h"
#include "stages/words/word_hasher.h"

// For tests and benchmarks only.

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

using Hashes = std::vector<std::uint64_t>;

nb::bytes packed(const Hashes& hashes) { return nb::bytes(hashes.data(), hashes.size() * 8); }

std::vector<Hashes> word_hashes(const std::vector<std::string_view>& texts) {
  WordHasher hasher;
  std::vector<Hashes> all;
  all.reserve(texts.size());
  for (const std::string_view text : texts) all.push_back(hasher.all(text));
  return all;
}

nb::bytes keys_of_texts(const std::vector<std::string_view>& texts, std::size_t words,
                        std::size_t bands, std::size_t rows) {
  const auto hasher = new_min_hasher({.words = words, .bands = bands, .rows = rows});
  Hashes keys(texts.size() * bands);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    hasher->band_keys(texts[i], std::span(keys).subspan(i * bands, bands));
  }
  return packed(keys);
}

nb::bytes keys_of_hashes(const std::vector<nb::bytes>& sets, std::size_t bands, std::size_t rows) {
  Signature signature(bands, rows);
  Hashes keys(sets.size() * bands);
  Hashes shingles;
  for (std::size_t i = 0; i < sets.size(); ++i) {
    shingles.resize(sets[i].size() / 8);
    if (shingles.empty()) continue;
    std::memcpy(shingles.data(), sets[i].data(), shingles.size() * 8);
    signature.clear();
    signature.add(shingles);
    signature.band_keys(std::span(keys).subspan(i * bands, bands));
  }
  return packed(keys);
}

}  // namespace

void bind_minhash(nb::module_& module) {
  module.def("word_hashes", word_hashes, "texts"_a,
             "For tests: the hash of each normalized word of each text.");
  module.def("band_keys_of_texts", keys_of_texts, "texts"_a, "words"_a, "bands"_a, "rows"_a,
             "For tests and benchmarks: `bands` 64-bit MinHash keys for each text.");
  module.def("band_keys_of_hashes", keys_of_hashes, "sets"_a, "bands"_a, "rows"_a,
             "For tests and benchmarks: the same for sets of 64-bit shingle hashes.");
}

}  // namespace tokenmill
