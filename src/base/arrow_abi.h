#pragma once

#include <cstdint>
#include <memory>

// Arrow's C data and stream interfaces: a stable ABI that each user declares for itself, so that
// none has to link libarrow. The specification fixes the names, the members' order and the guards.

extern "C" {

#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

struct ArrowSchema {
  const char* format;
  const char* name;
  const char* metadata;
  std::int64_t flags;
  std::int64_t n_children;
  ArrowSchema** children;
  ArrowSchema* dictionary;
  void (*release)(ArrowSchema*);
  void* private_data;
};

struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};

#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
  int (*get_schema)(ArrowArrayStream*, ArrowSchema* out);
  int (*get_next)(ArrowArrayStream*, ArrowArray* out);
  const char* (*get_last_error)(ArrowArrayStream*);
  void (*release)(ArrowArrayStream*);
  void* private_data;
};

#endif
}

namespace tokenmill {

// One of the three, released with its owner. Give raw() to whoever fills it or takes it over.
template <typename T>
class ArrowOwner {
 public:
  ArrowOwner() = default;
  ArrowOwner(const ArrowOwner&) = delete;
  ArrowOwner& operator=(const ArrowOwner&) = delete;
  ~ArrowOwner() {
    if (value_.release != nullptr) value_.release(&value_);
  }

  T* raw() { return &value_; }
  const T& operator*() const { return value_; }
  const T* operator->() const { return &value_; }

 private:
  T value_{};
};

// Some rows of a record batch: a struct array, with a child for each column.
struct ArrowRows {
  std::shared_ptr<const ArrowOwner<ArrowSchema>> schema;  // The same for all of one Source.
  std::shared_ptr<const ArrowOwner<ArrowArray>> array;
  std::int64_t first = 0;  // The array's row for the batch's line 0.
  std::int64_t count = 0;
};

}  // namespace tokenmill
