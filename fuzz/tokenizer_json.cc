#include "tokenizer/tokenizer_json.h"

#include <algorithm>

#include "base/utf8.h"
#include "fuzz.h"
#include "tokenizer/eos.h"
#include "tokenizer/native_model.h"

void tokenmill::fuzz(std::string_view input) {
  const TokenizerFiles files{"fuzzed", std::string(input), std::string(input)};
  const auto loaded = load_native_model(files, {.cache_bytes = 4096});
  const NativeModel& model = *loaded;
  require(vocabulary_fingerprint(files) == model.info().fingerprint, "fingerprints agree");

  const std::string_view text =
      "ab <s> a'b  12345\n\nAb e\u0301 漢字漢字漢字 <m> abababababababababab";
  Buffer<TokenId> ids;
  std::vector<std::uint64_t> offsets;
  model.new_encoder()->encode({&text, 1}, {}, std::nullopt, ids, offsets);
  require(std::ranges::all_of(ids, [&](TokenId id) { return id < model.info().vocab_size; }),
          "ids are below vocab_size");
  require(utf8::is_valid(model.decode(ids, false)), "decoded text is UTF-8");
  choose_eos(model, "");
}
