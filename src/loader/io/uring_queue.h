#pragma once

#include "loader/io/read_queue.h"

namespace tokenmill::loader {

// Throws std::system_error if the system refuses io_uring. `warnings` must outlive the queue.
std::unique_ptr<ReadQueue> new_uring_queue(std::size_t depth, Warnings& warnings);

}  // namespace tokenmill::loader
