# Every target first installs what it needs and is missing. docs/building.md describes them.

PYTHON ?= python3
VENV := .venv
BIN := $(VENV)/bin
PIP_INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python

# With relative paths in its keys, ccache shares objects between build trees and between clones.
export CXX
export CMAKE_CXX_COMPILER_LAUNCHER ?= ccache
export CCACHE_BASEDIR ?= $(CURDIR)
export CCACHE_NOHASHDIR := 1
export CMAKE_BUILD_PARALLEL_LEVEL ?= $(shell nproc)
export CTEST_PARALLEL_LEVEL ?= $(shell nproc)
# Otherwise each process of the tests compiles torch and transformers anew.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: build packages demo test test-cpp test-python test-offline test-asan test-tsan test-arm fuzz \
        lint format wheel check-wheel check-pip check-cpp gpu-check check-gpu-pack \
        bench bench-curation \
        bench-finetune bench-grid bench-io bench-loader bench-pipeline bench-share bench-stream \
        bench-train chart clean
.NOTPARALLEL:

build: build/release/build.ninja
	@cmake --build build/release

# It leaves the C++ tests unbuilt.
demo: build/release/build.ninja
	@cmake --build build/release --target _native
	@tools/demo.sh $(BIN)

clean:
	rm -rf build dist python/tokenmill/*.so

# Set-up

packages:
	@tools/install_packages.sh

$(BIN)/uv: | packages
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check uv

# The package is linked to python/, where build/release puts the native module.
$(VENV)/installed: pyproject.toml | $(BIN)/uv
	$(PIP_INSTALL) --group build
	$(PIP_INSTALL) --no-build-isolation -C wheel.cmake=false -C editable.mode=inplace --editable . \
	  --compile-bytecode
	@touch $@

$(VENV)/installed-%: $(VENV)/installed
	$(PIP_INSTALL) --group $*
	@touch $@

build/release/build.ninja: | $(VENV)/installed
	cmake -S . -B $(@D) -G Ninja -DTOKENMILL_TESTS=ON -DTOKENMILL_EXAMPLES=ON -DTOKENMILL_PYTHON=ON \
	  -DPython_EXECUTABLE=$(CURDIR)/$(BIN)/python

# Tests

define run_ctest
ctest --test-dir $(1) --output-on-failure --no-tests=error --output-junit results.xml
@$(PYTHON) tools/check_skips.py $(1)/results.xml
endef

test: test-cpp test-python test-offline

test-cpp: build
	$(call run_ctest,build/release)

# One process more than CPUs, since many tests wait for the disk or for other processes.
test-python: build $(VENV)/installed-test
	$(BIN)/pytest --numprocesses $$(($$(nproc) + 1)) --dist worksteal --ignore tests/offline $(ARGS)

# With loopback as the only network, since the AWS clients call outside addresses by default.
test-offline: build $(VENV)/installed-test
	@if [ -n "$$CI" ] || tools/offline true; then \
	  tools/offline $(BIN)/pytest $(or $(ARGS),tests/offline); \
	else echo "Skipping tests/offline: this system doesn't allow a network namespace."; fi

test-asan: SANITIZE := address,undefined
test-tsan: SANITIZE := thread
test-asan test-tsan: test-%: | packages
	cmake -S . -B build/$* -G Ninja -DTOKENMILL_TESTS=ON -DTOKENMILL_SANITIZE=$(SANITIZE) \
	  -DCMAKE_BUILD_TYPE=Debug
	cmake --build build/$* --target tokenmill_tests
	$(call run_ctest,build/$*)

test-arm:
	@tools/install_packages.sh g++-aarch64-linux-gnu qemu-user googletest
	cmake -S tests/arm -B build/arm -G Ninja
	cmake --build build/arm
	$(call run_ctest,build/arm)

fuzz:
	@tools/install_packages.sh clang libclang-rt-dev
	CXX=clang++ cmake -S . -B build/fuzz -G Ninja -DTOKENMILL_FUZZ=ON -DCMAKE_BUILD_TYPE=Debug \
	  -DTOKENMILL_SANITIZE=address,undefined
	cmake --build build/fuzz
	fuzz/run.sh build/fuzz $(ARGS)

# Style

CPP_FILES = $(wildcard $(shell git ls-files --cached --others --exclude-standard '*.cc' '*.cu' '*.h'))

lint: build $(VENV)/installed-lint
	@$(BIN)/clang-format --dry-run --Werror $(CPP_FILES)
	$(BIN)/ruff format --check --quiet
	$(BIN)/ruff check
	$(BIN)/mypy
	$(BIN)/python tools/clang_tidy.py build/release

format: $(VENV)/installed-lint
	@$(BIN)/clang-format -i $(CPP_FILES)
	$(BIN)/ruff check --select I --fix --quiet
	$(BIN)/ruff format

# Packaging

wheel: $(VENV)/installed-wheel
	$(BIN)/python tools/build_wheel.py dist

check-wheel: wheel
	.ci/check_python_install.sh $(PYTHON) dist/*.whl --bundled

# Without CUDA, as on a machine that has no nvcc.
check-pip: | packages
	SKBUILD_CMAKE_DEFINE=TOKENMILL_CUDA=OFF \
	  .ci/check_python_install.sh $(PYTHON) git+file://$(CURDIR)

check-cpp: build
	.ci/check_cpp_install.sh build/release

GPU_VENV := build/gpu-check-venv
GPU_CHECK := dist/tokenmill-gpu-check.tar.xz

# Where there is no Python 3.12, micromamba or else uv downloads one.
$(GPU_VENV)/installed: pyproject.toml | $(BIN)/uv
	$(BIN)/uv venv --quiet --clear --no-python-downloads --python 3.12 $(@D) 2>/dev/null || \
	if command -v micromamba >/dev/null; then \
	  micromamba create --quiet --yes --prefix $(CURDIR)/build/python3.12 -c conda-forge python=3.12 && \
	  $(BIN)/uv venv --quiet --clear --python build/python3.12/bin/python $(@D); \
	else $(BIN)/uv venv --quiet --clear --managed-python --python 3.12 $(@D); fi
	$(BIN)/uv pip install --quiet --python $(@D)/bin/python --group gpu-check
	@touch $@

gpu-check: $(GPU_VENV)/installed
	@tools/install_packages.sh xz-utils
	$(GPU_VENV)/bin/python tools/pack_gpu_check.py $(GPU_CHECK)

check-gpu-pack: gpu-check
	.ci/check_gpu_pack.sh $(GPU_VENV)/bin/python $(GPU_CHECK)

# Benchmark

# ARGS are for the first part; given any, the others are left out.
bench: build
	$(BIN)/python -m benchmarks $(ARGS)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.curation)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.loader)
	$(if $(ARGS),,$(MAKE) bench-io)
	$(if $(ARGS),,$(MAKE) bench-pipeline bench-finetune)
	$(if $(ARGS),,$(BIN)/python -m benchmarks.stream)
	$(if $(ARGS),,$(MAKE) bench-share)

bench-curation: build
	$(BIN)/python -m benchmarks.curation $(ARGS)

# TRL comes with the tests' packages.
bench-finetune: build $(VENV)/installed-test
	$(BIN)/python -m benchmarks.finetune $(ARGS)

bench-grid: build
	$(BIN)/python -m benchmarks grid zstd families loading batch stages $(ARGS)

bench-io: build
	@tools/install_packages.sh fio
	$(BIN)/python -m benchmarks.io $(ARGS)

bench-loader: build
	$(BIN)/python -m benchmarks.loader $(ARGS)

bench-pipeline: build $(VENV)/installed-bench
	$(BIN)/python -m benchmarks.pipeline $(ARGS)

bench-share: build $(VENV)/installed-share-peers
	$(BIN)/python -m benchmarks.share $(ARGS)

bench-stream: build
	$(BIN)/python -m benchmarks.stream $(ARGS)

# Not part of `bench`: it trains for half an hour.
bench-train: build $(VENV)/installed-test
	$(BIN)/python -m benchmarks.train $(ARGS)

# From the tables of docs/performance.md.
chart: $(VENV)/installed-bench
	$(BIN)/python -m benchmarks.chart
