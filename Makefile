# A short way into CMake. `make` builds build/kvit.
JOBS ?= $(shell nproc)
MAKEFLAGS += --no-print-directory
SHELL = /bin/bash
.SHELLFLAGS = -o pipefail -c

PREFIX ?= /usr/local
BINDIR = $(PREFIX)/bin
DATADIR = $(PREFIX)/share
DOCDIR = $(DATADIR)/doc/kvit
SYSTEMDDIR = $(PREFIX)/lib/systemd/system
ZSHDIR = $(DATADIR)/zsh/site-functions
DOCS = README.md README.ru.md CHANGELOG.md docs examples monitoring

.PHONY: all install uninstall deb checked unit races fuzz sim build/kvit-sim clean

all:
	@cmake -S . -B build -DCMAKE_BUILD_TYPE=RelWithDebInfo --log-level=WARNING
	@cmake --build build --parallel $(JOBS)

# Calls $(1), which is put or take, with where each file goes and a command that prints the file.
define each_file
	@$(call $(1),$(DATADIR)/man/man1/kvit.1,packaging/manual.sh build/kvit "$(DOCDIR)")
	@$(call $(1),$(DATADIR)/bash-completion/completions/kvit,cat packaging/completion/kvit.bash)
	@$(call $(1),$(DATADIR)/fish/vendor_completions.d/kvit.fish,cat packaging/completion/kvit.fish)
	@$(call $(1),$(ZSHDIR)/_kvit,cat packaging/completion/kvit.zsh)
	@$(call $(1),$(SYSTEMDDIR)/kvit.service,sed "s|@BINDIR@|$(BINDIR)|" packaging/kvit.service.in)
	@$(call $(1),$(PREFIX)/lib/sysusers.d/kvit.conf,cat packaging/kvit.sysusers)
	@$(call $(1),$(PREFIX)/lib/tmpfiles.d/kvit.conf,cat packaging/kvit.tmpfiles)
endef
put = $(2) | install -D --mode=644 /dev/stdin "$(DESTDIR)$(1)"
take = rm -f "$(DESTDIR)$(1)"

install: all
	@install -D build/kvit "$(DESTDIR)$(BINDIR)/kvit"
	$(call each_file,put)
	@find $(wildcard $(DOCS)) -type f ! -name '*.pyc' ! -name '*_test.yml' \
		-exec install -D --mode=644 {} "$(DESTDIR)$(DOCDIR)/{}" ';'
	@echo "Installed $(DESTDIR)$(BINDIR)/kvit"

# Neither a configuration nor a store is touched.
uninstall:
	@rm -f "$(DESTDIR)$(BINDIR)/kvit"
	$(call each_file,take)
	@rm -rf $(DOCS:%="$(DESTDIR)$(DOCDIR)/%")
	@[ ! -d "$(DESTDIR)$(DOCDIR)" ] || rmdir --ignore-fail-on-non-empty "$(DESTDIR)$(DOCDIR)"

deb: all
	@packaging/deb.sh build

# The unit tests, under AddressSanitizer and UndefinedBehaviorSanitizer.
unit: checked
	@ctest --test-dir build/checked --parallel $(JOBS) --output-on-failure

checked:
	@cmake -S . -B build/checked -DCMAKE_BUILD_TYPE=Debug -DKVIT_CHECKED=ON --log-level=WARNING
	@cmake --build build/checked --parallel $(JOBS)

# The program and the unit tests, with ThreadSanitizer.
races:
	@cmake -S . -B build/races -DCMAKE_BUILD_TYPE=Debug -DKVIT_RACED=ON --log-level=WARNING
	@cmake --build build/races --parallel $(JOBS)

# Each fuzzer in turn: a short seeded run, or with FUZZ_SECONDS=600 ten minutes of new inputs.
FUZZ_SECONDS ?= 0
FUZZ_TARGETS ?= command decimal tlv reply json frames orders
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
	@build/kvit-sim --help > /dev/null
	build/kvit-sim --seeds 8 --jobs 1 > build/sim-replay.txt
	build/kvit-sim --seeds 8 --jobs 2 | cmp - build/sim-replay.txt
	build/kvit-sim --seeds 300 --jobs $(JOBS) --cover

clean:
	rm -rf build
