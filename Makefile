PYTHON ?= python3
PHOTO ?=
SOURCES := pyproject.toml CMakeLists.txt $(shell find csrc -type f -not -name '*.pyc')
CPP := $(filter %.h %.cc %.cu %.inc,$(SOURCES)) $(wildcard tests/native/*.cc)

.PHONY: demo test lint format benchmark gpu-check sanitize wheel

demo: .venv/installed
	.venv/bin/python docs/demo.py $(if $(PHOTO),"$(PHOTO)")

test: .venv/installed-test
	.venv/bin/python -m pytest

lint: .venv/installed-lint .venv/installed-train
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports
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

# The extension's tests, on a build of their own under AddressSanitizer and UBSan.
NATIVE_TESTS := $(addprefix tests/,backends/test_cuda.py core/test_properties.py image io/test_jpeg.py \
  render/test_renderer.py retouch/test_appearance.py retouch/test_geometry.py stream/test_kernels.py)
sanitize: export CMAKE_ARGS += -DFAGANS_SANITIZE=ON -DFAGANS_CUDA=OFF -DFAGANS_ALL_INSTRUCTION_SETS=ON
sanitize: .venv-sanitize/installed-test
	LD_PRELOAD="$$($(CXX) -print-file-name=libasan.so) $$($(CXX) -print-file-name=libstdc++.so)" \
	  ASAN_OPTIONS=detect_leaks=0 .venv-sanitize/bin/python -m pytest --capture=sys $(NATIVE_TESTS)

# The sdist, and from it a wheel that needs no library of the system's.
wheel: .venv-release/pyvenv.cfg
	.venv-release/bin/python -m pip install --quiet auditwheel build patchelf
	rm -rf build/release dist
	.venv-release/bin/python -m build --outdir build/release -Ccmake.define.FAGANS_CUDA=ON \
	  -Ccmake.define.FAGANS_BUNDLE_LIBRARIES=ON -Ccmake.define.FAGANS_REQUIRE_JPEG_SIMD=ON
	PATH="$(CURDIR)/.venv-release/bin:$$PATH" auditwheel repair --wheel-dir dist build/release/*.whl
	cp build/release/*.tar.gz dist

.PRECIOUS: %/pyvenv.cfg %/build-tools
%/pyvenv.cfg:
	$(PYTHON) -m venv $*

%/build-tools: pyproject.toml | %/pyvenv.cfg
	csrc/tools/system_libraries.sh
	$*/bin/python csrc/tools/install_build_tools.py
	touch $@

# installed-a+b installs the package with the extras a and b. The build's tools and its folder stay
# in the environment, so the next install compiles only what has changed.
comma := ,
define install
	$(@D)/bin/python -m pip install --quiet --no-build-isolation --config-settings build-dir=$(@D)/build \
	  --editable ".$(if $*,[$(subst +,$(comma),$*)])" $(PINS)
	touch $@ $(@D)/installed $(addprefix $(@D)/installed-,$(subst +, ,$*))
endef

.venv/installed: $(SOURCES) .venv/build-tools
	$(install)

.venv/installed-%: $(SOURCES) .venv/build-tools
	$(install)

.venv-benchmark/installed-%: $(SOURCES) .venv-benchmark/build-tools
	$(install)

.venv-sanitize/installed-%: $(SOURCES) .venv-sanitize/build-tools
	$(install)
