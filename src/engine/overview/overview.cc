#include "engine/overview/overview.h"

#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <map>
#include <utility>

#include "base/json_writer.h"
#include "base/quoting.h"
#include "base/text_start.h"
#include "engine/layout.h"
#include "engine/overview/clusters.h"
#include "engine/overview/shard_texts.h"
#include "engine/stored_checks.h"
#include "stages/language.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kClustersShown = 10;
constexpr std::size_t kTextShown = 400;
constexpr std::uint64_t kLeastOfADomain = 100;

struct Sampled {
  std::uint64_t index = 0;  // In its shard.
  double weight = 0;        // How many documents it stands for.
  std::uint64_t tokens = 0;
  std::uint64_t bytes = 0;
  std::string_view language{};
};

struct Estimate {
  std::uint64_t sampled = 0;
  double documents = 0;
  double tokens = 0;
  double bytes = 0;

  void add(const Sampled& document) {
    ++sampled;
    documents += document.weight;
    tokens += document.weight * static_cast<double>(document.tokens);
    bytes += document.weight * static_cast<double>(document.bytes);
  }
};

using Estimates = std::map<std::string_view, Estimate>;

void write_estimates(std::string_view key, const Estimates& estimates, JsonWriter& json) {
  json.begin_object(key);
  for (const auto& [name, estimate] : estimates) {
    json.begin_object(name);
    json.number("sampled", estimate.sampled);
    json.exact("documents", estimate.documents);
    json.exact("tokens", estimate.tokens);
    json.exact("bytes", estimate.bytes);
    json.end();
  }
  json.end();
}

void write_origin(std::string_view key, const Origin& origin, JsonWriter& json) {
  json.begin_object(key);
  json.text("file", origin.file);
  json.number("line", origin.line);
  json.end();
}

// One document from each of equal stretches of a domain, at a random place in it, so that a period
// in the data can't show. Returns them by shard.
std::vector<std::vector<Sampled>> choose_sample(const Manifest& manifest, std::uint64_t sample) {
  std::map<std::string_view, std::vector<std::size_t>> domains;
  for (std::size_t i = 0; i < manifest.shards.size(); ++i) {
    domains[manifest.shards[i].domain].push_back(i);
  }
  const std::uint64_t widest = (manifest.counts.documents + sample - 1) / sample;
  std::vector<std::vector<Sampled>> chosen(manifest.shards.size());
  for (const auto& [domain, shards] : domains) {
    std::uint64_t documents = 0;
    for (const std::size_t shard : shards) documents += manifest.shards[shard].documents;
    const std::uint64_t stretch =
        std::max<std::uint64_t>(1, std::min(widest, documents / kLeastOfADomain));
    auto shard = shards.begin();
    for (std::uint64_t start = 0, before = 0; start < documents; start += stretch) {
      const std::uint64_t size = std::min(stretch, documents - start);
      const std::uint64_t index = start + (XXH3_64bits(&start, sizeof start) % size);
      while (index - before >= manifest.shards[*shard].documents) {
        before += manifest.shards[*shard++].documents;
      }
      chosen[*shard].push_back({.index = index - before, .weight = static_cast<double>(size)});
    }
  }
  return chosen;
}

class Overview {
 public:
  Overview(const fs::path& folder, const TokenizerModel* model, std::uint64_t sample)
      : layout_{folder},
        manifest_(open_manifest(folder)),
        model_(model),
        chosen_(choose_sample(manifest_, sample)),
        kept_texts_(manifest_.shards.size()) {
    if ((model == nullptr) != (manifest_.token_bytes == 0)) {
      throw UsageError("a folder's tokens need its tokenizer, and its text needs none");
    }
  }

  std::string run(const std::function<void(const Progress&)>& on_progress) {
    const auto tick = [&, total = stored_bytes(manifest_)] {
      on_progress({.bytes_read = bytes_, .bytes_total = total});
    };
    const fs::path log = layout_.log(kDuplicatesLog);
    const bool is_ours =
        std::ranges::count(manifest_.logs, log.filename().native(), &FileSummary::name) > 0;
    if (is_ours && fs::exists(log)) clusters_ = largest_clusters(log, kClustersShown, tick);
    workers_.run(chosen_.size(), [this](std::size_t shard) { look_at(shard); }, tick);

    JsonWriter json;
    write_sizes(json);
    write_lengths(json);
    write_clusters(json);
    return json.finish();
  }

 private:
  void look_at(std::size_t number) {
    const ManifestShard& shard = manifest_.shards[number];
    if (!chosen_[number].empty()) {
      ShardTexts texts(layout_.root, manifest_, shard, model_, workers_);
      for (Sampled& document : chosen_[number]) {
        const ShardText found = texts.at(document.index);
        document.tokens = found.tokens;
        document.bytes = found.text.size();
        document.language = language_of(found.text);
      }
    }
    if (!clusters_.empty()) find_kept_texts(shard, kept_texts_[number]);
    for (const FileSummary& file : shard.files) bytes_ += file.bytes;
  }

  void find_kept_texts(const ManifestShard& shard,
                       std::map<std::size_t, std::string>& found) const {
    const auto origins = open_origins(layout_.root, manifest_, shard);
    std::unique_ptr<ShardTexts> texts;
    for (std::uint64_t index = 0; index < shard.documents; ++index) {
      workers_.stop_if_asked();
      const StoredOrigin origin = origins->table().origin(index);
      for (std::size_t i = 0; i < clusters_.size(); ++i) {
        const Origin& kept = clusters_[i].kept;
        if (kept.line != shard.line_offset + origin.line) continue;
        if (kept.file != manifest_.inputs[origin.input].name) continue;
        if (!texts)
          texts = std::make_unique<ShardTexts>(layout_.root, manifest_, shard, model_, workers_);
        found.try_emplace(i, start_of(texts->at(index).text, kTextShown));
      }
    }
  }

  void write_sizes(JsonWriter& json) const {
    Estimates domains;
    Estimates languages;
    for (std::size_t shard = 0; shard < chosen_.size(); ++shard) {
      for (const Sampled& document : chosen_[shard]) {
        domains[manifest_.shards[shard].domain].add(document);
        languages[document.language].add(document);
      }
    }
    write_estimates("domains", domains, json);
    write_estimates("languages", languages, json);
  }

  // In tokens, or in bytes for text.
  void write_lengths(JsonWriter& json) const {
    std::map<std::uint64_t, double> lengths;
    double total = 0;
    for (const std::vector<Sampled>& shard : chosen_) {
      for (const Sampled& document : shard) {
        lengths[model_ != nullptr ? document.tokens : document.bytes] += document.weight;
        total += document.weight;
      }
    }
    std::map<std::uint64_t, double> doublings;
    for (const auto& [length, weight] : lengths) doublings[std::bit_floor(length)] += weight;
    json.begin_object("lengths_from");
    for (const auto& [least, weight] : doublings) json.exact(std::to_string(least), weight);
    json.end();

    json.begin_object("percentiles");
    for (const unsigned percent : {0, 10, 50, 90, 99, 100}) {
      double below = 0;
      const auto reached = std::ranges::find_if(lengths, [&](const auto& entry) {
        return 100 * (below += entry.second) >= percent * total;
      });
      if (reached != lengths.end()) json.number(std::to_string(percent), reached->first);
    }
    json.end();
  }

  void write_clusters(JsonWriter& json) const {
    json.begin_array("clusters");
    for (std::size_t i = 0; i < clusters_.size(); ++i) {
      json.begin_object();
      write_origin("kept", clusters_[i].kept, json);
      json.number("duplicates", clusters_[i].duplicates);
      json.begin_array("first_duplicates");
      for (const Origin& origin : clusters_[i].first_duplicates) write_origin({}, origin, json);
      json.end();
      const auto holder =
          std::ranges::find_if(kept_texts_, [i](const auto& found) { return found.contains(i); });
      holder == kept_texts_.end() ? json.null("text") : json.text("text", holder->at(i));
      json.end();
    }
    json.end();
  }

  Layout layout_;
  Manifest manifest_;
  const TokenizerModel* model_;
  std::vector<std::vector<Sampled>> chosen_;
  std::vector<Cluster> clusters_;
  std::vector<std::map<std::size_t, std::string>> kept_texts_;  // By shard, then by cluster.
  std::atomic<std::uint64_t> bytes_ = 0;
  SideBySide workers_;
};

}  // namespace

std::string overview_json(const fs::path& folder, const Tokenizer* tokenizer, std::uint64_t sample,
                          const std::function<void(const Progress&)>& on_progress) {
  try {
    const TokenizerModel* const model = tokenizer != nullptr ? &tokenizer->model() : nullptr;
    return Overview(folder, model, std::max<std::uint64_t>(sample, 1)).run(on_progress);
  } catch (const fs::filesystem_error& error) {
    throw system_failure(error.path1(), "read it", error.code().value());
  }
}

}  // namespace tokenmill
