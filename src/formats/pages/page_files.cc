#include "formats/pages/page_files.h"

#include <string>
#include <utility>

#include "formats/framed_source.h"
#include "formats/rows.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

// Rows hold their reason as a literal.
const char* drop_reason(std::string_view name) {
  for (const char* reason : {"not_a_page", "http_status", "other_media_type"}) {
    if (name == reason) return reason;
  }
  return "no_text";
}

class WholeFile final : public Framer {
 public:
  std::size_t find_end(std::string_view /*bytes*/) override { return kNotFound; }
};

class PageParser final : public Parser {
 public:
  PageParser(std::filesystem::path path, std::string_view kind, ReadOptions options)
      : path_(std::move(path)), kind_(kind), options_(std::move(options)) {}

  void parse(Batch& batch) const override {
    for (const Frame& frame : frames_of(batch)) {
      const std::string_view content = frame.in(batch);
      if (frame.overlong) {
        reject_overlong(batch, 0, content, options_.max_record_bytes);
      } else {
        add_page(batch, options_, 0,
                 options_.host->extract(path_, kind_, content, options_.encoding), content,
                 {{.name = "id", .value = path_.filename().native()}});
      }
    }
  }

 private:
  std::filesystem::path path_;
  std::string_view kind_;
  ReadOptions options_;
};

Reader examine(const Head& head, const ReadOptions& options, std::string_view kind,
               std::string_view what) {
  host_for(options.host, head.path, what).require(head.path, kind);
  return {.open = [path = head.path, kind](std::unique_ptr<ByteStream> stream,
                                           const ReadOptions& reading) {
    return framed_source(path, std::move(stream), std::make_unique<WholeFile>(),
                         std::make_shared<PageParser>(path, kind, reading), reading);
  }};
}

Evidence recognize_html(const Head& head, const ReadOptions& /*options*/) {
  std::string_view text = trimmed(head.text);
  while (text.starts_with("<!--") || text.starts_with("<?xml")) {
    const std::string_view closer = text[1] == '!' ? "-->" : "?>";
    const std::size_t end = text.find(closer);
    text = end == kNotFound ? "" : trimmed(text.substr(end + closer.size()));
  }
  return opens_with(lower_case(text.substr(0, 16)),
                    {"<!doctype html", "<html", "<head>", "<head ", "<body", "<meta "});
}

}  // namespace

constexpr InputFormat kHtmlFormat{"html", " .html .htm .xhtml ", recognize_html,
                                  [](const Head& head, const ReadOptions& options) {
                                    return examine(head, options, "html", "HTML");
                                  },
                                  Content::kBytes};

constexpr InputFormat kPdfFormat{
    "pdf", " .pdf ",
    [](const Head& head, const ReadOptions&) { return opens_with(head.text, {"%PDF-"}); },
    [](const Head& head, const ReadOptions& options) {
      return examine(head, options, "pdf", "PDF");
    },
    Content::kBytes};

void add_page(Batch& batch, const ReadOptions& options, std::uint64_t line, const Page& page,
              std::string_view record, std::vector<DocumentField> fields) {
  if (!page.problem.empty()) {
    add_reject(batch, line, record.substr(0, kOverlongSample), page.problem).truncated =
        record.size() > kOverlongSample;
    return;
  }
  fields.push_back({.name = "title", .value = page.title});
  Row& row = add_document(batch, options, line, page.text, false, fields);
  row.repaired |= page.repaired;
  if (!page.dropped.empty() || is_blank(page.text)) row.dropped = drop_reason(page.dropped);
}

}  // namespace tokenmill
