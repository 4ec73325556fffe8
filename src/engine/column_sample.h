#pragma once

#include <string>
#include <vector>

#include "formats/shards/columns.h"
#include "formats/source.h"

namespace tokenmill {

// Shows `columns` the schema of every table among the inputs, and the first records of the others;
// unless `for_types`, only until it has seen each kept field. What it is shown depends on the
// inputs alone. Throws Error if that leaves no doubt that no input has some kept field.
// Otherwise returns those that the records it read lack.
std::vector<std::string> sample_inputs(const std::vector<InputFile>& inputs,
                                       const ReadOptions& reading, bool for_types,
                                       Columns& columns);

}  // namespace tokenmill
