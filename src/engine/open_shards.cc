#include "engine/open_shards.h"

#include <set>

#include "base/quoting.h"

namespace tokenmill {
namespace {

// More is likely a field such as the URL, and would make a folder for each document.
constexpr std::size_t kMostDomains = 2000;

std::string_view domain_of(const Batch& batch, std::size_t row) {
  return batch.domains.values.empty() ? "" : as_text(batch.domains.slice(row, row + 1));
}

bool go_together(const Batch& batch, std::size_t first, std::size_t row) {
  return batch.rows[row].dropped != nullptr ||
         (batch.rows[row].held_out == batch.rows[first].held_out &&
          domain_of(batch, row) == domain_of(batch, first));
}

}  // namespace

void OpenShards::write(const Batch& batch, std::size_t begin, std::size_t end, std::uint64_t input,
                       std::uint64_t lines_before) {
  while (begin < end) {
    if (batch.rows[begin].dropped != nullptr) {
      ++begin;
      continue;
    }
    std::uint64_t documents = 0;
    std::size_t next = begin;
    for (; next < end && go_together(batch, begin, next); ++next) {
      if (batch.rows[next].dropped == nullptr) ++documents;
    }
    const std::uint64_t tokens =
        job_->token_bytes == 0 ? 0 : batch.tokens.slice(begin, next).size();
    Shard& shard = shard_of(batch, begin);
    shard.sink->write(batch, begin, next);
    shard.origins->write(batch, begin, next, input, lines_before);
    shard.listing.documents += documents;
    shard.listing.tokens += tokens;
    meters_->documents += documents;
    meters_->tokens += tokens;
    begin = next;
  }
}

std::vector<ManifestShard> OpenShards::commit() {
  Storage& storage = job_->storage();
  const std::filesystem::path& root = job_->layout.root;
  std::vector<ManifestShard> shards;
  // Another task may have made a folder and not yet synced the one above it.
  std::set<std::filesystem::path> changed;
  for (auto* const split : {&train_, &val_}) {
    for (auto& [domain, shard] : *split) {
      const std::filesystem::path folder = (root / shard.listing.name).parent_path();
      storage.make_folder(folder);
      shard.sink->commit(shard.listing.files);
      shard.origins->commit(shard.listing.files);
      changed.insert({folder, root / shard.listing.split, root});
      shards.push_back(std::move(shard.listing));
    }
  }
  for (const std::filesystem::path& folder : changed) storage.sync_folder(folder);
  return shards;
}

OpenShards::Shard& OpenShards::shard_of(const Batch& batch, std::size_t row) {
  const bool held_out = batch.rows[row].held_out;
  auto& shards = held_out ? val_ : train_;
  const std::string_view domain = domain_of(batch, row);
  if (const auto known = shards.find(domain); known != shards.end()) return known->second;
  if (shards.size() == kMostDomains) {
    throw Error("--domain-field " + printable(job_->options.domain_field) + " has over " +
                std::to_string(kMostDomains) + " values (such as \"" +
                printable(domain.substr(0, 80)) +
                "\"), and each would get a folder; name a field that has fewer");
  }
  return shards.emplace(domain, open(held_out ? kVal : kTrain, domain)).first->second;
}

OpenShards::Shard OpenShards::open(std::string_view split, std::string_view domain) {
  std::filesystem::path name(split);
  if (!job_->options.domain_field.empty()) name /= domain_folder(domain);
  name /= part_;
  Staging staging = job_->staging;
  if (const std::size_t others = train_.size() + val_.size(); others > 0) {
    staging.prefix += std::to_string(others) + '.';
  }
  const std::filesystem::path stem = job_->layout.root / name;
  Shard shard;
  shard.listing.name = name;
  shard.listing.split = split;
  shard.listing.domain = domain;
  shard.sink = job_->format.new_sink(staging, stem);
  shard.origins = std::make_unique<OriginsWriter>(staging, stem, !job_->options.id_field.empty());
  return shard;
}

}  // namespace tokenmill
