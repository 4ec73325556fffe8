#include "engine/crew/messages.h"

#include <set>
#include <utility>

#include "engine/crew/wire.h"

namespace tokenmill {

// Static, since Wire would not find them in an unnamed namespace.
// NOLINTBEGIN(misc-use-anonymous-namespace)

static void members(Wire& wire, ArrowType& type) {
  wire(type.format, type.name, type.metadata, type.flags, type.children, type.categories, type.kind,
       type.width, type.scale, type.is_view);
}

static void members(Wire& wire, FileSummary& file) { wire(file.name, file.bytes, file.checksum); }

static void members(Wire& wire, Briefing::Input& input) {
  wire(input.path, input.found_by, input.name, input.stamp.bytes, input.stamp.modified_ns,
       input.stamp.sample, input.codec, input.divisible);
}

static void members(Wire& wire, Briefing& briefing) {
  wire(briefing.out, briefing.identity, briefing.libraries, briefing.inputs, briefing.probes,
       briefing.columns, briefing.schemas);
}

static void members(Wire& wire, Order& order) {
  wire(order.kind, order.first, order.count, order.budget.records, order.budget.tokens, order.step,
       order.signed_basis, order.skipped, order.permit);
}

static void members(Wire& wire, Account& account) {
  wire(account.kept, account.counters, account.peak_memory, account.bad_range, account.logs);
}

// NOLINTEND(misc-use-anonymous-namespace)

Briefing Briefing::of(const Job& job) {
  constexpr std::size_t kMostProbes = 32;
  Briefing briefing;
  briefing.out = job.layout.root;
  briefing.identity = Checksum::of(job.storage().read_all(job.layout.identity()));
  briefing.libraries = job.libraries;
  briefing.schemas = job.schemas;
  briefing.columns = job.format.sampled_columns;
  // Another folder may be on another disk, and another format may need another library.
  std::set<std::pair<std::filesystem::path, std::string_view>> probed;
  for (std::uint64_t i = 0; i < job.plan.inputs.size(); ++i) {
    const InputFile& input = job.plan.inputs[i];
    briefing.inputs.push_back({input.path, input.location->found_by, job.names[i], job.stamps[i],
                               input.codec, input.divisible});
    if (probed.size() < kMostProbes && !job.skipped.contains(i) &&
        probed.emplace(input.path.parent_path(), input.format).second) {
      briefing.probes.push_back(i);
    }
  }
  return briefing;
}

template <typename Message>
std::string packed(const Message& message) {
  return Wire::pack(message);
}

template <typename Message>
Message unpacked(std::string_view bytes) {
  return Wire::unpack<Message>(bytes);
}

template std::string packed(const Briefing&);
template std::string packed(const Order&);
template std::string packed(const Account&);
template Briefing unpacked(std::string_view);
template Order unpacked(std::string_view);
template Account unpacked(std::string_view);

}  // namespace tokenmill
