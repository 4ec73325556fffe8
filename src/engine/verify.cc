#include "engine/verify.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <set>
#include <utility>

#include "base/quoting.h"
#include "engine/checked_shard.h"
#include "engine/layout.h"
#include "engine/side_by_side.h"
#include "engine/stored_checks.h"
#include "engine/stored_json.h"
#include "formats/origins.h"
#include "formats/shards/flat_shard.h"

namespace tokenmill {
namespace {

namespace fs = std::filesystem;

template <typename Check>
std::string problem_of(const Check& check) {
  try {
    check();
    return {};
  } catch (const UsageError&) {
    throw;
  } catch (const Error& error) {
    return error.what();
  }
}

class Verifier {
 public:
  Verifier(const fs::path& folder, bool whole)
      : whole_(whole),
        layout_{folder},
        manifest_(open_manifest(folder)),
        findings_(manifest_.shards.size()) {}

  VerifyReport run(const std::function<void(const Progress&)>& on_progress) {
    check_shards(on_progress);
    VerifyReport report{.shards = manifest_.shards.size(),
                        .documents = manifest_.counts.documents,
                        .tokens = manifest_.counts.tokens,
                        .damaged = {}};
    const auto note = [&report](const std::string& name, const std::string& problem) {
      if (!problem.empty()) report.damaged.push_back({printable(name), problem});
    };
    for (std::size_t i = 0; i < findings_.size(); ++i) {
      note(manifest_.shards[i].name, findings_[i].problem);
    }
    const bool shards_are_sound = report.damaged.empty();
    note(layout_.manifest().filename(), problem_of([&] { check_counts(shards_are_sound); }));
    note(layout_.rejects().filename(), problem_of([&] { check_rejects(); }));
    for (const FileSummary& log : manifest_.logs) {
      const fs::path path = layout_.root / log.name;
      // People delete these to save space.
      if (fs::exists(path)) note(log.name, problem_of([&] { check_file(path, log.checksum); }));
    }
    note(layout_.tokenizer().filename(), problem_of([&] { check_tokenizer(); }));
    if (const std::string& checksum = manifest_.tokenizer.template_checksum; !checksum.empty()) {
      const fs::path path = layout_.chat_template();
      note(path.filename(), problem_of([&] { check_file(path, checksum); }));
    }
    for (const fs::path& file : whole_ ? strays() : std::set<fs::path>()) {
      note(file.lexically_relative(layout_.root),
           file_error(file, "the manifest doesn't list it, yet a trainer could read it; move it")
               .what());
    }
    return report;
  }

 private:
  struct Finding {
    std::string problem;
    std::map<std::uint64_t, std::uint64_t> documents;  // By input.
  };

  void check_shards(const std::function<void(const Progress&)>& on_progress) {
    const auto tick = [&, total = stored_bytes(manifest_)] {
      if (on_progress) on_progress({.bytes_read = bytes_, .bytes_total = total, .tokens = tokens_});
    };
    const auto check = [this](std::size_t i) {
      findings_[i].problem = problem_of([&] { check_shard(manifest_.shards[i], findings_[i]); });
    };
    workers_.run(findings_.size(), check, tick);
  }

  void check_shard(const ManifestShard& shard, Finding& finding) {
    const fs::path stem = layout_.root / shard.name;
    const ShardKind& kind = manifest_.kind();
    check_sizes(layout_.root, shard);
    for (const FileSummary& file : shard.files) {
      const fs::path path = stem.parent_path() / file.name;
      const bool has_tokens = kind.is_flat() && &file == shard.file(kind.data);
      std::uint64_t header = kind.header_bytes;
      Checksum checksum;
      for_chunks(path, [&](std::string_view chunk) {
        checksum.add(chunk);
        bytes_ += chunk.size();
        if (!has_tokens) return;
        chunk.remove_prefix(std::exchange(header, 0));
        check_ids(chunk, manifest_.token_bytes, manifest_, path);
        tokens_ += chunk.size() / manifest_.token_bytes;
      });
      if (checksum.hex() != file.checksum) throw wrong_checksum(path);
    }
    if (kind.is_flat()) {
      const FlatShard flat(kind, stem, manifest_.token_bytes, shard.documents);
      flat.index().check();
      if (whole_ && manifest_.has_marks()) check_mask(shard, flat.index());
    } else if (whole_) {
      Batch batch;
      for (CheckedShard reader(layout_.root, manifest_, shard); reader.read(batch);) {
        workers_.stop_if_asked();
        tokens_ += batch.tokens.values.size();
      }
    }
    finding.documents =
        open_origins(layout_.root, manifest_, shard)->table().check(!manifest_.is_shuffled());
  }

  void check_mask(const ManifestShard& shard, const TokenIndex& index) const {
    const Training training = manifest_.training();
    ForwardFile mask((layout_.root / shard.name) += kMaskExtension);
    for (std::uint64_t i = 0; i < shard.documents; ++i) {
      workers_.stop_if_asked();
      const std::string_view stored = mask.take(index.extent(i).bytes / manifest_.token_bytes);
      check_marks(as_marks(stored), training, i, mask.path());
    }
  }

  void check_counts(bool shards_are_sound) const {
    std::vector<std::uint64_t> in_shards(manifest_.inputs.size());
    for (const Finding& finding : findings_) {
      for (const auto& [input, count] : finding.documents) in_shards[input] += count;
    }
    Counts sum;
    for (std::size_t i = 0; i < manifest_.inputs.size(); ++i) {
      const Counts& counts = manifest_.inputs[i].counts;
      std::uint64_t accounted = counts.documents + counts.rejected;
      for (const auto& [reason, count] : counts.dropped) accounted += count;
      if (accounted != counts.records_read ||
          (shards_are_sound && in_shards[i] != counts.documents)) {
        throw damaged(layout_.manifest(),
                      "the counts of " + manifest_.inputs[i].name + " don't add up");
      }
      add_counts(counts, sum);
    }
    if (sum != manifest_.counts) throw damaged(layout_.manifest(), "its totals don't add up");
  }

  void check_rejects() const {
    std::uint64_t lines = 0;
    for_chunks(layout_.rejects(),
               [&](std::string_view chunk) { lines += std::ranges::count(chunk, '\n'); });
    if (lines == manifest_.counts.rejected) return;
    throw damaged(layout_.rejects(), "it has " + std::to_string(lines) +
                                         " lines, but the manifest says " +
                                         std::to_string(manifest_.counts.rejected));
  }

  void check_tokenizer() const {
    if (manifest_.token_bytes != 0) check_file(layout_.tokenizer(), manifest_.tokenizer.checksum);
  }

  void check_file(const fs::path& path, const std::string& expected) const {
    Checksum checksum;
    for_chunks(path, [&](std::string_view chunk) { checksum.add(chunk); });
    if (checksum.hex() != expected) throw wrong_checksum(path);
  }

  [[nodiscard]] std::set<fs::path> strays() const {
    const std::vector<fs::path> found = shard_files(layout_);
    std::set<fs::path> strays(found.begin(), found.end());
    for (const ManifestShard& shard : manifest_.shards) {
      for (const FileSummary& file : shard.files) {
        strays.erase((layout_.root / shard.name).parent_path() / file.name);
      }
    }
    return strays;
  }

  // Reads, since in a mapped file a bad sector would be a crash.
  template <typename Visit>
  void for_chunks(const fs::path& path, const Visit& visit) const {
    constexpr std::uint64_t kChunk = std::uint64_t{256} << 10;
    if (!fs::is_regular_file(path)) throw damaged(path, "it is missing");
    const File file(path);
    const std::uint64_t size = file.size();
    Buffer<char> chunk;
    for (std::uint64_t at = 0; at < size; at += kChunk) {
      workers_.stop_if_asked();
      chunk.resize(std::min(kChunk, size - at));
      file.read_at(at, chunk);
      visit(as_text(chunk));
    }
  }

  static Error wrong_checksum(const fs::path& path) {
    return damaged(path, "its checksum is not the one in the manifest");
  }

  bool whole_;  // Or else as verify_before_reading() says.
  Layout layout_;
  Manifest manifest_;
  std::vector<Finding> findings_;  // For each shard.
  std::atomic<std::uint64_t> bytes_ = 0;
  std::atomic<std::uint64_t> tokens_ = 0;
  SideBySide workers_;
};

VerifyReport run_verifier(const fs::path& folder, bool whole,
                          const std::function<void(const Progress&)>& on_progress) {
  try {
    return Verifier(folder, whole).run(on_progress);
  } catch (const fs::filesystem_error& error) {
    throw system_failure(error.path1(), "read it", error.code().value());
  }
}

}  // namespace

VerifyReport verify(const fs::path& folder,
                    const std::function<void(const Progress&)>& on_progress) {
  return run_verifier(folder, true, on_progress);
}

VerifyReport verify_before_reading(const fs::path& folder,
                                   const std::function<void(const Progress&)>& on_progress) {
  return run_verifier(folder, false, on_progress);
}

}  // namespace tokenmill
