# The tests of the library and its headers: docs/conformance.md. Each target builds what some of the
# runner's cases need, and runs those. ABI_TESTS_FLAGS passes more options and filters to it.

RUN_CASES = $(CARGO) run -q -p caracal-abi-tests -- --build $(BUILD) --runtime $(LIB)
ABI_TESTS = $(RUN_CASES) $(ABI_TESTS_FLAGS)

RELEASED_COMMITS := $(file < abi-tests/released.txt)
RELEASED := $(RELEASED_COMMITS:%=--released %)
RELEASED_CHECKS := $(RELEASED_COMMITS:%=test-released-%)

# `make test` sets BRIEF. It then builds each case once, leaves out the slowest, and runs only a
# sample again by bitcode and under emulation.
SAMPLE := --release 3.0 spawn/basics steal/ exception/who_throws reducer/order
BRIEF_CASES := --one-build --steals 20000 --seed 1 --except :all_cases,:its_tutorial,models/deque,threads/short_lived

.PHONY: test-cases quick test-conformance test-language test-cli test-install test-bitcode test-suite-itself test-library test-models \
    test-released $(RELEASED_CHECKS) test-soak soak chaos-libs
check: test-cases test-bitcode test-suite-itself

test-cases: cli resources chaos-libs
	$(if $(BRIEF),GENERATED_SEEDS=0..8) $(ABI_TESTS) $(if $(BRIEF),$(BRIEF_CASES),$(RELEASED))

# One release and one stock compiler, without the slowest cases.
quick: cli resources
	$(ABI_TESTS) --release 3.0 --compiler gcc,gcc-O2,cc19,cc19-O2 --except command/,install/,soak/,released/,library/tools:

test-conformance: libs
	$(ABI_TESTS) --conformance

test-language: cli
	$(ABI_TESTS) language/

test-cli: cli
	$(ABI_TESTS) command/

test-install: cli resources
	$(ABI_TESTS) install/

# One case has `caracal cc` compile for aarch64.
ifeq ($(shell uname -m),x86_64)
test-cases test-cli: libs-aarch64
endif

test-bitcode: resources
	$(ABI_TESTS) --conformance --abi-bitcode $(BUILD) $(if $(BRIEF),$(SAMPLE))

test-suite-itself:
	timeout 600 $(CARGO) test -q -p caracal-abi-tests

test-library: libs
	$(RUN_CASES) library/

# A deeper search, which is slow: make test-models LOOM_MAX_PREEMPTIONS=3 MODELS_TIMEOUT=3600
test-models: libs
	$(RUN_CASES) models/

test-released: cli
	$(RUN_CASES) $(RELEASED) released/

$(RELEASED_CHECKS): test-released-%: libs
	$(RUN_CASES) --released $* released/

# `make soak [SOAK_STEALS=n] [SOAK_SEED=n]` is the long run, and `make test-soak` a short one.
SOAK_STEALS ?= 10000000
SOAK_SEED ?=

chaos-libs:
	$(MAKE) --no-print-directory libs FEATURES=chaos BUILD=$(BUILD)/chaos LIB=$(BUILD)/chaos/lib \
	    CARGO_TARGET_DIR=$(CARGO_TARGET_DIR)/chaos CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS=true

soak: libs chaos-libs
	$(RUN_CASES) soak/ --steals $(SOAK_STEALS) $(SOAK_SEED:%=--seed %)

test-soak: libs chaos-libs
	$(RUN_CASES) soak/

# `make test-headers` tests include/, c-examples/ and the bitcode, and `make test-headers-NAME` a
# part of that. HEADER_GCC, HEADER_GXX, HEADER_CLANG16 and HEADER_CLANG19 name other compilers. For
# another architecture, with its libraries in DIR:
#
#   make test-headers BUILD=build/aarch64 LIB=DIR HEADER_TARGET=aarch64-linux-gnu \
#       RUNNER=abi-tests/qemu-aarch64
HEADER_TARGET ?=
RUNNER ?=
HEADER_CASES = $(RUN_CASES) $(addprefix --arch ,$(firstword $(subst -, ,$(HEADER_TARGET)))) \
    $(if $(RUNNER),--emulator '$(RUNNER)')

# The runner's arguments for each NAME, such as c-gcc-O2, mixed-21, refusals-gcc, fib or no-spawn.
header_part = $(or \
    $(patsubst c-%,headers/spawn: headers/reducers: --compiler %,$(filter c-%,$1)), \
    $(patsubst cxx-%,headers/scopes: headers/exceptions: headers/libraries: --compiler %,$(filter cxx-%,$1)), \
    $(patsubst refusals-%,headers/refused headers/jumps --compiler %,$(filter refusals-%,$1)), \
    $(if $(filter mixed-%,$1),headers/mixed: --release $(if $(filter %21,$1),2.1,3.0)), \
    $(addprefix headers/example:,$(filter $(notdir $(EXAMPLES)),$1)), \
    headers/$(subst -,:,$(subst no-,no_,$1)))

.PHONY: test-headers
test-headers: cli resources
	$(HEADER_CASES) headers/

test-headers-bitcode-2.1 test-headers-bitcode-3.0: test-headers-bitcode-%: resources-%
	$(HEADER_CASES) headers/bitcode:$*

test-headers-%: cli
	$(HEADER_CASES) $(call header_part,$*)
