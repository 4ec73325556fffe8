#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "formats/host.h"

namespace tokenmill {

// One question, with its choices and answer: the strings of a record.
struct EvaluationItem {
  std::vector<std::string> strings;
  bool is_header = false;  // A CSV file's first row, which may be an item as well as not.
};

// Reads evaluation files, in any input format.
struct EvaluationReader {
  Host* host = nullptr;
  std::vector<std::string> fields;  // Dotted paths, in the order to join them. Empty for all.
  std::function<void(const std::string&)> warn;
  std::set<std::string> seen_paths{};  // Of the strings in all files so far, chosen or not.

  // Throws Error for a bad record.
  void read(const Location& file, const std::function<void(const EvaluationItem&)>& use);
};

}  // namespace tokenmill
