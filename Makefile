# A short way into CMake. `make` builds build/kvit.
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

.PHONY: all checked unit fuzz sim build/kvit-sim clean

all:
	@cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo --log-level=WARNING
	@cmake --build build --parallel $(JOBS)

# The unit tests, under AddressSanitizer and UndefinedBehaviorSanitizer.
unit: checked
	@ctest --test-dir build/checked --parallel $(JOBS) --output-on-failure

checked:
	@cmake -S . -B build/checked -DCMAKE_BUILD_TYPE=Debug -DKVIT_CHECKED=ON --log-level=WARNING
	@cmake --build build/checked --parallel $(JOBS)

# Each fuzzer in turn: a short seeded run, or with FUZZ_SECONDS=600 ten minutes of new inputs.
FUZZ_SECONDS ?= 0
FUZZ_TARGETS ?= command decimal tlv reply json frames
fuzz:
	@cmake -S . -B build/fuzz -DCMAKE_BUILD_TYPE=Debug -DCMAKE_C_COMPILER=clang -DKVIT_FUZZED=ON \
		--log-level=WARNING
	@cmake --build build/fuzz --parallel $(JOBS) --target $(FUZZ_TARGETS:%=fuzz_%)
	@tests/fuzz/run.sh build/fuzz $(FUZZ_SECONDS) $(FUZZ_TARGETS)

build/kvit-sim:
	@cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo --log-level=WARNING
	@cmake --build build --parallel $(JOBS) --target kvit-sim

# A check that seeds replay exactly, and then the simulation's standard seeds.
sim: build/kvit-sim
	build/kvit-sim --seeds 8 --jobs 1 > build/sim-replay.txt
	build/kvit-sim --seeds 8 --jobs 2 | cmp - build/sim-replay.txt
	build/kvit-sim --seeds 300 --jobs $(JOBS) --cover

clean:
	rm -rf build
