#include "stream/cursor.h"

#include "engine/stored_json.h"

namespace tokenmill::stream {
namespace {

void write_lane(const Lane& lane, JsonWriter& json) {
  const Tally& tally = lane.tally;
  json.begin_object();
  json.number("records", lane.records);
  json.boolean("ended", lane.ended);
  json.number("read", tally.counts.records_read);
  json.number("text_bytes", lane.text_bytes);
  if (tally.counts.rejected > 0) {
    json.number("rejected", tally.counts.rejected);
    json.number("leading", tally.leading_rejects);
    json.number("line", tally.reject_line);
    json.text("reason", tally.reject_reason);
  }
  json.end();
}

Lane read_lane(Json stored) {
  Lane lane{.records = number_in(stored, "records"), .ended = stored["ended"].get_bool()};
  Tally& tally = lane.tally;
  tally.counts.records_read = number_in(stored, "read");
  lane.text_bytes = number_in(stored, "text_bytes");
  if (stored["rejected"].error() == simdjson::SUCCESS) {
    tally.counts.rejected = number_in(stored, "rejected");
    tally.leading_rejects = number_in(stored, "leading");
    tally.reject_line = number_in(stored, "line");
    tally.reject_reason = text_in(stored, "reason");
  }
  return lane;
}

bool fits(const Cursor& cursor, const Course& course) {
  if (cursor.window >= course.windows() || cursor.rest.size() > 1) return false;
  const TokenView& rest = cursor.rest.tokens();
  const bool is_alike =
      rest.width == course.job->token_bytes && rest.marks.empty() == !course.job->chats;
  const std::uint64_t lanes =
      course.window_start(cursor.window + 1) - course.window_start(cursor.window);
  return (rest.size() == 0 || is_alike) && (cursor.lanes.empty() || cursor.lanes.size() == lanes);
}

}  // namespace

std::string minified(const std::string& json) {
  simdjson::dom::parser parser;
  return simdjson::minify(parser.parse(json).value());
}

std::string to_json(const Cursor& cursor) {
  JsonWriter json;
  json.number("lap", cursor.lap);
  json.number("epoch", cursor.epoch);
  json.number("chunk", cursor.chunk);
  json.number("window", cursor.window);
  json.begin_array("lanes");
  for (const Lane& lane : cursor.lanes) write_lane(lane, json);
  json.end();
  json.text("rest", base64(cursor.rest.bytes()));
  write_counts(cursor.counts, json);
  json.number("bad_shards", cursor.bad_shards);
  json.number("documents_before_epoch", cursor.documents_before_epoch);
  return minified(json.finish());
}

Cursor parse_cursor(const std::string& json, const Course& course) {
  simdjson::dom::parser parser;
  try {
    const Json root = parser.parse(json);
    Cursor cursor{.lap = number_in(root, "lap"),
                  .epoch = number_in(root, "epoch"),
                  .chunk = number_in(root, "chunk"),
                  .window = number_in(root, "window"),
                  .counts = read_counts(root),
                  .bad_shards = number_in(root, "bad_shards"),
                  .documents_before_epoch = number_in(root, "documents_before_epoch")};
    for (const Json lane : array_in(root, "lanes")) cursor.lanes.push_back(read_lane(lane));
    const auto rest = std::make_shared<std::string>();
    if (append_base64_decoded(text_in(root, "rest"), *rest)) {
      cursor.rest = Rows(*rest, rest, course.capacity());
      if (fits(cursor, course)) return cursor;
    }
  } catch (const simdjson::simdjson_error& error) {
    throw Error(std::string("a stream's stored place is damaged (") + error.what() + ')');
  }
  throw Error("a stream's stored place is damaged, or is one in another stream");
}

}  // namespace tokenmill::stream
