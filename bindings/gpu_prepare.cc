#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <atomic>
#include <chrono>
#include <future>
#include <tuple>

#include "bindings.h"
#include "gil.h"
#include "gpu/bpe/gpu_tokenizer.h"
#include "gpu/minhash/gpu_min_hasher.h"

// For tests and the GPU check only.

namespace nb = nanobind;
using nb::literals::operator""_a;

namespace tokenmill {
namespace {

using Texts = std::span<const std::string_view>;
using Ids = std::vector<std::vector<TokenId>>;

// Each text's ids, and the bytes that the device and the CPU encoded.
std::tuple<Ids, std::uint64_t, std::uint64_t> gpu_encode(const Tokenizer& tokenizer,
                                                         const std::vector<std::string_view>& texts,
                                                         const std::string& device,
                                                         bool parse_special_tokens,
                                                         std::size_t round_bytes) {
  gpu::GpuTokenizer on_device(gpu::open_device(device), tokenizer.model());
  Column<TokenId> ids;
  on_device.new_encoder(round_bytes)
      ->encode(texts, {.parse_special_tokens = parse_special_tokens}, {}, ids.values, ids.offsets);
  Ids each;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::span<const TokenId> row = ids.slice(i, i + 1);
    each.emplace_back(row.begin(), row.end());
  }
  return {each, on_device.bytes_on_device(), on_device.bytes_left_to_cpu()};
}

// A text that is too short has no keys.
std::vector<std::vector<std::uint64_t>> gpu_band_keys(const std::vector<std::string_view>& texts,
                                                      const std::string& device, std::size_t words,
                                                      std::size_t bands, std::size_t rows) {
  std::atomic<std::uint64_t> signed_texts = 0;
  Column<std::uint64_t> keys;
  gpu::new_gpu_min_hasher(gpu::open_device(device), {.words = words, .bands = bands, .rows = rows},
                          signed_texts)
      ->band_keys(texts, keys);
  std::vector<std::vector<std::uint64_t>> each;
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const std::span<const std::uint64_t> row = keys.slice(i, i + 1);
    each.emplace_back(row.begin(), row.end());
  }
  return each;
}

std::vector<Texts> batches_of(Texts texts) {
  constexpr std::size_t kBatchBytes = std::size_t{1} << 20;
  std::vector<Texts> batches;
  while (!texts.empty()) {
    std::size_t count = 0;
    for (std::size_t bytes = 0; count < texts.size() && bytes < kBatchBytes;)
      bytes += texts[count++].size();
    batches.push_back(texts.first(count));
    texts = texts.subspan(count);
  }
  return batches;
}

template <typename Make>
double time_passes(const Make& make_encoder, Texts texts, unsigned workers, std::size_t passes) {
  const std::vector<Texts> batches = batches_of(texts);
  if (batches.empty()) return 0;
  std::vector<decltype(make_encoder())> encoders(workers);
  std::vector<Column<TokenId>> outputs(workers);
  const auto encode = [&](unsigned worker, std::size_t batch) {
    Column<TokenId>& ids = outputs[worker];
    ids.clear();
    encoders[worker]->encode(batches[batch % batches.size()], {.parse_special_tokens = false}, {},
                             ids.values, ids.offsets);
  };
  const auto on_each = [workers](const auto& work) {
    std::vector<std::future<void>> running;
    running.reserve(workers);
    for (unsigned i = 0; i < workers; ++i)
      running.push_back(std::async(std::launch::async, work, i));
    for (std::future<void>& worker : running) worker.get();
  };
  on_each([&](unsigned worker) {
    encoders[worker] = make_encoder();
    encode(worker, 0);
  });
  const auto start = std::chrono::steady_clock::now();
  std::atomic<std::size_t> next = 0;
  on_each([&](unsigned worker) {
    for (std::size_t i = next++; i < passes * batches.size(); i = next++) encode(worker, i);
  });
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

// From text to ids in the host's memory, in batches as those of prepare --device. Each worker's
// set-up and first batch are not timed.
double time_encoding(const Tokenizer& tokenizer, const std::vector<std::string_view>& texts,
                     const std::string& device, unsigned workers, std::size_t passes) {
  const TokenizerModel& model = tokenizer.model();
  if (device == "cpu")
    return time_passes([&] { return model.new_encoder(); }, texts, workers, passes);
  gpu::GpuTokenizer on_device(gpu::open_device(device), model);
  return time_passes([&] { return on_device.new_encoder(); }, texts, workers, passes);
}

}  // namespace

void bind_gpu_prepare(nb::module_& module) {
  module.def("gpu_encode", gpu_encode, "tokenizer"_a, "texts"_a, "device"_a,
             "parse_special_tokens"_a = true, "round_bytes"_a = gpu::BpeRound::kUsualBytes,
             nb::call_guard<WithoutGil>(),
             "For checks: each text's ids, and the bytes that the device and the CPU encoded.");
  module.def("gpu_band_keys", gpu_band_keys, "texts"_a, "device"_a, "words"_a, "bands"_a, "rows"_a,
             nb::call_guard<WithoutGil>(),
             "For checks: each text's MinHash band keys, made on the device.");
  module.def("time_encoding", time_encoding, "tokenizer"_a, "texts"_a, "device"_a, "workers"_a,
             "passes"_a, nb::call_guard<WithoutGil>(),
             "The seconds that encoding the texts `passes` times takes, after set-up.");
}

}  // namespace tokenmill
