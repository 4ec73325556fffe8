#include "tokenmill/tokenizer.h"

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "base/utf8.h"
#include "bindings.h"
#include "gil.h"
#include "python_model.h"
#include "tokenizer/native_model.h"
#include "tokenizer/tokenizer_files.h"

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

// Good for as long as `text` lives.
std::string_view utf8_of(nb::handle text) {
  if (!nb::isinstance<nb::str>(text)) {
    const std::string type = nb::inst_name(text).c_str();
    throw nb::type_error(("a text must be str, not " + type).c_str());
  }
  Py_ssize_t size = 0;
  const char* const bytes = PyUnicode_AsUTF8AndSize(text.ptr(), &size);
  if (bytes == nullptr) throw nb::python_error();
  return {bytes, static_cast<std::size_t>(size)};
}

template <typename T>
nb::ndarray<nb::numpy, T, nb::ndim<1>> to_numpy(std::vector<T> values) {
  auto owned = std::make_unique<std::vector<T>>(std::move(values));
  const nb::capsule owner(owned.get(),
                          [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  std::vector<T>& kept = *owned.release();
  return {kept.data(), {kept.size()}, owner};
}

std::vector<TokenId> encode(const Tokenizer& tokenizer, nb::handle text, bool add, bool parse) {
  const std::string_view bytes = utf8_of(text);
  const WithoutGil unlocked;
  return tokenizer.encode(bytes, {add, parse});
}

// Python counts in characters.
auto encode_with_offsets(const Tokenizer& tokenizer, nb::handle text, bool add, bool parse) {
  const std::string_view bytes = utf8_of(text);
  const WithoutGil unlocked;
  LocatedTokens tokens = tokenizer.encode_with_offsets(bytes, {add, parse});
  // A begin is near the begin before it, on either side, and so is an end.
  const auto counter = [bytes] {
    return [bytes, at = 0U, characters = 0U](std::uint32_t offset) mutable {
      for (; at < offset; ++at) characters += utf8::is_continuation(bytes[at]) ? 0 : 1;
      for (; at > offset; --at) characters -= utf8::is_continuation(bytes[at - 1]) ? 0 : 1;
      return characters;
    };
  };
  auto begin_of = counter();
  auto end_of = counter();
  std::vector<std::pair<std::uint32_t, std::uint32_t>> offsets;
  offsets.reserve(tokens.offsets.size());
  for (const ByteRange range : tokens.offsets) {
    offsets.emplace_back(begin_of(range.begin), end_of(range.end));
  }
  return std::pair(std::move(tokens.ids), std::move(offsets));
}

// A tuple, because another thread could take texts out of a list while the GIL is released.
nb::tuple encode_batch(const Tokenizer& tokenizer, const nb::tuple& texts, bool add, bool parse,
                       unsigned workers) {
  std::vector<std::string_view> views;
  views.reserve(texts.size());
  for (const nb::handle text : texts) views.push_back(utf8_of(text));
  TokenBatch batch;
  {
    const WithoutGil unlocked;
    batch = tokenizer.encode_batch(views, {add, parse}, workers);
  }
  return nb::make_tuple(to_numpy(std::move(batch.ids)), to_numpy(std::move(batch.offsets)));
}

Tokenizer native_tokenizer(const TokenizerFiles& files, std::optional<std::string_view> kernels,
                           std::optional<std::size_t> window_bytes,
                           std::optional<std::size_t> cache_bytes) {
  EncoderTuning tuning;
  if (kernels) tuning.kernels = &simd::named(*kernels);
  tuning.window_bytes = window_bytes.value_or(tuning.window_bytes);
  tuning.cache_bytes = cache_bytes.value_or(tuning.cache_bytes);
  return Tokenizer(load_native_model(files, tuning));
}

nb::bytes to_bytes(std::string_view bytes) { return nb::bytes(bytes.data(), bytes.size()); }
std::string from_bytes(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }

void bind_files(nb::module_& module) {
  nb::class_<TokenizerFiles>(module, "TokenizerFiles",
                             "The contents of a tokenizer.json, its config and its chat template.")
      .def(
          "__init__",
          [](TokenizerFiles* self, const std::string& name, const nb::bytes& json,
             const nb::bytes& config, const nb::bytes& chat_template) {
            new (self) TokenizerFiles{name, from_bytes(json), from_bytes(config),
                                      from_bytes(chat_template)};
          },
          "name"_a, "json"_a, "config"_a, "chat_template"_a = nb::bytes(""))
      .def_ro("name", &TokenizerFiles::name)
      .def_prop_ro("json", [](const TokenizerFiles& self) { return to_bytes(self.json.view()); })
      .def_prop_ro("config", [](const TokenizerFiles& self) { return to_bytes(self.config); })
      .def_prop_ro("chat_template",
                   [](const TokenizerFiles& self) { return to_bytes(self.chat_template); });
  module.def("hub_id", &hub_id, "name"_a,
             "The hub's repository for a name, or an empty string if the name is not such an id.");
  module.def(
      "find_tokenizer_files",
      [](const std::filesystem::path& name) { return find_tokenizer_files(name.string()); },
      "name"_a, "Those that are built in, at that path or in the hub's cache; or None.");
}

}  // namespace

void bind_tokenizer(nb::module_& module) {
  bind_files(module);
  nb::class_<Tokenizer>(module, "Tokenizer",
                        "As in <tokenmill/tokenizer.h>. It encodes without the GIL.")
      .def_static(
          "native", &native_tokenizer, "files"_a, "kernels"_a = nb::none(),
          "window_bytes"_a = nb::none(), "cache_bytes"_a = nb::none(), nb::call_guard<WithoutGil>(),
          "Raises UnsupportedTokenizer if a part is not native. The other arguments are for tests.")
      .def_static(
          "in_python",
          [](const TokenizerFiles& files, nb::object backend) {
            return Tokenizer(python_model(files, std::move(backend)));
          },
          "files"_a, "backend"_a, "One that calls `backend` to encode and decode.")
      .def("encode", &encode, "text"_a.none(), "add_special_tokens"_a, "parse_special_tokens"_a,
           "The ids of one text.")
      .def("encode_with_offsets", &encode_with_offsets, "text"_a.none(), "add_special_tokens"_a,
           "parse_special_tokens"_a, "The ids of one text, and the range of characters of each.")
      .def("encode_batch", &encode_batch, "texts"_a, "add_special_tokens"_a,
           "parse_special_tokens"_a, "workers"_a,
           "The ids of all texts end to end, and their offsets. 0 workers are all usable CPUs.")
      .def(
          "decode",
          [](const Tokenizer& self, const std::vector<TokenId>& ids, bool skip) {
            return self.decode(ids, skip);
          },
          "ids"_a, "skip_special_tokens"_a, nb::call_guard<WithoutGil>(), "The text of the ids.")
      .def("token_to_id", &Tokenizer::token_to_id, "token"_a, "None if there is no such token.")
      .def("id_to_token", &Tokenizer::id_to_token, "id"_a, "None if there is no such id.")
      .def_prop_ro("vocab_size", &Tokenizer::vocab_size)
      .def_prop_ro("files", [](const Tokenizer& self) { return self.model().info().files; })
      .def_prop_ro("fingerprint",
                   [](const Tokenizer& self) { return self.model().info().fingerprint; });
  module.def(
      "available_kernels",
      [] {
        std::vector<std::string_view> names;
        for (const simd::Kernels* kernels : simd::available()) names.push_back(kernels->name);
        return names;
      },
      "The names of the SIMD kernels that this CPU can run.");
}

}  // namespace tokenmill
