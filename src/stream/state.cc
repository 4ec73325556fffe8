#include "stream/state.h"

#include <map>

#include "base/bytes.h"
#include "base/checksum.h"
#include "engine/findings.h"
#include "engine/stored_json.h"

namespace tokenmill::stream {
namespace {

constexpr std::uint64_t kFormatVersion = 1;
constexpr const char* kNoState = "the stream state is not one; pass what state_dict() returned";

using Settings = std::map<std::string, std::string>;  // Values are JSON.

// The recipe's options are keywords like the others.
void add_settings(simdjson::dom::object object, Settings& settings) {
  for (const auto [name, value] : object) {
    if (value.is_object()) {
      add_settings(value.get_object(), settings);
    } else if (!value.is_null()) {
      settings[std::string(name)] = simdjson::minify(value);
    }
  }
}

Settings settings_in(const std::string& json) {
  Settings settings;
  simdjson::dom::parser parser;
  add_settings(parser.parse(json).get_object(), settings);
  return settings;
}

// Empty if nothing did.
std::string what_changed(Settings before, Settings now) {
  const auto change = [&](const std::string& name, const std::string& words) -> std::string {
    const auto spelled = [](const std::string& value) { return value.empty() ? "unset" : value; };
    if (before[name] == now[name]) return {};
    return words + " was " + spelled(before[name]) + " and is now " + spelled(now[name]);
  };
  const Settings words{{"files", "the number of input files"},
                       {"bytes", "the inputs' size"},
                       {"tokenizer", "the tokenizer's checksum"}};
  Settings all = before;
  all.insert(now.begin(), now.end());
  for (const char* name : {"content", "local_content"})
    all.erase(name);  // They follow from others.
  std::string changes;
  for (const auto& [name, value] : all) {
    const std::string text = change(name, words.contains(name) ? words.at(name) : name);
    if (!text.empty()) changes += (changes.empty() ? "" : ", ") + text;
  }
  const bool are_local = before.contains("local_content") && now.contains("local_content");
  const char* const content = are_local ? "local_content" : "content";
  if (!changes.empty() || before[content] == now[content]) return changes;
  return "the inputs' content or order has changed (if they have moved, their paths must sort as "
         "before)";
}

std::string checksum_of(std::uint64_t rank, const Place& place, const std::string& cursor) {
  const std::uint64_t numbers[] = {rank, place.step, place.samples, place.used};
  return Checksum::of(cursor + std::string(bytes_of(numbers, std::size(numbers))));
}

Place place_in(Json root, const Course& course, const Warn& warn) {
  if (const std::uint64_t version = number_in(root, "format_version"); version != kFormatVersion) {
    throw Error("the stream state has format version " + std::to_string(version) +
                ", which this release can't read; upgrade tokenmill");
  }
  const std::string change =
      what_changed(settings_in(text_in(root, "settings")), settings_in(course.settings));
  if (!change.empty()) {
    throw Error(printable("this state is of another stream: " + change +
                          "; change it back, or start without the state"));
  }
  simdjson::dom::parser parser;
  const Json own = parser.parse(text_in(root, "place"));
  Place place{.step = number_in(root, "step"),
              .samples = number_in(root, "samples"),
              .used = number_in(own, "used")};
  const std::uint64_t rank = number_in(own, "rank");
  const std::string cursor = text_in(own, "cursor");
  if (checksum_of(rank, place, cursor) != text_in(own, "xxh3")) {
    throw Error("the stream state is damaged; pass what state_dict() returned, unchanged");
  }
  if (rank == course.options.batches.rank) {
    place.cursor = parse_cursor(cursor, course);
    return place;
  }
  place.cursor.lap = number_in(parser.parse(cursor), "lap");
  place.used = place.samples;
  if (place.samples > 0) {
    warn("this is the state of rank " + std::to_string(rank) + ", so rank " +
         std::to_string(course.options.batches.rank) + " reads its " + counted(place.step, "step") +
         " again to find its place; save a state on each rank to resume at once");
  }
  return place;
}

}  // namespace

// The settings and the place are strings, which no checkpoint library takes apart or rounds. All
// that differs among ranks is in the place, since torch's takes each key from whichever rank it
// likes.
std::string write_state(const Course& course, const Place& place) {
  const std::uint64_t rank = course.options.batches.rank;
  const std::string cursor = to_json(place.cursor);
  JsonWriter own;
  own.number("rank", rank);
  own.text("cursor", cursor);
  own.number("used", place.used);
  own.text("xxh3", checksum_of(rank, place, cursor));
  JsonWriter json;
  json.number("format_version", kFormatVersion);
  json.number("step", place.step);
  json.number("samples", place.samples);
  json.text("settings", minified(course.settings));
  json.text("place", minified(own.finish()));
  return json.finish();
}

Place read_state(const std::string& state, const Course& course, const Warn& warn) {
  try {
    simdjson::dom::parser parser;
    return place_in(parser.parse(state), course, warn);
  } catch (const simdjson::simdjson_error&) {
    throw Error(kNoState);
  }
}

}  // namespace tokenmill::stream
