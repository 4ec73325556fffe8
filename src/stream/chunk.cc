#include "stream/chunk.h"

#include <utility>

#include "base/bytes.h"
#include "engine/stored_json.h"

namespace tokenmill::stream {

// JSON, and then its size.
std::string Chunk::trailer() const {
  JsonWriter json;
  json.text("next", to_json(next));
  json.begin_array("warnings");
  for (const Finding& warning : warnings) {
    json.begin_object();
    json.text("subject", warning.subject);
    json.text("text", warning.text);
    json.end();
  }
  json.end();
  std::string text = json.finish();
  const std::uint64_t size = text.size();
  return text.append(bytes_of(&size));
}

Chunk parse_chunk(std::string_view bytes, std::shared_ptr<const void> owner, const Course& course) {
  constexpr const char* kName = "a stream's chunk";
  const std::size_t end = bytes.size() - sizeof(std::uint64_t);
  if (end > bytes.size() || number_at<std::uint64_t>(bytes, end) > end) {
    throw file_error(kName, "it is damaged");
  }
  const std::size_t begin = end - number_at<std::uint64_t>(bytes, end);
  Chunk chunk{.rows = Rows(bytes.substr(0, begin), std::move(owner), course.capacity())};
  parse_stored_json(std::string(bytes.substr(begin, end - begin)), kName, [&](Json root) {
    chunk.next = parse_cursor(text_in(root, "next"), course);
    for (const Json warning : array_in(root, "warnings")) {
      chunk.warnings.push_back({text_in(warning, "subject"), text_in(warning, "text")});
    }
  });
  return chunk;
}

}  // namespace tokenmill::stream
