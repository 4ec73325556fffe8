#include "stream/accounts.h"

#include <algorithm>

#include "engine/bad_files.h"
#include "engine/counting.h"

namespace tokenmill::stream {
namespace {

// Lines count from the start of a shard, so that is part of its name.
std::string name_of(const Course& course, const ShareReader& reader) {
  const Range& range = reader.share().shard.range;
  const std::string name = course.job->plan.inputs[range.input].path;
  return range.begin == 0 ? name : name + ", from byte " + std::to_string(range.begin) + " on";
}

// Once for each file.
void warn_of_file(const char* subject, const ShareReader& reader, const std::string& text,
                  Chunk& chunk) {
  const std::string input = std::to_string(reader.share().shard.range.input);
  chunk.warnings.push_back({subject + input, printable(text)});
}

// Returns whether the shard will do.
bool judge(const Course& course, const ShareReader& reader, Tally tally, Chunk& chunk) {
  const Job& job = *course.job;
  const Range& range = reader.share().shard.range;
  tally.cut =
      !reader.share().is_whole() || range.end - range.begin != job.plan.inputs[range.input].bytes;
  const std::string why = why_bad(tally, job.options);
  if (why.empty()) return true;
  if (job.options.on_bad_file == OnBadFile::kFail) {
    throw bad_file_error(name_of(course, reader), why);
  }
  ++chunk.next.bad_shards;
  warn_of_file("bad file ", reader,
               name_of(course, reader) + ": any more of this shard is left out: " + why, chunk);
  return false;
}

// Every rank that shares a shard parses all of it, and so comes to the same verdict on this.
Tally tally_of_parsing(const ShareReader& reader) {
  const Unparsed& unparsed = reader.unparsed();
  Tally tally;
  if (unparsed.first) count_reject(*unparsed.first, unparsed.first->line + 1, tally);
  tally.counts.records_read = reader.records_parsed();
  tally.counts.rejected = unparsed.all;
  return tally;
}

std::string fix_for_idle_rank(const Course& course, const Counts& counts) {
  const Job& job = *course.job;
  const bool has_text = std::ranges::any_of(course.shares, [&job](const Share& share) {
    return job.plan.inputs[share.shard.range.input].format == "text";
  });
  const bool is_unsplit = job.options.text_split.empty() || job.options.text_split == "file";
  if (counts.records_read == 0 && has_text && is_unsplit) {
    return R"(a text file is one document, so pass text_split="line", or use fewer ranks)";
  }
  std::string fix = "use more data, or fewer ranks";
  if (counts.dropped.empty()) return fix;
  return "the files may be sorted by what is filtered, so leave out those that give nothing, or "
         "raise window; otherwise " +
         fix;
}

}  // namespace

void account_for(const Course& course, const ShareReader& reader, const Record& record, Lane& lane,
                 Chunk& chunk) {
  Counts& counts = chunk.next.counts;
  Tally& tally = lane.tally;
  lane.records = reader.position();
  if (!record.row.rejected) {
    count_row(record.row, counts);
    if (record.row.dropped == nullptr) counts.tokens += record.tokens.length;
    lane.text_bytes += record.text_bytes;
    ++tally.counts.records_read;
    if (record.row.repaired && counts.repaired == 1) {
      chunk.warnings.push_back(
          {"repaired", printable("invalid UTF-8 and lone surrogates are repaired with U+FFFD, and "
                                 "counted in stats() (first in " +
                                 name_of(course, reader) + ')')});
    }
    return;
  }
  const Reject& reject = reader.portion().rejects[record.reject];
  const std::uint64_t line = reader.lines_before() + reject.line + 1;
  ++counts.records_read;
  ++counts.rejected;
  count_reject(reject, line, tally);
  if (course.job->options.strict || is_hopeless(tally, course.job->options)) {
    judge(course, reader, tally, chunk);
    lane.ended = true;
  } else if (tally.counts.rejected == 1) {
    warn_of_file("rejected ", reader,
                 name_of(course, reader) + ": line " + std::to_string(line) + ": " + reject.reason +
                     "; bad records are left out, and counted in stats()",
                 chunk);
  }
}

void end_lane(const Course& course, const ShareReader& reader, Lane& lane, Chunk& chunk) {
  const bool is_shared = !reader.share().is_whole();
  Tally tally = is_shared ? tally_of_parsing(reader) : lane.tally;
  tally.fault = reader.portion().fault;
  if (tally.fault.empty() && reader.fell_short()) {
    throw file_error(
        name_of(course, reader),
        "it has fewer records than were read from it before; restore it, or start over");
  }
  // What a stage rejects is known only for this rank's records.
  const bool stages_rejected = is_shared && lane.tally.counts.rejected > reader.unparsed().own;
  if (judge(course, reader, tally, chunk) && stages_rejected)
    judge(course, reader, lane.tally, chunk);
  lane.ended = true;
}

void check_epoch(const Course& course, const Cursor& at_end) {
  const Counts& counts = at_end.counts;
  if (counts.documents > at_end.documents_before_epoch) return;
  const LoaderOptions& options = course.options.batches;
  const auto& path = course.job->plan.inputs[course.shares.front().shard.range.input].path;
  std::string cause =
      counts.records_read == 0 ? "there are no records" : fates(*course.job, counts);
  if (counts.dropped.contains(kLongerThanRow)) cause += "; raise seq_len";
  if (at_end.bad_shards > 0) cause += "; leave out on_bad_file to see what is wrong with them";
  if (options.world_size == 1) throw file_error(path, "no document came of the inputs: " + cause);
  throw file_error(path, "no document came of the inputs' share of rank " +
                             std::to_string(options.rank) + ": " + cause + "; " +
                             fix_for_idle_rank(course, counts));
}

void add_findings(const Course& course, Chunk& chunk) {
  const Counts& counts = chunk.next.counts;
  for (Finding& finding : findings_in(*course.job, counts)) {
    chunk.warnings.push_back({finding.subject, "so far, " + finding.text});
  }
  if (counts.dropped.contains(kLongerThanRow)) {
    chunk.warnings.push_back(
        {kLongerThanRow,
         "conversations or pairs that don't fit a row are left out, and counted in stats(); raise "
         "seq_len, or pass max_length and overlong=\"truncate\""});
  }
  if (!course.job->chats && counts.shortened.contains("truncated")) {
    chunk.warnings.push_back({"truncated", loader::kPadTruncates});
  }
}

}  // namespace tokenmill::stream
