#include "engine/selection.h"

#include <algorithm>
#include <set>

#include "base/quoting.h"

namespace tokenmill {
namespace {

std::string why_no_domain(const std::string& wanted, const std::vector<std::string>& domains) {
  constexpr std::size_t kMostListed = 30;
  if (domains.empty()) return "it has no domains; prepare it with --domain-field";
  std::string why = "it has no domain " + json_quoted(wanted) + "; choose from ";
  for (std::size_t i = 0; i < std::min(domains.size(), kMostListed); ++i) {
    why += (i == 0 ? "" : ", ") + json_quoted(domains[i]);
  }
  return domains.size() > kMostListed ? why + " and the others in manifest.json" : why;
}

}  // namespace

std::vector<std::string> domains_of(const std::vector<ManifestShard>& shards) {
  std::set<std::string> domains;
  for (const ManifestShard& shard : shards) domains.insert(shard.domain);
  if (domains.size() == 1) domains.erase("");
  return {domains.begin(), domains.end()};
}

std::vector<ManifestShard> select_shards(std::vector<ManifestShard> shards,
                                         const Selection& selection,
                                         const std::filesystem::path& folder) {
  const auto& [split, domain] = selection;
  if (split != kTrain && split != kVal) {
    throw UsageError(R"(a split is "train" or "val", not )" + printable(json_quoted(split)));
  }
  if (std::ranges::find(shards, split, &ManifestShard::split) == shards.end()) {
    throw file_error(folder, "it has no " + split + " split; prepare it with a " +
                                 (split == kVal ? "higher" : "lower") + " --val-fraction");
  }
  if (domain && std::ranges::find(shards, *domain, &ManifestShard::domain) == shards.end()) {
    throw file_error(folder, why_no_domain(*domain, domains_of(shards)));
  }
  std::erase_if(shards, [&selection](const ManifestShard& shard) {
    return shard.split != selection.split || (selection.domain && shard.domain != selection.domain);
  });
  return shards;
}

}  // namespace tokenmill
