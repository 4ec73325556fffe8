#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "stages/dedup_plan.h"
#include "stages/stage.h"

// What --device can take over. src/gpu implements it. The results are the CPU's, and every Error
// is the device's failure, after which the object is of no more use.

namespace tokenmill {

// A device's result is not the CPU's, or can't be.
struct WrongResult : Error {
  using Error::Error;
};

// One worker's.
class DeviceEncoder {
 public:
  virtual ~DeviceEncoder() = default;
  // As Encoder::encode.
  virtual void encode(std::span<const std::string_view> texts, const EncodeOptions& options,
                      std::optional<TokenId> eos, Buffer<TokenId>& ids,
                      std::vector<std::uint64_t>& offsets) = 0;
};

// One worker's.
class DeviceMinHasher {
 public:
  virtual ~DeviceMinHasher() = default;
  // Gives `keys` a row for each text: what MinHasher fills, or nothing if the text is too short.
  virtual void band_keys(std::span<const std::string_view> texts, Column<std::uint64_t>& keys) = 0;
};

struct DeviceWork {
  std::uint64_t tokenized_bytes = 0;
  std::uint64_t bytes_left_to_cpu = 0;
  std::uint64_t signed_documents = 0;
};

// One run's. It must outlive what it makes.
class Accelerator {
 public:
  virtual ~Accelerator() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  [[nodiscard]] virtual DeviceWork work() const = 0;

  // Once, before new_encoder(). The model must outlive this. Throws UnsupportedTokenizer, with a
  // message such as "is not byte-level BPE", for one that can't run there.
  virtual void load(const TokenizerModel& model) = 0;

  // Any thread may call these.
  virtual std::unique_ptr<DeviceEncoder> new_encoder() = 0;
  virtual std::unique_ptr<DeviceMinHasher> new_min_hasher(const DedupPlan& plan) = 0;
};

// As tokenize_stage, but it rejects no text: a failure ends the run.
std::unique_ptr<Stage> device_tokenize_stage(std::unique_ptr<DeviceEncoder> encoder,
                                             const EncodeOptions& options,
                                             std::optional<TokenId> eos);

// As sign_stage, for a plan with MinHash.
std::unique_ptr<Stage> device_sign_stage(const DedupPlan& plan,
                                         std::unique_ptr<DeviceMinHasher> device);

}  // namespace tokenmill
