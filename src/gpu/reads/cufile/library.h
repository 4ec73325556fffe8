#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

#include "gpu/device/device.h"
#include "gpu/reads/cufile/api.h"

namespace tokenmill::gpu {

// Where Python's packages are, since PyPI has cuFile. Call it before any other thread reads.
void set_package_folders(std::vector<std::filesystem::path> folders);

// The library that TOKENMILL_CUFILE names; or else the first of one that is loaded already, the
// system's, and PyPI's. It stays loaded, and isn't started. Throws Error.
CuFileApi load_cufile();

// The same, for reading into that device.
CuFileApi load_cufile_for(const Device& device);

// It is never closed, since PyTorch or KvikIO may share it. Throws Refusal if it fails, or is still
// starting after `patience`; a thread is then left behind.
void start_cufile(const CuFileApi& api, Device& device, std::chrono::milliseconds patience);

// One of its error codes, in words.
std::string cufile_problem(int code);

}  // namespace tokenmill::gpu
