#pragma once

#include "stream/chunk.h"
#include "stream/share_reader.h"

// Counts what becomes of a stream's records, and says when that is worth a warning or an error. The
// counts and the lanes are those of `chunk.next`.

namespace tokenmill::stream {

// For the record that `reader` has just given. Ends the lane if its shard is given up on.
void account_for(const Course& course, const ShareReader& reader, const Record& record, Lane& lane,
                 Chunk& chunk);

// Once `reader` has no more.
void end_lane(const Course& course, const ShareReader& reader, Lane& lane, Chunk& chunk);

// Throws if the epoch gave no document, since the next would give none either.
void check_epoch(const Course& course, const Cursor& at_end);

// Adds the warnings that follow from the counts.
void add_findings(const Course& course, Chunk& chunk);

}  // namespace tokenmill::stream
