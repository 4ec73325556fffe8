#include "loader/state.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/bytes.h"
#include "base/checksum.h"
#include "engine/stored_json.h"
#include "loader/order/permutation.h"
#include "loader/packing.h"

namespace tokenmill::loader {
namespace {

// The options that decide the order, but for the weights. All are text, so that a seed survives
// programs that read JSON numbers as doubles.
std::vector<std::pair<const char*, std::string>> settings_of(const LoaderOptions& options) {
  constexpr std::array kShuffles{"global", "block", "none"};
  constexpr std::array kMixes{"weights", "interleave", "concat"};
  const bool has_window = options.shuffle == Shuffle::kBlock;
  const bool can_keep_tail = options.shuffle == Shuffle::kNone &&
                             options.packing.value_or(Packing::kConcat) == Packing::kConcat;
  const auto truth = [](bool value) { return value ? "True" : "False"; };
  return {{"seq_len", std::to_string(options.seq_len)},
          {"seed", std::to_string(options.seed)},
          {"shuffle", kShuffles.at(static_cast<std::size_t>(options.shuffle))},
          {"window", has_window ? std::to_string(options.window) : ""},
          {"packing", options.packing ? packing_name(*options.packing) : "None"},
          {"shift_labels", truth(options.shift_labels)},
          {"mix", kMixes.at(static_cast<std::size_t>(options.mix))},
          {"drop_last", can_keep_tail ? truth(options.drop_last) : ""}};
}

std::string checksum_of(const std::vector<Phase>& phases) {
  Checksum checksum;
  for (const auto& [start, weights] : phases) {
    checksum.add(bytes_of(&start));
    checksum.add(bytes_of(weights.data(), weights.size()));
  }
  return checksum.hex();
}

void write_milestones(const char* key, std::span<const Milestone> milestones, JsonWriter& json) {
  json.begin_array(key);
  for (const auto [step, sample] : milestones) {
    json.begin_object();
    json.number("step", step);
    json.number("sample", sample);
    json.end();
  }
  json.end();
}

[[noreturn]] void throw_damaged() {
  throw Error("the loader state is damaged, or is not one; pass what state_dict() returned");
}

void require(bool sound) {
  if (!sound) throw_damaged();
}

std::uint64_t count_in(Json object, const char* key) {
  const std::uint64_t count = number_in(object, key);
  require(count <= kEndless);
  return count;
}

std::string changed(const std::string& what, const std::string& was, const std::string& now) {
  return what + " was " + was + ", and is now " + now;
}

std::vector<std::string> changes_since(Json root, const Corpus& corpus) {
  std::vector<std::string> changes;
  for (const auto& [name, now] : settings_of(corpus.options)) {
    const std::string was = text_in(root["settings"], name);
    if (was != now && !was.empty() && !now.empty()) {
      changes.push_back(changed(name, was, now));
    }
  }
  const simdjson::dom::array sources = array_in(root, "sources");
  if (sources.size() != corpus.sources.size()) {
    changes.push_back(changed("the number of sources", std::to_string(sources.size()),
                              std::to_string(corpus.sources.size())));
    return changes;
  }
  const bool same_rows = changes.empty();
  std::size_t i = 0;
  for (const Json was : sources) {
    const Source& now = corpus.sources[i].source();
    const std::uint64_t samples = number_in(was, "samples");
    if (text_in(was, "data") != now.fingerprint) {
      changes.push_back("the data of source " + std::to_string(i) + " (" + now.name + ", " +
                        std::to_string(corpus.sources[i].tokens()) +
                        " tokens) is not what it was (" + std::to_string(number_in(was, "tokens")) +
                        " tokens)");
    } else if (same_rows && samples != corpus.epoch_samples[i]) {
      changes.push_back(changed("resample of " + now.name, std::to_string(samples),
                                std::to_string(corpus.epoch_samples[i])));
    }
    ++i;
  }
  return changes;
}

void check_same_order(Json root, const Corpus& corpus) {
  if (const std::uint64_t version = number_in(root, "order_version"); version != kOrderVersion) {
    throw Error("the loader state is for version " + std::to_string(version) +
                " of the order, which this tokenmill doesn't know; upgrade it");
  }
  constexpr std::size_t kMostNamed = 10;
  const std::vector<std::string> changes = changes_since(root, corpus);
  if (changes.empty()) return;
  std::string message = "can't resume: ";
  for (std::size_t i = 0; i < std::min(changes.size(), kMostNamed); ++i) {
    message += changes[i] + "; ";
  }
  if (changes.size() > kMostNamed) {
    message += "and " + std::to_string(changes.size() - kMostNamed) + " more; ";
  }
  throw Error(printable(message + "go back to what the state was saved with"));
}

// Those that were, and then `now`.
std::vector<Pace> read_paces(Json root, Pace now) {
  std::vector<Pace> paces;
  for (const Json stored : array_in(root, "paces")) {
    const Pace pace{count_in(stored, "step"), count_in(stored, "sample"),
                    count_in(stored, "width")};
    require(pace.width != 0 && pace.step <= now.step && pace.sample <= now.sample &&
            (paces.empty() ? pace.step == 0 : pace.step > paces.back().step));
    paces.push_back(pace);
  }
  require(!paces.empty());
  const Pace last = paces.back();
  // A padded last step holds fewer samples than its width.
  const Wide reached = last.sample + (Wide{now.step - last.step} * last.width);
  const Wide short_by = reached - now.sample;
  require(short_by >= 0 && short_by < Wide{last.width});
  if (now.width == last.width && short_by == 0) return paces;
  if (now.step == last.step) paces.pop_back();
  paces.push_back(now);
  return paces;
}

Milestone place(std::uint64_t step, simdjson::dom::array saved, const Course& course) {
  for (const Json milestone : saved) {
    if (count_in(milestone, "step") == step) return {step, count_in(milestone, "sample")};
  }
  return {step, course.sample_at(step)};
}

std::vector<Phase> read_phases(Json root, const Corpus& corpus) {
  std::vector<Phase> phases;
  for (const Json stored : array_in(root, "phases")) {
    Phase phase{count_in(stored, "sample"), {}};
    Wide total = 0;
    for (const Json weight : array_in(stored, "weights")) {
      const std::size_t source = phase.weights.size();
      total += phase.weights.emplace_back(weight.get_uint64());
      require(source < corpus.sources.size() &&
              (phase.weights.back() == 0 || corpus.epoch_samples[source] != 0));
    }
    require(phase.weights.size() == corpus.sources.size() && total > 0 &&
            total < 2 * Wide{kEndless} &&
            (phases.empty() ? phase.start == 0 : phase.start > phases.back().start));
    phases.push_back(std::move(phase));
  }
  require(phases.empty() == (corpus.options.mix != Mix::kWeights));
  return phases;
}

// `past` before `sample`, and `future` from there on.
std::vector<Phase> joined(std::vector<Phase> past, const std::vector<Phase>& future,
                          std::uint64_t sample) {
  std::erase_if(past, [sample](const Phase& phase) { return phase.start >= sample; });
  const auto later = std::ranges::upper_bound(future, sample, {}, &Phase::start);
  const Weights& weights = std::prev(later)->weights;
  if (past.empty() || past.back().weights != weights) past.push_back({sample, weights});
  past.insert(past.end(), later, future.end());
  return past;
}

Resumed resume(Json root, const Corpus& corpus, bool new_weights) {
  check_same_order(root, corpus);
  const LoaderOptions& options = corpus.options;
  const Pace now{count_in(root, "step"), count_in(root, "samples"),
                 options.batch_size * options.world_size};
  Course course;
  course.lap = count_in(root, "lap");
  course.resumed_at = now.sample;
  course.paces = read_paces(root, now);
  if (options.steps) course.finish = place(*options.steps, array_in(root, "finish"), course);
  for (const auto& [step, weights] : options.schedule) {
    course.changes.push_back(place(step, array_in(root, "schedule"), course));
  }
  course.phases = read_phases(root, corpus);
  course.stated = stated_phases(corpus, course.changes);
  if (checksum_of(course.stated) != text_in(root, "stated_weights")) {
    require(!course.stated.empty());
    if (!new_weights) {
      throw Error(
          "can't resume: the weights, their schedule or the temperature changed; go back to what "
          "the state was saved with, or pass new_weights=True to change them from here on");
    }
    course.phases = joined(std::move(course.phases), course.stated, now.sample);
  }
  return {std::move(course), now.step};
}

}  // namespace

std::string write_state(const Run& run, std::uint64_t step) {
  const Corpus& corpus = run.corpus();
  const Course& course = run.course();
  JsonWriter json;
  json.number("order_version", kOrderVersion);
  json.number("lap", course.lap);
  json.number("step", step);
  json.number("samples", run.delivered(step));
  json.begin_object("settings");
  for (const auto& [name, value] : settings_of(corpus.options)) json.text(name, value);
  json.end();
  json.begin_array("sources");
  for (std::size_t i = 0; i < corpus.sources.size(); ++i) {
    json.begin_object();
    json.text("data", corpus.sources[i].source().fingerprint);
    json.number("tokens", corpus.sources[i].tokens());
    json.number("samples", corpus.epoch_samples[i]);
    json.end();
  }
  json.end();
  json.begin_array("paces");
  for (const Pace& pace : course.paces) {
    json.begin_object();
    json.number("step", pace.step);
    json.number("sample", pace.sample);
    json.number("width", pace.width);
    json.end();
  }
  json.end();
  write_milestones("finish", course.finish ? std::vector{*course.finish} : std::vector<Milestone>{},
                   json);
  write_milestones("schedule", course.changes, json);
  json.text("stated_weights", checksum_of(course.stated));
  json.begin_array("phases");
  for (const auto& [start, weights] : course.phases) {
    json.begin_object();
    json.number("sample", start);
    json.begin_array("weights");
    for (const std::uint64_t weight : weights) json.number({}, weight);
    json.end();
    json.end();
  }
  json.end();
  return json.finish();
}

Resumed read_state(const std::string& state, const Corpus& corpus, bool new_weights) {
  try {
    simdjson::dom::parser parser;
    return resume(parser.parse(state).value(), corpus, new_weights);
  } catch (const simdjson::simdjson_error&) {
    throw_damaged();
  }
}

}  // namespace tokenmill::loader
