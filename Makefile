# Everything is installed into this folder: uv into .tools, and the rest into .venv.
UV := .tools/bin/uv
BIN := .venv/bin
READY := .venv/.ready
# Servers for the checks, from conda-forge.
PROGRAMS := .tools/programs
export PATH := $(PATH):$(CURDIR)/$(PROGRAMS)/bin
export UV_COMPILE_BYTECODE ?= 1

.PHONY: install demo test test-long lint bench check-s3 check-cluster lock

install: $(READY)

demo: $(READY)
	$(BIN)/passagework demo

# Three workers keep two cores busy while one waits for Airflow. More threads would only spin.
PYTEST := OMP_NUM_THREADS=1 $(BIN)/pytest -n 3 --dist loadfile --no-loadscope-reorder

test: $(READY)
	$(PYTEST) -m "not long" $(PYTEST_FLAGS)

test-long: $(READY)
	$(PYTEST) -m long $(PYTEST_FLAGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: test-long
	for name in first_search nightly many_files speed expansion expansion_gain scale filters vectors quality \
		answers gate kills choice tools methods serving training filings ocr; do \
		$(BIN)/python -m benchmarks.$$name || exit 1; \
	done

check-s3: $(READY) $(PROGRAMS)
	$(BIN)/pytest tests/mirror

check-cluster: $(READY) $(PROGRAMS)
	$(BIN)/python -m benchmarks.cluster

lock: $(UV)
	$(UV) pip compile --quiet --universal --python-version 3.12 --all-extras --no-header \
		--no-annotate --output-file requirements.lock pyproject.toml
	$(UV) pip compile --quiet --universal --python-version 3.12 --group serving --no-header \
		--no-annotate --constraint requirements.lock --output-file requirements-serving.lock
	grep '^pyserini==' requirements.lock >>requirements-serving.lock

$(PROGRAMS):
	micromamba create --quiet --yes --prefix $(CURDIR)/$@ --channel conda-forge \
		docker-compose "llama.cpp=*=cpu*" postgresql rclone redis-server

$(UV):
	python3 -m venv .tools
	.tools/bin/python -m pip install --quiet uv

$(READY): requirements.lock pyproject.toml | $(UV)
	$(UV) venv --quiet --allow-existing --python 3.12 .venv
	$(UV) pip install --quiet --python .venv --requirement requirements.lock
	$(UV) pip install --quiet --python .venv --no-deps --editable .
	touch $@
