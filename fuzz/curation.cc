#include "stages/curation.h"

#include <string>

#include "base/utf8.h"
#include "formats/document_row.h"
#include "fuzz.h"
#include "simd/kernel_sets.h"
#include "stages/decontaminate/ngram_index.h"
#include "stages/filters/url_list.h"

// The first line is a --where condition, a block list's entry and a URL. The rest is a document.
// All of it is an evaluation item.
void tokenmill::fuzz(std::string_view input) {
  const std::string_view first = input.substr(0, input.find('\n'));
  filters::UrlList list;
  const bool is_entry = list.add(first) == nullptr;
  list.finish();
  std::string scratch;
  const bool is_blocked = list.judge(first, scratch) != nullptr;
  if (is_entry && first.size() < 256 && first.find_first_of("# \t\r*") == std::string_view::npos &&
      !first.starts_with('.')) {
    require(is_blocked, "an entry blocks itself");
  }

  if (utf8::is_valid(input)) {
    WordHasher hasher;
    require(hasher.all(input) == WordHasher(simd::word_kernels(simd::scalar_kernels())).all(input),
            "every CPU finds the same words");
    NgramIndex index({.words = 3, .min_words = 2, .min_distinct = 1});
    const std::string item(input);
    const bool can_match = index.add_item({&item, 1}, 0);
    index.finish();
    require(index.find(input, hasher).has_value() == can_match, "an item matches itself");
  }

  const auto run = [&](PrepareOptions options) {
    ReadOptions reading;
    Curation curation{.options = &options, .reading = &reading, .warn = [](const std::string&) {}};
    add_field_filters(curation);
    add_text_filters(curation);
    Batch batch;
    const DocumentField field{.name = "x", .value = input.substr(first.size())};
    add_document(batch, reading, 0, field.value, false, {&field, 1});
    const std::string before(batch.text_of(0));
    for (const StageSpec& stage : curation.stages) stage.make()->run(batch);
    const std::string_view after = batch.text_of(0);
    require(utf8::is_valid(after), "the text stays valid");
    require(batch.rows[0].dropped == nullptr || after == before, "a dropped text is unchanged");
  };
  PrepareOptions options;
  for (const char* filter : {"gopher_repetition", "gopher_quality", "fineweb", "c4"}) {
    options.filter = filter;
    options.set = {
        "gopher.min_words=2,gopher.max_top_2gram=1,gopher.max_top_3gram=1,gopher.max_top_4gram=1"};
    run(options);
  }
  options.set = {"c4.by_sentence=true,c4.min_sentences=1,c4.max_word_length=9"};
  run(options);
  options = {};
  options.where = {std::string(first)};
  run(options);
}
