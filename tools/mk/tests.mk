# The tests of the library and its headers: docs/conformance.md. Each target builds what some of the
# runner's cases need, and runs those. ABI_TESTS_FLAGS passes more options and filters to it.

RUNNER_COMMAND = $(if $(BRIEF),$(CARGO_TARGET_DIR)/debug/abi-tests,$(CARGO) run -q -p caracal-abi-tests --) \
    $(if $(EXPECTED_SKIPS),--expected-skips '$(EXPECTED_SKIPS)')
RUN_CASES = $(RUNNER_COMMAND) --build $(BUILD) --runtime $(LIB)
ABI_TESTS = $(RUN_CASES) $(ABI_TESTS_FLAGS)

# `make test` sets BRIEF. It then builds each case once, and runs only a sample again by bitcode and under emulation. One job
# more than there are processors uses the time that cases spend waiting.
SAMPLE := --release 3.0 spawn/basics steal/ exception/who_throws reducer/order
SLOWEST := :all_cases :its_tutorial :examples install/package :an_install_and_a_tarball :the_manual_takes \
    :a_sanitized_build :the_temporary_folder :response_files_take_odd :under_autoconf :the_self_test_runs_once \
    :each_clang_uses_it :with_the_cxx_header :address_sanitizer_is_quiet_on_exceptions example:histogram \
    plus_dialects:CXX20 :ANOTHER_OPERATOR :THE_OTHER_EXTREME :memcheck_is_quiet threads/short_lived
BRIEF_CASES = --one-build --steals 20000 --seed 1 --except $$(echo $(SLOWEST) | tr ' ' ,) --jobs $$(($$(nproc) + 1))

.PHONY: test-cases quick test-conformance test-language test-newest-clang test-cli test-install test-bitcode \
    test-suite-itself test-layers test-library test-models test-released test-soak soak chaos-libs test-headers test-gcc-11
check: test-cases test-bitcode $(if $(BRIEF),,test-newest-clang test-gcc-11)

# For `make test`: the runner, the command, the benchmark's driver and all of Rust's tests. Built together,
# they share their dependencies.
WORKSPACE := --workspace --features caracal-tools/bench
$(CARGO_TARGET_DIR)/debug/caracal: FORCE
	$(CARGO) test --quiet --no-run $(WORKSPACE)

test-cases: cli resources chaos-libs $(if $(BRIEF),,deb)
	$(if $(BRIEF),GENERATED_SEEDS=0..2) $(ABI_TESTS) $(if $(BRIEF),$(BRIEF_CASES))

# One release and one stock compiler, without the slowest cases.
quick: cli resources
	$(ABI_TESTS) --release 3.0 --compiler gcc,gcc-O2,cc19,cc19-O2 --except bench/,command/,install/,layers/,runner/,soak/,released/,library/tools:

test-conformance: libs
	$(ABI_TESTS) --conformance

test-language: cli
	$(ABI_TESTS) language/

# It stands in for both of the usual clangs. The settings for -O3 link with LTO, and conda-forge's lld lags.
test-newest-clang: cli
	clang=$$(.ci/newest-clang) && HEADER_CLANG16=$$clang HEADER_CLANG19=$$clang \
	    $(ABI_TESTS) language/ --except language/unit,language/generated \
	    --compiler cc16,cc16-O0,cc16-debug,cc19,cc19-O1,cc19-O2,cc19-opencilk30

# Its ThreadSanitizer is of an older design. It lacks a macro that the cases' messages use.
test-gcc-11: cli
	HEADER_GCC='gcc-11 -D__FILE_NAME__=__FILE__' $(ABI_TESTS) races/threads: --compiler gcc-tsan
test-cli: cli
	$(ABI_TESTS) command/

test-install: cli resources deb
	$(ABI_TESTS) install/

# One case has `caracal cc` compile for aarch64.
ifeq ($(shell uname -m),x86_64)
test-cases test-cli: libs-aarch64
endif

test-bitcode: resources $(if $(BRIEF),cli)
	$(ABI_TESTS) --conformance --abi-bitcode $(BUILD) $(if $(BRIEF),$(SAMPLE))

test-suite-itself: libs
	$(RUN_CASES) runner/

test-layers: libs
	$(RUN_CASES) layers/

test-library: libs
	$(RUN_CASES) library/

# A deeper search, which is slow: make test-models LOOM_MAX_PREEMPTIONS=3 MODELS_TIMEOUT=3600
test-models: libs
	$(RUN_CASES) models/

test-released: cli
	$(RUN_CASES) released/

# `make soak [SOAK_STEALS=n] [SOAK_SEED=n]` is the long run, and `make test-soak` a short one.
SOAK_STEALS ?= 10000000
SOAK_SEED ?=

# For a brief soak, optimising it fully would take longer than it saves.
LESS_OPTIMISED := CARGO_PROFILE_RELEASE_LTO=off CARGO_PROFILE_RELEASE_OPT_LEVEL=1 \
    CARGO_FLAGS="--config 'profile.release.package.\"*\".opt-level=0'"
chaos-libs:
	$(MAKE) --no-print-directory runtime FEATURES=chaos BUILD=$(BUILD)/chaos LIB=$(BUILD)/chaos/lib \
	    CARGO_TARGET_DIR=$(CARGO_TARGET_DIR)/chaos CARGO_PROFILE_RELEASE_DEBUG_ASSERTIONS=true \
	    $(if $(BRIEF),$(LESS_OPTIMISED))

soak: cli chaos-libs
	$(RUN_CASES) soak/ --steals $(SOAK_STEALS) $(SOAK_SEED:%=--seed %)

test-soak: cli chaos-libs
	$(RUN_CASES) soak/

# `make test-headers` tests include/, c-examples/ and the bitcode. HEADER_GCC, HEADER_GXX, HEADER_CLANG16 and
# HEADER_CLANG19 name other compilers.
test-headers: cli resources
	$(ABI_TESTS) headers/
