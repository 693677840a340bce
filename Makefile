# A short way into CMake. `make` builds build/kvit.
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory

.PHONY: all unit clean

all:
	@cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo --log-level=WARNING
	@cmake --build build --parallel $(JOBS)

# The unit tests, under AddressSanitizer and UndefinedBehaviorSanitizer.
unit:
	@cmake -S . -B build/checked -DCMAKE_BUILD_TYPE=Debug -DKVIT_CHECKED=ON --log-level=WARNING
	@cmake --build build/checked --parallel $(JOBS)
	@ctest --test-dir build/checked --parallel $(JOBS) --output-on-failure

clean:
	rm -rf build
