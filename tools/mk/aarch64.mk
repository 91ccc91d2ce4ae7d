# `make test-aarch64` cross-builds into $(BUILD)/aarch64, and tests that under qemu-user.

AARCH64 := $(BUILD)/aarch64
AARCH64_CARGO := .ci/cargo-aarch64
AARCH64_MAKE = $(MAKE) --no-print-directory BUILD=$(AARCH64) CARGO=$(AARCH64_CARGO) \
	CARGO_TARGET_DIR=$(CARGO_TARGET_DIR)/cross RUST_TARGET=aarch64-unknown-linux-gnu \
	CROSS=aarch64-linux-gnu-
AARCH64_CASES = $(RUNNER_COMMAND) --arch aarch64 --runtime $(AARCH64)/lib

.PHONY: libs-aarch64 test-aarch64 test-aarch64-conformance test-aarch64-headers test-aarch64-sample

# The link is for `caracal cc --target=aarch64-linux-gnu`, and `make install` follows it.
libs-aarch64:
	+$(AARCH64_MAKE) $(if $(BRIEF),runtime,libs)
	@mkdir -p $(LIB) && ln -sfnr $(AARCH64)/lib $(LIB)/aarch64-linux-gnu

test-aarch64: test-aarch64-conformance test-aarch64-headers

# By default 2.0 runs only the cases in which its layout meets the architecture's own code.
AARCH64_2_0 := frame/ steal/ spawn/basics exception/who_throws exception/frames pedigree/values \
	reducer/order threads/fresh linking/opened_2_0
test-aarch64-conformance: libs-aarch64
	$(AARCH64_CASES) --conformance $(or $(ABI_TESTS_FLAGS),--release 2.1 --release 3.0)
	$(if $(ABI_TESTS_FLAGS),,$(AARCH64_CASES) --conformance --release 2.0 $(AARCH64_2_0))

# The examples, and the headers with each compiler. These get 64 KiB pages, as some Arm servers have.
AARCH64_HEADERS = $(AARCH64_CASES) --emulator 'abi-tests/qemu-aarch64 -p 65536'
test-aarch64-headers: libs-aarch64 cli
	$(AARCH64_HEADERS) $(addprefix headers/example:,fib nqueens mergesort histogram primes) headers/pedigrees
	$(AARCH64_HEADERS) headers/spawn: headers/reducers: --compiler gcc-O2,clang16-O0,clang19-O3
	$(AARCH64_HEADERS) headers/scopes: headers/exceptions: headers/libraries: --compiler gcc-O2,clang19-O2
	$(AARCH64_HEADERS) headers/mixed: --release 2.1
	$(AARCH64_CASES) language/ --except generated --compiler cc19-O2

test-aarch64-sample: libs-aarch64 cli
	$(AARCH64_CASES) --conformance $(SAMPLE)
	$(AARCH64_CASES) language/spawns: headers/spawn: --compiler cc19-O2,gcc-O2

ifeq ($(shell uname -m),x86_64)
check: test-aarch64$(if $(BRIEF),-sample)
endif
