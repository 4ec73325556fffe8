#include "engine/dedup/resolver.h"

#include <algorithm>
#include <utility>

#include "engine/dedup/clusters.h"
#include "engine/dedup/key_files.h"
#include "engine/dedup/sorter.h"
#include "engine/kept_work.h"
#include "stages/dedup/signer.h"

namespace tokenmill {
namespace {

constexpr std::string_view kExtension = ".found";
// About the keys that one task matches, unless --shard-size is less.
constexpr std::uint64_t kShareBytes = std::uint64_t{32} << 20;

std::string name_of(ResolveTask task) {
  constexpr std::array kNames{"exact", "bands", "clusters", "sifted", "paragraphs"};
  return kNames.at(static_cast<std::size_t>(task.step)) + ('-' + std::to_string(task.number));
}

bool sifts(const DedupPlan& plan) { return plan.paragraphs && (plan.exact || plan.minhash); }

const std::vector<WorkFile>& keys_for(ResolveStep step, const SignedCorpus::Keys& keys) {
  if (step == ResolveStep::kExact) return keys.exact;
  return step == ResolveStep::kBands ? keys.bands : keys.paragraphs;
}

std::uint64_t items_in(const std::vector<WorkFile>& files) {
  std::uint64_t items = 0;
  for (const WorkFile& file : files) items += file.items;
  return items;
}

template <std::size_t N, typename Take>
void for_each_in(std::string_view records, const Take& take) {
  for (std::size_t at = 0; at < records.size(); at += sizeof(Record<N>)) {
    take(number_at<Record<N>>(records, at));
  }
}

}  // namespace

std::string_view doing(ResolveStep step) {
  constexpr std::array kPhrases{"matching texts", "matching bands", "clustering",
                                "sifting paragraphs", "matching paragraphs"};
  return kPhrases.at(static_cast<std::size_t>(step));
}

// One task under way.
class Resolver::Run {
 public:
  Run(const Resolver& resolver, ResolveTask task, Meters& meters)
      : resolver_(&resolver),
        job_(resolver.job_),
        task_(task),
        meters_(&meters),
        workspace_(*job_, meters),
        memory_(job_->options.memory / 2 /
                std::min<std::uint64_t>(job_->workers, resolver.task_count(task.step))),
        inputs_(resolver.inputs_of(task.step)),
        out_(*job_, name_of(task).append(kExtension), 3, buckets_written()) {}

  std::vector<ManifestShard> finish() {
    switch (task_.step) {
      case ResolveStep::kExact:
        match_copies(kExactCopy, 0);
        break;
      case ResolveStep::kBands:
        match_bands();
        break;
      case ResolveStep::kClusters:
        cluster();
        break;
      case ResolveStep::kSift:
        sift();
        break;
      case ResolveStep::kParagraphs:
        match_copies(kFirstParagraph, RowHashes::kParagraphNumber);
        break;
    }
    std::vector<ManifestShard> listings;
    out_.commit(listings);
    return listings;
  }

 private:
  [[nodiscard]] std::uint64_t buckets_written() const {
    if (task_.step == ResolveStep::kBands) return 1;
    return task_.step == ResolveStep::kSift ? kKeyBuckets : resolver_->corpus_.parts().size();
  }

  template <std::size_t N, typename Take>
  void read(const WorkFile& file, Buckets buckets, const Take& take) {
    read_buckets(*job_, file, N, buckets, [&](std::string_view records) {
      for_each_in<N>(records, take);
      meters_->resolved_bytes += records.size();
    });
  }

  // Calls `take(key, document, line)` for the task's share of every part's keys.
  template <std::size_t N, typename Take>
  void read_share(const Take& take) {
    const std::uint64_t shares = resolver_->task_count(task_.step);
    const Buckets share{.begin = task_.number * kKeyBuckets / shares,
                        .end = (task_.number + 1) * kKeyBuckets / shares,
                        .all = kKeyBuckets};
    for (std::size_t part = 0; part < inputs_.size(); ++part) {
      const std::uint64_t task_line = resolver_->corpus_.parts()[part].task_line;
      read<N>(inputs_[part], share, [&](const Record<N>& key) {
        const Place place = Place::of(key.back());
        take(key, document_number(part, place.row), task_line + place.line);
      });
    }
  }

  // The bits of `numbering` in a key's second word are no part of the hash, and add to `fault`.
  void match_copies(std::uint64_t fault, std::uint64_t numbering) {
    Sorter<5> keys(workspace_, memory_ / 4 * 3);
    read_share<3>([&](const Record<3>& key, std::uint64_t document, std::uint64_t line) {
      keys.add({key[0], key[1] & ~numbering, document, key[1] & numbering, line});
    });
    Sorter<3> verdicts(workspace_, memory_ / 4);
    std::optional<Record<5>> first;
    while (const Record<5>* const key = keys.next()) {
      const auto [high, low, document, number, line] = *key;
      if (first && (*first)[0] == high && (*first)[1] == low) {
        verdicts.add({document, fault + number, first->back()});
      } else {
        first = *key;
      }
    }
    while (const Verdict* const verdict = verdicts.next()) {
      out_.add(part_of(verdict->front()), *verdict);
    }
  }

  // Linking each to the first alone keeps a large group linear.
  void match_bands() {
    Sorter<3> keys(workspace_, memory_);
    read_share<2>([&](const Record<2>& key, std::uint64_t document, std::uint64_t line) {
      keys.add({key[0], document, line});
    });
    std::optional<Record<3>> first;
    while (const Record<3>* const key = keys.next()) {
      if (first && (*first)[0] == (*key)[0]) {
        out_.add(0, Link{(*key)[1], (*first)[1], (*first)[2]});
      } else {
        first = *key;
      }
    }
  }

  void cluster() {
    const auto give_links = [this](const TakeLink& take) {
      for (const WorkFile& file : inputs_) read<3>(file, {}, take);
    };
    find_clusters(workspace_, memory_, give_links, [this](const Link& link) {
      out_.add(part_of(link[0]), Verdict{link[0], kNearCopy, link[2]});
    });
  }

  // Otherwise a paragraph would vanish if its first copy were in a document that is dropped.
  void sift() {
    std::vector<bool> dropped(Place::kRows);
    resolver_->read_verdicts(task_.number, [&](const Verdict& verdict) {
      if (verdict[1] < kFirstParagraph) dropped[verdict[0] % Place::kRows] = true;
    });
    read<3>(inputs_[task_.number], {0, kKeyBuckets, kKeyBuckets}, [&](const Record<3>& key) {
      if (!dropped[Place::of(key.back()).row]) out_.add(key_bucket(key[0]), key);
    });
  }

  const Resolver* resolver_;
  const Job* job_;
  ResolveTask task_;
  Meters* meters_;
  Workspace workspace_;
  std::uint64_t memory_;  // Half of --memory is left to all else.
  std::span<const WorkFile> inputs_;
  BucketWriter out_;
};

Resolver::Resolver(const Job& job, SignedCorpus corpus) : job_(&job), corpus_(std::move(corpus)) {}

std::vector<ResolveStep> Resolver::steps() const {
  const DedupPlan& plan = job_->dedup;
  std::vector<ResolveStep> steps;
  if (plan.exact) steps.push_back(ResolveStep::kExact);
  if (plan.minhash) steps.insert(steps.end(), {ResolveStep::kBands, ResolveStep::kClusters});
  if (sifts(plan)) steps.push_back(ResolveStep::kSift);
  if (plan.paragraphs) steps.push_back(ResolveStep::kParagraphs);
  return steps;
}

std::vector<ResolveTask> Resolver::tasks(ResolveStep step) const {
  std::vector<ResolveTask> tasks(task_count(step));
  for (std::size_t i = 0; i < tasks.size(); ++i) tasks[i] = {step, i};
  return tasks;
}

std::uint64_t Resolver::bytes_to_read(ResolveStep step) const {
  return items_in(inputs_of(step)) *
         (step == ResolveStep::kBands ? sizeof(Record<2>) : sizeof(Record<3>));
}

void Resolver::run(ResolveTask task, Meters& meters) const {
  meters.resolve.time([&] {
    if (!kept_records(task).empty()) return;
    CommitRecord record;
    record.basis = corpus_.basis();
    record.shards = Run(*this, task, meters).finish();
    record.ends_task = true;
    commit_record(*job_, name_of(task), record);
  });
}

void Resolver::take_up(ResolveStep step) {
  std::vector<WorkFile> files;
  for (const ResolveTask task : tasks(step)) {
    const std::vector<CommitRecord> records = kept_records(task);
    if (records.empty()) disown_damaged(*job_, job_->layout.commit_record(name_of(task)));
    files.push_back(WorkFile::in(*job_, records[0], kExtension));
  }
  outputs_.at(static_cast<std::size_t>(step)) = std::move(files);
}

void Resolver::add_kept_files(std::set<std::filesystem::path>& files) const {
  for (const ResolveStep step : steps()) {
    for (const ResolveTask task : tasks(step)) {
      for (const CommitRecord& record : kept_records(task)) {
        add_files_of(job_->layout, name_of(task), record, files);
      }
    }
  }
}

void Resolver::read_verdicts(std::uint64_t part,
                             const std::function<void(const Verdict&)>& take) const {
  for (const auto step : {ResolveStep::kExact, ResolveStep::kClusters, ResolveStep::kParagraphs}) {
    for (const WorkFile& file : outputs(step)) {
      read_buckets(*job_, file, 3, {part, part + 1, corpus_.parts().size()},
                   [&take](std::string_view records) { for_each_in<3>(records, take); });
    }
  }
}

const std::vector<WorkFile>& Resolver::inputs_of(ResolveStep step) const {
  if (step == ResolveStep::kClusters) return outputs(ResolveStep::kBands);
  if (step == ResolveStep::kParagraphs && sifts(job_->dedup)) return outputs(ResolveStep::kSift);
  return keys_for(step, corpus_.keys());
}

std::vector<CommitRecord> Resolver::kept_records(ResolveTask task) const {
  return whole_records(*job_, corpus_.basis(), [task](std::uint64_t) { return name_of(task); });
}

// Goes by the signed corpus alone.
std::uint64_t Resolver::task_count(ResolveStep step) const {
  if (step == ResolveStep::kClusters) return 1;
  if (step == ResolveStep::kSift) return corpus_.parts().size();
  const std::uint64_t keys = items_in(keys_for(step, corpus_.keys()));
  const std::uint64_t share_bytes = std::min(kShareBytes, job_->options.shard_size);
  return std::min((keys * sizeof(Record<2>) / share_bytes) + 1, kKeyBuckets);
}

}  // namespace tokenmill
