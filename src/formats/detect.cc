#include "formats/detect.h"

#include <algorithm>
#include <array>
#include <string>

#include "base/quoting.h"
#include "formats/csv.h"
#include "formats/json.h"
#include "formats/jsonl.h"
#include "formats/pages/page_files.h"
#include "formats/pages/warc.h"
#include "formats/plain_text.h"
#include "formats/scan.h"
#include "formats/tables/table_source.h"
#include "formats/unreadable.h"

namespace tokenmill {
namespace {

// Of two that fit equally well, the earlier is taken.
constexpr auto kFormats = std::to_array<const InputFormat*>({
    &kParquetFormat,
    &kArrowFormat,
    &kPdfFormat,
    &kWarcFormat,
    &kHtmlFormat,
    &kXmlFormat,
    &kJsonlFormat,
    &kJsonFormat,
    &kCsvFormat,
    &kTsvFormat,
    &kUnquotedTsvFormat,
    &kTextFormat,
});

bool has_extension(const InputFormat& format, std::string_view extension) {
  return format.extensions.find(std::string(" ").append(extension).append(" ")) != kNotFound;
}

// The last one that some format has, as in 00.jsonl.gz or data.csv.part.
std::string known_extension(std::filesystem::path path) {
  for (; path.has_extension(); path = path.stem()) {
    std::string extension = lower_case(path.extension().native());
    const auto has_it = [&](const InputFormat* format) {
      return has_extension(*format, extension);
    };
    if (std::ranges::any_of(kFormats, has_it)) return extension;
  }
  return "";
}

struct Fit {
  const InputFormat* format = nullptr;
  Evidence evidence = Evidence::kNone;
  bool named = false;

  [[nodiscard]] int rank() const {
    return (evidence == Evidence::kStrong ? 4 : 0) + (named ? 2 : 0) +
           (evidence == Evidence::kWeak ? 1 : 0);
  }
};

Fit best_fit(const Head& head, const ReadOptions& options) {
  if (!options.input_format.empty()) {
    const InputFormat& format = format_named(options.input_format);
    return {.format = &format, .evidence = format.recognize(head, options), .named = true};
  }
  const std::string extension = known_extension(head.path);
  Fit best{.format = &kTextFormat};
  for (const InputFormat* format : kFormats) {
    const Fit fit{.format = format,
                  .evidence = format->recognize(head, options),
                  .named = has_extension(*format, extension)};
    if (fit.rank() > best.rank()) best = fit;
  }
  return best;
}

// Taken by its content, it would be one document, and the data that it stands for would be missed.
void refuse_page_named_as_data(const std::filesystem::path& path) {
  const std::string extension = known_extension(path);
  const auto has_it = [&](const InputFormat* format) { return has_extension(*format, extension); };
  if (extension.empty() || has_it(&kHtmlFormat) || has_it(&kXmlFormat) || has_it(&kTextFormat)) {
    return;
  }
  throw file_error(path, "it is a web page, not " + extension +
                             " data, as after a failed download; fetch the file itself, or pass "
                             "--input-format html");
}

}  // namespace

const InputFormat& format_named(std::string_view name) {
  std::string names;
  for (const InputFormat* format : kFormats) {
    if (format->name.empty()) continue;
    if (format->name == name) return *format;
    names.append(names.empty() ? "" : ", ").append(format->name);
  }
  throw UsageError("--input-format takes one of " + names + ", not \"" + printable(name) + '"');
}

const InputFormat* detect_undecoded(const Head& head, const ReadOptions& options) {
  const auto* const found = std::ranges::find_if(kFormats, [&](const InputFormat* format) {
    return format->content != Content::kText &&
           (options.input_format.empty() || options.input_format == format->name) &&
           format->recognize(head, options) == Evidence::kStrong;
  });
  if (found == kFormats.end()) return nullptr;
  if (*found == &kHtmlFormat && options.input_format.empty()) refuse_page_named_as_data(head.path);
  return *found;
}

const InputFormat& detect_format(const Head& head, const ReadOptions& options) {
  const Fit fit = best_fit(head, options);
  // An empty file has no records, whatever its name.
  const bool named_as_text = fit.named && fit.format == &kTextFormat;
  if (is_blank(head.text) && (head.whole || !fit.named) && !named_as_text) return kJsonlFormat;
  const bool may_be_binary = fit.format->content != Content::kText && fit.format != &kHtmlFormat;
  if (fit.evidence != Evidence::kStrong && !may_be_binary) refuse_binary(head, fit.named);
  return *fit.format;
}

}  // namespace tokenmill
