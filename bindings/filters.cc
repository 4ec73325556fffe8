// For tests, which give datatrove the filters' own word and sentence splitters.

#include <nanobind/stl/string_view.h>

#include "base/batch.h"
#include "bindings.h"
#include "simd/kernels.h"
#include "stages/filters/sentences.h"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

struct PaddedText {
  PaddedText(std::string_view given, bool unspaced_scripts) {
    bytes.append(given);
    bytes.room_for(simd::kPadding);
    if (unspaced_scripts) script = filters::script_of(as_text(bytes));
  }

  Buffer<char> bytes;
  filters::Script script = filters::Script::kSpaced;
};

nb::list split_words(std::string_view given, bool unspaced_scripts) {
  const PaddedText text(given, unspaced_scripts);
  filters::Words words;
  words.split(as_text(text.bytes), text.script);
  nb::list list;
  for (std::size_t i = 0; i < words.size(); ++i) list.append(words[i]);
  return list;
}

nb::list split_sentences(std::string_view given, bool unspaced_scripts) {
  const PaddedText text(given, unspaced_scripts);
  filters::Sentences sentences;
  nb::list list;
  for (const std::string_view part : sentences.split(as_text(text.bytes), text.script)) {
    list.append(part);
  }
  return list;
}

}  // namespace

void bind_filters(nb::module_& module) {
  module.def("split_words", split_words, "text"_a, "unspaced_scripts"_a = false,
             "For tests: the words that the quality filters see.");
  module.def("split_sentences", split_sentences, "text"_a, "unspaced_scripts"_a = false,
             "For tests: the sentences that the quality filters see.");
}

}  // namespace tokenmill
