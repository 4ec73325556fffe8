#pragma once

#include <nanobind/nanobind.h>

namespace tokenmill {

void bind_tokenizer(nanobind::module_& module);
void bind_engine(nanobind::module_& module);
void bind_filters(nanobind::module_& module);
void bind_folders(nanobind::module_& module);
void bind_gpu(nanobind::module_& module);
void bind_gpu_prepare(nanobind::module_& module);
void bind_gpu_reads(nanobind::module_& module);
void bind_loader(nanobind::module_& module);
void bind_minhash(nanobind::module_& module);
void bind_share(nanobind::module_& module);
void bind_stream(nanobind::module_& module);
void bind_remote_storage();
void bind_train(nanobind::module_& module);

// bind_loader() calls these.
void bind_loader_options(nanobind::module_& module);
void bind_random_reads(nanobind::module_& module);

}  // namespace tokenmill
