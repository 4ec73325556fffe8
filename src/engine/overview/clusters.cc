#include "engine/overview/clusters.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <unordered_map>
#include <utility>

#include "engine/stored_json.h"
#include "formats/shards/shard_reader.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t kDuplicatesNamed = 3;
constexpr std::size_t kCandidates = 4096;

// Calls `visit(line, kept)`, where `kept` is the line's end, which names the document that stayed.
template <typename Visit>
void for_entries(const fs::path& log, const std::function<void()>& tick, const Visit& visit) {
  std::uint64_t wanted = ShardReader::kBatchBytes;
  for (ForwardFile file(log); file.left() > 0; tick()) {
    const std::size_t whole = file.peek(wanted).rfind('\n') + 1;
    if (whole == 0 && wanted >= file.left()) throw damaged(log, "its last line is cut off");
    wanted = whole == 0 ? 2 * wanted : ShardReader::kBatchBytes;
    for (std::string_view lines = file.take(whole); !lines.empty();) {
      const std::string_view line = lines.substr(0, lines.find('\n'));
      const std::size_t kept = line.rfind("\"kept_file\": ");
      if (kept == std::string_view::npos) throw damaged(log, "a line has no kept_file");
      visit(line, line.substr(kept));
      lines.remove_prefix(line.size() + 1);
    }
  }
}

// Misra and Gries's count of frequent items.
std::map<std::string, Cluster, std::less<>> candidates(const fs::path& log, std::size_t counters,
                                                       const std::function<void()>& tick) {
  std::unordered_map<std::string, std::uint64_t> counts;
  std::string key;
  for_entries(log, tick, [&](std::string_view, std::string_view kept) {
    ++counts[key.assign(kept)];
    if (counts.size() <= counters) return;
    for (auto entry = counts.begin(); entry != counts.end();) {
      entry = --entry->second == 0 ? counts.erase(entry) : std::next(entry);
    }
  });
  std::vector<std::pair<std::uint64_t, std::string_view>> ranked;
  ranked.reserve(counts.size());
  for (const auto& [kept, count] : counts) ranked.emplace_back(count, kept);
  std::ranges::sort(ranked, std::greater());
  ranked.resize(std::min(ranked.size(), kCandidates));
  std::map<std::string, Cluster, std::less<>> clusters;
  for (const auto& [count, kept] : ranked) clusters.emplace(kept, Cluster());
  return clusters;
}

}  // namespace

std::vector<Cluster> largest_clusters(const fs::path& log, std::size_t count,
                                      const std::function<void()>& tick, std::size_t counters) {
  auto found = candidates(log, counters, tick);
  for_entries(log, tick, [&](std::string_view line, std::string_view kept) {
    const auto entry = found.find(kept);
    if (entry == found.end() || ++entry->second.duplicates > kDuplicatesNamed) return;
    parse_stored_json(std::string(line), log, [&cluster = entry->second](Json root) {
      cluster.kept = {text_in(root, "kept_file"), number_in(root, "kept_line"), {}};
      cluster.first_duplicates.push_back({text_in(root, "file"), number_in(root, "line"), {}});
    });
  });
  std::vector<Cluster> clusters;
  clusters.reserve(found.size());
  for (auto& [kept, cluster] : found) clusters.push_back(std::move(cluster));
  std::ranges::stable_sort(clusters, std::greater(), &Cluster::duplicates);
  clusters.resize(std::min(clusters.size(), count));
  return clusters;
}

}  // namespace tokenmill
