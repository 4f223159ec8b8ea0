# Every target sets up its own environment under $(VENVS), from requirements/<name>.txt.
# They need CPython 3.10 or later with its headers, a C compiler and git.

PYTHON ?= python3
VENVS ?= .venvs
JOBS ?= 2
PYTEST_ARGS ?=
CHECKED ?= tests/core tests/reading
BENCH_ARGS ?=
FUZZ_SECONDS ?= 20
FUZZ_SEED ?= 1
FUZZ_TARGETS ?= reader inspector index safe

# A command that keeps what it runs off the network, if there is one. The tests' own settings do too.
LOOPBACK_ONLY ?= $(wildcard ../shared/tools/loopback-only)

C_SOURCES = $(shell find src/core -name '*.c' | sort)
C_HEADERS = $(shell find src/core -name '*.h' | sort)
PYTHON_INCLUDE = $(shell $(PYTHON) -c "import sysconfig; print(sysconfig.get_path('include'))")

# $(call bin,NAME) is the program folder of an environment; $(call pip,NAME) installs into it.
bin = $(VENVS)/$(1)/bin
pip = $(call bin,$(1))/python -m pip install --quiet --disable-pip-version-check

# $(call tidy,FILES,PRIVATE_LAYOUTS)
tidy = printf '%s\n' $(1) | xargs -P $(JOBS) -I {} $(call bin,lint)/clang-tidy --quiet {} -- \
	-xc -std=c11 -DPRIVATE_LAYOUTS=$(2) -Isrc/core -isystem $(PYTHON_INCLUDE) -isystem $(PYTHON_INCLUDE)/internal

WERROR = --config-settings=setup-args=-Dwerror=true
WITH_TORCH = test libraries engines-oldest engines-between bench bench-checkpoints

.PHONY: demo check test test-huge test-sanitizers test-races fuzz test-matrix test-windows bench bench-compare bench-scaling bench-engines bench-checkpoints
.PHONY: bench-limit bench-threads bench-fingerprints bench-safety test-libraries test-reports test-older-engines test-rasa lint lint-python lint-c format clean

demo: $(VENVS)/demo/.ready
	$(call pip,demo) .
	$(call bin,demo)/python examples/demo.py

# For work on the code: compiles what has changed, with assertions, and tests both extension modules.
check: $(VENVS)/check/.ready
	JOBS='$(JOBS)' tools/build-in-place $(call bin,check) $(VENVS)/check/objects
	for public in 0 1; do \
		FARPICKLE_PUBLIC_API=$$public PYTHONPATH=$(abspath src) \
			$(call bin,check)/python -m pytest -n $(JOBS) -m 'not huge and not long' $(CHECKED) $(PYTEST_ARGS) || exit; \
	done

test: $(VENVS)/test/.ready
	$(call pip,test) $(WERROR) .
	$(call bin,test)/python -m pytest -n $(JOBS) --ignore tests/engines --ignore tests/libraries -m 'not huge' $(PYTEST_ARGS)
	FARPICKLE_PUBLIC_API=1 $(call bin,test)/python -m pytest -n $(JOBS) -m 'not long' \
		tests/core/test_torch.py tests/recipes/test_files.py tests/recipes/test_sqlite.py tests/stored $(PYTEST_ARGS)
	$(LOOPBACK_ONLY) $(call bin,test)/python -m pytest tests/engines $(PYTEST_ARGS)
	$(call pip,test) --upgrade --no-deps --target $(VENVS)/sqlalchemy-2.0 'sqlalchemy==2.0.*'
	PYTHONPATH=$(abspath $(VENVS)/sqlalchemy-2.0) $(call bin,test)/python -m pytest -n $(JOBS) \
		tests/recipes/test_sqlalchemy.py tests/recipes/test_postgresql.py tests/faithful/test_sqlalchemy.py
	$(call pip,test) --upgrade --no-deps --target $(VENVS)/sqlalchemy-1.4 'sqlalchemy==1.4.*'
	PYTHONPATH=$(abspath $(VENVS)/sqlalchemy-1.4) $(call bin,test)/python -m pytest -n $(JOBS) \
		tests/faithful/test_sqlalchemy.py

# The rows, each on its real library.
test-libraries: $(VENVS)/libraries/.ready
	$(call pip,libraries) .
	$(LOOPBACK_ONLY) $(call bin,libraries)/python -m pytest -n $(JOBS) tests/libraries $(PYTEST_ARGS)

# Public reports on some thirty further libraries. Each is sent, or refused with a line that would send it.
test-reports: $(VENVS)/reports/.ready
	$(call pip,reports) .
	$(LOOPBACK_ONLY) $(call bin,reports)/python tests/corpus/run.py farpickle --cases tests/corpus/further -j $(JOBS)

# The oldest engines that are hooked, and versions in between. It needs Python 3.10 or 3.11.
# An async actor that returns what cannot be sent crashes Ray 2.9, also without farpickle.
test-older-engines: $(VENVS)/engines-oldest/.ready $(VENVS)/engines-between/.ready
	for name in engines-oldest engines-between; do \
		$(call pip,$$name) . && $(LOOPBACK_ONLY) $(call bin,$$name)/python -m pytest \
			tests/engines/test_workers.py tests/engines/test_ray.py tests/engines/test_dask*.py \
			-k 'not async_actor' $(PYTEST_ARGS) || exit; \
	done

# Rasa 3.6 needs Python 3.10: make test-rasa PYTHON=python3.10
test-rasa: $(VENVS)/rasa/.ready
	$(call pip,rasa) .
	$(LOOPBACK_ONLY) $(call bin,rasa)/python examples/rasa_on_ray.py 2>&1 | grep 'Could not serialize the argument'
	$(LOOPBACK_ONLY) $(call bin,rasa)/python -m farpickle run examples/rasa_on_ray.py

# Objects over 4 GB, one at a time. It needs about 10 GB of memory.
test-huge: $(VENVS)/test/.ready
	$(call pip,test) .
	$(call bin,test)/python -m pytest tests/core -m huge $(PYTEST_ARGS)

# This and fuzz also need clang and its sanitizer runtimes.
test-sanitizers: $(VENVS)/sanitizers/.ready
	JOBS='$(JOBS)' tools/test-sanitizers $(call bin,sanitizers)/python $(VENVS)/sanitizers/package \
		-n $(JOBS) tests/core tests/fingerprint/test_graphs.py tests/safe/test_gate.py $(PYTEST_ARGS)

# PYTHON must be a CPython that was configured with --disable-gil --with-thread-sanitizer, by clang.
test-races: $(VENVS)/races/.ready
	SANITIZERS=thread JOBS='$(JOBS)' tools/build-sanitized $(call bin,races)/python $(VENVS)/races/package
	PYTHONPATH=$(abspath $(VENVS)/races/package) TSAN_OPTIONS="halt_on_error=1 suppressions=$(abspath tools/races.supp)" \
		$(call bin,races)/python -m pytest --capture=sys tests/core/test_threads.py $(PYTEST_ARGS)

# Without trace-cmp, since libFuzzer would forge the checksums of bytecode, which CPython then runs.
fuzz: $(VENVS)/test/.ready
	$(call pip,test) -r requirements/fuzz.txt
	JOBS='$(JOBS)' tools/build-sanitized $(call bin,test)/python $(VENVS)/fuzz/package \
		-fsanitize=fuzzer-no-link -fno-sanitize-coverage=trace-cmp
	for target in $(FUZZ_TARGETS); do \
		$(LOOPBACK_ONLY) tools/fuzz $(call bin,test)/python $(VENVS)/fuzz/package $$target \
			-max_total_time=$(FUZZ_SECONDS) -seed=$(FUZZ_SEED) -verbosity=0 || exit; \
	done

# Takes Python 3.10 to 3.15 from PATH or pyenv, else from conda-forge with micromamba.
test-matrix:
	JOBS='$(JOBS)' tools/test-matrix $(VENVS)/matrix $(PYTEST_ARGS)

# Also needs Wine, mingw-w64 and micromamba.
test-windows:
	PYTHON='$(PYTHON)' JOBS='$(JOBS)' LOOPBACK_ONLY='$(LOOPBACK_ONLY)' \
		tools/test-windows $(VENVS)/windows $(PYTEST_ARGS)

bench: $(VENVS)/bench/.ready
	$(call pip,bench) .
	$(call bin,bench)/python benchmarks/speed.py farpickle $(BENCH_ARGS)

# Also draws docs/performance.png. A peer that does not install is left out.
bench-compare: $(VENVS)/bench/.ready
	$(call pip,bench) .
	-$(call pip,bench) pyfory
	-$(call pip,bench) larch-pickle
	$(call bin,bench)/python benchmarks/compare.py $(BENCH_ARGS)

bench-scaling: $(VENVS)/bench/.ready
	$(call pip,bench) .
	$(call bin,bench)/python benchmarks/scaling.py $(BENCH_ARGS)

bench-limit: $(VENVS)/bench/.ready
	$(call pip,bench) .
	$(call bin,bench)/python benchmarks/limit.py $(BENCH_ARGS)

# make bench-threads PYTHON=python3.14t
bench-threads:
	$(PYTHON) -m venv $(VENVS)/bench-threads
	$(call pip,bench-threads) .
	$(call bin,bench-threads)/python benchmarks/threads.py $(BENCH_ARGS)

bench-engines: $(VENVS)/bench-engines/.ready
	$(call pip,bench-engines) .
	$(LOOPBACK_ONLY) $(call bin,bench-engines)/python benchmarks/engines.py $(BENCH_ARGS)

bench-checkpoints: $(VENVS)/bench-checkpoints/.ready
	$(call pip,bench-checkpoints) .
	$(call bin,bench-checkpoints)/python benchmarks/checkpoints.py $(BENCH_ARGS)

bench-safety: $(VENVS)/bench-checkpoints/.ready
	$(call pip,bench-checkpoints) .
	$(call bin,bench-checkpoints)/python benchmarks/safety.py

bench-fingerprints: $(VENVS)/test/.ready
	$(call pip,test) .
	$(LOOPBACK_ONLY) $(call bin,test)/python benchmarks/fingerprints.py $(BENCH_ARGS)

lint: lint-python lint-c

lint-python: $(VENVS)/lint/.ready
	$(call bin,lint)/ruff check .
	$(call bin,lint)/ruff format --check .
	$(call bin,lint)/mypy
	PYTHONPATH=src $(call bin,lint)/lint-imports --no-cache

lint-c: $(VENVS)/lint/.ready
	$(call bin,lint)/clang-format --dry-run --Werror $(C_SOURCES) $(C_HEADERS)
	$(call bin,lint)/python tools/check_c.py src/core
	$(call tidy,$(C_SOURCES),1)
	$(call tidy,$(filter src/core/cpython/%,$(C_SOURCES) $(C_HEADERS)),0)

format: $(VENVS)/lint/.ready
	$(call bin,lint)/ruff check --select I --fix .
	$(call bin,lint)/ruff format .
	$(call bin,lint)/clang-format -i $(C_SOURCES) $(C_HEADERS)

clean:
	rm -rf $(VENVS) build dist

$(VENVS)/%/.ready: $(wildcard requirements/*.txt)
	$(PYTHON) -m venv $(VENVS)/$*
	$(if $(filter $*,$(WITH_TORCH)),$(call pip,$*) -r requirements/torch.txt)
	$(call pip,$*) -r requirements/$*.txt
	touch $@
