# `make` builds everything under build/. `make test` runs each kind of check once, `make test-full` runs them all
# with every compiler and processor, and `make quick` runs a broad choice. Each file in tools/mk/ adds one
# part, and adds its tests to `check`.

BUILD ?= build
LIB := $(BUILD)/lib
CARGO ?= cargo
CARGO_TARGET_DIR ?= target
export CARGO_TARGET_DIR
# Recipes do not get make's job server, and cargo would warn of that.
export CARGO_MAKEFLAGS :=

.PHONY: all test test-full check clean FORCE
.DELETE_ON_ERROR:

all: libs

# A second make, because the files in tools/mk/ look for compilers as they are read.
test test-full:
	.ci/install-packages
	$(MAKE) --no-print-directory --jobs=$$(nproc) --output-sync=target check BRIEF=$(filter test,$@)

# A brief run needs neither debugging information nor what speeds a second build up.
test: export CARGO_INCREMENTAL := 0
test: export CARGO_PROFILE_DEV_DEBUG := false

clean:
	rm -rf $(BUILD)
	$(CARGO) clean

include $(sort $(wildcard tools/mk/*.mk))
