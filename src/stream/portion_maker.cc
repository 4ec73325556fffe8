#include "stream/portion_maker.h"

#include <utility>

#include "engine/bad_files.h"
#include "engine/planning.h"
#include "engine/task_run.h"

namespace tokenmill::stream {

template <typename Step>
void PortionMaker::noting_failure(const Share& share, Portion& portion, const Step& step) {
  const std::uint64_t input = share.shard.range.input;
  try {
    portion.fault = fault_of(course_->job->plan.inputs[input].path, step);
    if (!portion.fault.empty()) check_unchanged(*course_->job, input);
  } catch (...) {
    portion.error = std::current_exception();
  }
  portion.is_last |= portion.error || !portion.fault.empty();
}

void PortionMaker::read(OpenShare& open, const std::optional<Choice>& choice, Portion& portion) {
  const Share& share = *open.share;
  kept_.reset();
  noting_failure(share, portion, [&] {
    if (!open.source) open.source = open_records(*course_->job, share.shard.range, *table_bytes_);
    parser_ = open.source->parser();
    portion.is_last = !open.source->read(batch_);
    if (portion.is_last) check_unchanged(*course_->job, share.shard.range.input);
    if (!choice) return;
    std::exchange(parser_, nullptr)->parse(batch_);
    portion.all_records = records_in(batch_);
    if (!share.is_whole()) portion.unparsed = unparsed_in(share, choice->first, batch_);
    kept_ = pass_over(share, choice->first, choice->wanted_from, batch_);
  });
  if (portion.is_last) open.source.reset();
}

void PortionMaker::process(const Share& share, Portion& portion) {
  const auto is_sound = [&portion] { return !portion.error && portion.fault.empty(); };
  if (is_sound() && parser_) noting_failure(share, portion, [&] { parser_->parse(batch_); });
  try {
    if (is_sound()) {
      const std::vector<StageSpec>& specs = course_->job->stages;
      while (stages_.size() < specs.size()) stages_.push_back(specs[stages_.size()].make());
      const std::vector<std::uint64_t> offsets = batch_.text.offsets;
      for (std::size_t i = 0; i < specs.size(); ++i) {
        stages_[i]->run(batch_);
        if (specs[i].name == "hold_out") drop_other_split(*course_, batch_);
      }
      fill_portion(*course_, batch_, offsets, kept_ ? &*kept_ : nullptr, portion);
    }
  } catch (...) {
    portion.error = std::current_exception();
    portion.is_last = true;
    stages_.clear();
  }
  batch_.clear();
}

}  // namespace tokenmill::stream
