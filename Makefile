PYTHON ?= python3
PHOTO ?=
SOURCES := pyproject.toml CMakeLists.txt $(shell find csrc -type f -not -name '*.pyc')
CPP := $(filter %.h %.cc %.cu %.inc,$(SOURCES)) $(wildcard tests/native/*.cc)

.PHONY: demo test lint format benchmark gpu-check

demo: .venv/installed-demo
	.venv/bin/python docs/demo.py $(if $(PHOTO),"$(PHOTO)")

test: .venv/installed-test
	.venv/bin/python -m pytest

lint: .venv/installed-lint .venv/installed-train
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/clang-format --dry-run --Werror $(CPP)

format: .venv/installed-lint
	.venv/bin/ruff check --fix-only --quiet .
	.venv/bin/ruff format .
	.venv/bin/clang-format -i $(CPP)

# The baseline's MediaPipe needs NumPy 1, so the benchmarks have an environment of their own.
benchmark: .venv-benchmark/installed-benchmark
	.venv-benchmark/bin/python -m benchmarks

gpu-check: .venv/installed-test+train
	.venv/bin/python -m benchmarks.gpu_check

.PRECIOUS: %/pyvenv.cfg
%/pyvenv.cfg:
	$(PYTHON) -m venv $*

# installed-a+b installs the package with the extras a and b.
comma := ,
define install
	csrc/tools/system_libraries.sh
	$(@D)/bin/python -m pip install --quiet --editable ".[$(subst +,$(comma),$*)]" $(PINS)
	touch $@ $(addprefix $(@D)/installed-,$(subst +, ,$*))
endef

.venv/installed-%: $(SOURCES) | .venv/pyvenv.cfg
	$(install)

.venv-benchmark/installed-%: $(SOURCES) | .venv-benchmark/pyvenv.cfg
	$(install)
