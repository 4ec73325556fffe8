#include "formats/json.h"

#include <utility>

#include "formats/json_framer.h"
#include "formats/json_layout.h"
#include "formats/json_rows.h"
#include "formats/rows.h"
#include "formats/scan.h"

namespace tokenmill {
namespace {

class JsonParser final : public Parser {
 public:
  explicit JsonParser(ReadOptions options) : options_(std::move(options)) {}

  void parse(Batch& batch) const override {
    JsonRows rows(batch, options_, simd::active(), '\0');
    for (const Frame& frame : frames_of(batch)) {
      if (frame.overlong) {
        reject_overlong(batch, frame.line, frame.in(batch), options_.max_record_bytes);
        continue;
      }
      // A broken record runs up to the next one.
      const std::string_view record = trimmed_right(frame.in(batch), ", \t\r\n");
      char& after = batch.raw[frame.begin + record.size()];
      const char displaced = std::exchange(after, '\0');
      if (rows.add(record.data(), frame.line) == nullptr) rows.reject(record, frame.line);
      after = displaced;
    }
  }

 private:
  ReadOptions options_;
};

Evidence recognize(const Head& head, const ReadOptions& options) {
  const JsonLayout layout = json_layout(head.text, options.text_field);
  return layout.by_lines ? Evidence::kNone : layout.evidence;
}

Reader examine(const Head& head, const ReadOptions& /*options*/) {
  return {
      .open = [path = head.path](std::unique_ptr<ByteStream> stream, const ReadOptions& options) {
        return framed_source(path, std::move(stream), std::make_unique<JsonFramer>(),
                             std::make_shared<JsonParser>(options), options);
      }};
}

}  // namespace

constexpr InputFormat kJsonFormat{"json", kJsonExtensions, recognize, examine};

}  // namespace tokenmill
