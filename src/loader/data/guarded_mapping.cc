#include "loader/data/guarded_mapping.h"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <optional>

namespace tokenmill::loader {
namespace {

// Mapped pages count as the process's memory, and more would hardly stay in the page cache.
constexpr std::uint64_t kMostMappedBytes = std::uint64_t{4} << 30;

struct Copy {
  const char* begin;
  const char* end;
  sigjmp_buf escape;
};

std::atomic<std::uint64_t> mapped_bytes = 0;
pthread_once_t handler_installed = PTHREAD_ONCE_INIT;
struct sigaction earlier_action;
thread_local bool wanted = false;
thread_local std::optional<bool> may_copy = false;  // Empty until it matters.
thread_local std::atomic<Copy*> running_copy = nullptr;

void on_bus_error(int signal, siginfo_t* info, void* context) {
  const bool is_fault = info->si_code > 0;
  const auto* const at = static_cast<const char*>(info->si_addr);
  Copy* const copy = running_copy.load(std::memory_order_relaxed);
  if (is_fault && copy != nullptr && at >= copy->begin && at < copy->end) {
    siglongjmp(copy->escape, 1);
  }
  if (earlier_action.sa_handler == SIG_IGN && !is_fault) return;
  if (earlier_action.sa_handler == SIG_DFL || earlier_action.sa_handler == SIG_IGN) {
    std::signal(signal, SIG_DFL);
    std::raise(signal);
  } else if ((earlier_action.sa_flags & SA_SIGINFO) != 0) {
    earlier_action.sa_sigaction(signal, info, context);
  } else {
    earlier_action.sa_handler(signal);
  }
}

void install_handler() {
  struct sigaction action{};
  action.sa_sigaction = on_bus_error;
  // With SA_NODEFER, the jump out of the handler has no signal mask to restore.
  action.sa_flags = SA_SIGINFO | SA_NODEFER | SA_ONSTACK;
  ::sigaction(SIGBUS, &action, &earlier_action);
}

bool faults_reach_handler() {
  struct sigaction action{};
  sigset_t blocked;
  return ::sigaction(SIGBUS, nullptr, &action) == 0 && action.sa_sigaction == on_bus_error &&
         ::pthread_sigmask(SIG_BLOCK, nullptr, &blocked) == 0 && sigismember(&blocked, SIGBUS) == 0;
}

}  // namespace

MappedReads::MappedReads() {
  wanted = true;
  may_copy.reset();
}

MappedReads::~MappedReads() { may_copy = wanted = false; }

bool MappedReads::are_wanted() { return wanted; }

bool MappedReads::are_safe() {
  if (!may_copy.has_value()) may_copy = faults_reach_handler();
  return *may_copy;
}

std::unique_ptr<GuardedMapping> GuardedMapping::of(int descriptor, std::uint64_t size) {
  auto mapping = (mapped_bytes += size) > kMostMappedBytes ? nullptr : map(descriptor, size);
  if (mapping) {
    mapping->counted_bytes_ = size;
  } else {
    mapped_bytes -= size;
  }
  return mapping;
}

std::unique_ptr<GuardedMapping> GuardedMapping::for_random_reads(int descriptor,
                                                                 std::uint64_t size) {
  auto mapping = map(descriptor, size);
  if (mapping) ::madvise(mapping->bytes_.data(), size, MADV_RANDOM);
  return mapping;
}

std::unique_ptr<GuardedMapping> GuardedMapping::map(int descriptor, std::uint64_t size) {
  void* const start = ::mmap(nullptr, size, PROT_READ, MAP_SHARED, descriptor, 0);
  if (start == MAP_FAILED) return nullptr;
  ::pthread_once(&handler_installed, install_handler);
  return std::unique_ptr<GuardedMapping>(new GuardedMapping({static_cast<char*>(start), size}));
}

GuardedMapping::~GuardedMapping() {
  ::munmap(bytes_.data(), bytes_.size());
  mapped_bytes -= counted_bytes_;
}

bool GuardedMapping::copy(std::uint64_t offset, std::span<char> out) const {
  if (!MappedReads::are_safe() || offset > bytes_.size() || out.size() > bytes_.size() - offset)
    return false;
  Copy copy;
  copy.begin = bytes_.data();
  copy.end = bytes_.data() + bytes_.size();
  if (sigsetjmp(copy.escape, 0) != 0) {
    running_copy.store(nullptr, std::memory_order_relaxed);
    return false;
  }
  running_copy.store(&copy, std::memory_order_relaxed);
  std::atomic_signal_fence(std::memory_order_seq_cst);
  std::memcpy(out.data(), copy.begin + offset, out.size());
  std::atomic_signal_fence(std::memory_order_seq_cst);
  running_copy.store(nullptr, std::memory_order_relaxed);
  return true;
}

void GuardedMapping::prefetch(std::uint64_t offset, std::uint64_t size) const {
  // The processor follows a longer read by itself.
  constexpr std::uint64_t kMostBytes = 4096;
  const std::uint64_t end = std::min(offset + std::min(size, kMostBytes), bytes_.size());
  // Into the second-level cache: the row being written would push them out of the first.
  for (; offset < end; offset += 64) __builtin_prefetch(bytes_.data() + offset, 0, 2);
}

}  // namespace tokenmill::loader
