#include "formats/pages/warc.h"

#include <algorithm>
#include <string>
#include <utility>

#include "formats/framed_source.h"
#include "formats/pages/page_files.h"
#include "formats/pages/warc_records.h"
#include "formats/rows.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

// Wget puts them around URLs too.
std::string_view without_brackets(std::string_view value) {
  const bool bracketed = value.starts_with('<') && value.ends_with('>');
  return bracketed ? value.substr(1, value.size() - 2) : value;
}

Page dropped(const char* reason) {
  Page page;
  page.dropped = reason;
  return page;
}

class WarcParser final : public Parser {
 public:
  WarcParser(std::filesystem::path path, ReadOptions options)
      : path_(std::move(path)), options_(std::move(options)) {}

  void parse(Batch& batch) const override {
    for (const Frame& frame : frames_of(batch)) {
      const std::string_view stored = frame.in(batch);
      if (frame.overlong) {
        reject_overlong(batch, frame.line, stored, options_.max_record_bytes);
        continue;
      }
      const WarcRecord record(stored);
      const std::string_view url = without_brackets(record.field("warc-target-uri"));
      add_page(batch, options_, frame.line, page_in(record, url), stored,
               {{.name = "id", .value = without_brackets(record.field("warc-record-id"))},
                {.name = "url", .value = url},
                {.name = "date", .value = record.field("warc-date")},
                {.name = "language", .value = record.field("warc-identified-content-language")}});
    }
  }

 private:
  [[nodiscard]] Page page_in(const WarcRecord& record, std::string_view url) const {
    const std::string type = lower_case(record.field("warc-type"));
    const std::string media = lower_case(record.field("content-type"));
    if (type == "response" && media.starts_with("application/http")) return extract("http", record);
    // Crawlers keep their own logs as resources.
    const bool is_page = type == "resource" && url.starts_with("http");
    if (!is_page && type != "conversion") return dropped("not_a_page");
    if (media.starts_with("text/html")) return extract("html", record);
    if (!media.empty() && !media.starts_with("text/plain")) return dropped("other_media_type");
    Page page;
    page.text = record.block;
    return page;
  }

  [[nodiscard]] Page extract(std::string_view kind, const WarcRecord& record) const {
    return host_for(options_.host, path_, "a WARC file of web pages")
        .extract(path_, kind, record.block, options_.encoding);
  }

  std::filesystem::path path_;
  ReadOptions options_;
};

Reader examine(const Head& head, const ReadOptions& options) {
  const std::string text = lower_case(head.text);
  const auto has = [&text](const char* type) {
    return text.find(std::string("\nwarc-type: ") + type) != kNotFound;
  };
  if (has("response") || !(has("conversion") || head.whole)) {
    host_for(options.host, head.path, "a WARC file of web pages").require(head.path, "http");
  }
  return {
      .open = [path = head.path](std::unique_ptr<ByteStream> stream, const ReadOptions& reading) {
        return warc_source(path, std::move(stream), std::make_shared<WarcParser>(path, reading),
                           reading);
      }};
}

}  // namespace

constexpr InputFormat kWarcFormat{"warc", " .warc .wet .wat ",
                                  [](const Head& head, const ReadOptions&) {
                                    return opens_with(trimmed(head.text), {"WARC/1.", "WARC/0."});
                                  },
                                  examine, Content::kBytes};

}  // namespace tokenmill
