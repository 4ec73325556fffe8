#pragma once

#include <cstdint>
#include <exception>
#include <optional>
#include <string>
#include <vector>

#include "base/batch.h"
#include "stream/course.h"
#include "stream/tokens.h"

namespace tokenmill::stream {

// The reason to drop a conversation that no row can hold.
inline constexpr const char* kLongerThanRow = "longer_than_row";

// One of this rank's records, and what became of it.
struct Record {
  std::uint64_t number = 0;  // In its portion, among all ranks' records.
  Row row{};                 // If that says `rejected`, the portion has a Reject for it.
  std::size_t reject = 0;
  std::uint64_t text_bytes = 0;  // Before the stages.
  Extent tokens{};
  std::uint64_t first_side = 0;  // As in ShuffleBuffer::add().
};

// What parsing rejected among all ranks' records.
struct Unparsed {
  std::uint64_t all = 0;
  std::uint64_t own = 0;
  std::optional<Reject> first;  // Without its `record`.
};

// What is kept of a batch while it waits for its turn.
struct Portion {
  std::uint64_t all_records = 0;
  std::uint64_t lines = 0;
  std::vector<Record> records;
  std::vector<Reject> rejects;  // Without their `record`.
  Tokens tokens;
  Unparsed unparsed;  // Only of a shard that is shared.

  bool is_last = false;
  std::string fault;         // What is wrong with the input from here on.
  std::exception_ptr error;  // Any other failure.
};

// Of a batch that has been parsed. Stages don't change the number.
std::uint64_t records_in(const Batch& batch);

// Drops a parsed batch's rows that are other ranks', or come before record `wanted_from`, so that
// no stage spends time on them. The batch starts with record `first` of its shard. Returns the
// numbers in the batch of those that stay.
std::vector<std::uint64_t> pass_over(const Share& share, std::uint64_t first,
                                     std::uint64_t wanted_from, Batch& batch);

// Of a batch that has just been parsed, and starts with record `first` of its shard.
Unparsed unparsed_in(const Share& share, std::uint64_t first, const Batch& batch);

// Once the documents have been held out or not, so that those of the other split aren't tokenized.
void drop_other_split(const Course& course, Batch& batch);

// Takes the records `kept`, or all if that is null, from a batch that has been through the stages.
// `offsets` are those that its text had before them.
void fill_portion(const Course& course, const Batch& batch,
                  const std::vector<std::uint64_t>& offsets, const std::vector<std::uint64_t>* kept,
                  Portion& portion);

}  // namespace tokenmill::stream
