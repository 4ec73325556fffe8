#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "engine/dedup/workspace.h"

namespace tokenmill {

// A document, an earlier one that it is linked to, and the line of that one.
using Link = Record<3>;
using TakeLink = std::function<void(const Link&)>;

// Finds the connected components of the links that `give_links` gives, in any order. Calls `take`,
// in document order, with a link from each document to the earliest in its cluster.
//
// It is union-find while the documents fit in `memory`. Beyond that, it solves half of the links,
// shrinks each of those clusters to a point in the other half, and solves that (Abello, Buchsbaum
// and Westbrook). So the time doesn't depend on the clusters' shape.
void find_clusters(Workspace& workspace, std::uint64_t memory,
                   const std::function<void(const TakeLink&)>& give_links, const TakeLink& take);

}  // namespace tokenmill
