# A front for CMake. docs/building.md describes the targets and variables.

BUILD ?= build
PREFIX ?= /usr/local
JOBS ?= $(shell nproc)
SETUP ?= yes
UNITY ?= ON
AREA ?=
FUZZER ?=
SECONDS = 600
CMAKE_FLAGS ?=
CTEST_FLAGS ?=

MAKEFLAGS += --no-print-directory
.NOTPARALLEL:
.PHONY: all demo test test-spark bench soak fuzz install package amalgamation setup lint format clean

# A shell leaves the tilde in PREFIX=~/x alone.
prefix = $(patsubst ~/%,$(HOME)/%,$(PREFIX))
setup = $(if $(filter yes,$(SETUP)),@scripts/setup build $(1))

# The first configuration of a folder chooses how it compiles; later ones only what it builds.
first_flags = -G Ninja -DCMAKE_UNITY_BUILD=$(UNITY) -DCMAKE_C_FLAGS_RELEASE=-O2 \
  -DCMAKE_CXX_FLAGS_RELEASE=-O2
define build
	@cmake -S . -B '$(BUILD)' --log-level=WARNING -DTELLTALE_TESTS=$(1) -DTELLTALE_BENCH=$(2) \
	  $(if $(wildcard $(BUILD)/CMakeCache.txt),,$(first_flags)) $(CMAKE_FLAGS)
	@cmake --build '$(BUILD)' --parallel $(JOBS) $(3)
endef

all:
	$(call setup)
	$(call build,OFF,OFF)

demo:
	$(call setup,demo)
	$(call build,OFF,OFF)
	@rm -f '$(BUILD)/demo.tell'
	$(BUILD)/bin/telltale record -o $(BUILD)/demo.tell --probe boehm -- guile-3.0 --no-auto-compile examples/guile/trees.scm
	$(BUILD)/bin/telltale report -o $(BUILD)/demo.html $(BUILD)/demo.tell
	@printf '\nThe charts are in %s. To explore the timeline:\n  %s\n\n' \
	  '$(BUILD)/demo.html' '$(BUILD)/bin/telltale view $(BUILD)/demo.tell'
	$(BUILD)/bin/telltale explain $(BUILD)/demo.tell

test:
	$(call setup,runtimes test)
	$(call build,ON,OFF)
	@ctest --test-dir '$(BUILD)' --parallel $(JOBS) --output-on-failure --no-tests=error $(CTEST_FLAGS)

test-spark:
	$(call setup)
	$(call build,OFF,ON,--target telltale_tool generate_job)
	scripts/test-spark '$(BUILD)'

bench soak:
	$(call setup,runtimes bench)
	$(call build,OFF,ON)
	@cmake --build '$(BUILD)' --target run-$@$(AREA:%=-%) -- -k 0

fuzz:
	$(call setup,test fuzz)
	scripts/fuzz $(SECONDS) $(FUZZER)

install:
	$(call setup,runtimes)
	$(call build,OFF,OFF)
	cmake --install '$(BUILD)' --prefix '$(prefix)'

package:
	$(call setup,runtimes package)
	$(call build,OFF,OFF)
	cd '$(BUILD)' && cpack

amalgamation:
	$(call setup)
	scripts/amalgamate '$(BUILD)/amalgamation'

setup:
	scripts/setup build runtimes demo test package bench fuzz lint
	@scripts/fetch-duckdb >/dev/null
	@viewer/install-packages

lint:
	$(call setup,runtimes test bench lint)
	$(call build,ON,ON,--target telltale_tool)
	cd viewer && npm run --silent check
	scripts/lint '$(BUILD)'

format:
	git ls-files -z '*.c' '*.h' '*.cpp' '*.hpp' | xargs -0 clang-format -i
	cd viewer && ./install-packages && npm run --silent format

clean:
	rm -rf '$(BUILD)'
