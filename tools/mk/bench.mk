# `make bench REFERENCE=/path/to/libopencilk.so.1 [BENCH_ARGS=...]` compares Caracal with that
# runtime: see tools/bench/README.md. `make test-bench` checks the benchmark itself, and times nothing.

REFERENCE ?=
BENCH_ARGS ?=
# The other contenders to build. tbb needs libtbb-dev, and openmp needs libomp-16-dev.
# PARLAY is a checkout of ParlayLib.
PARLAY ?=
BENCH_PEERS ?= tbb openmp gomp header-gcc header-g++ header-clang++ c++ rust-peers $(if $(PARLAY),parlay)
BENCH_CC ?= clang-16

BENCH := $(BUILD)/bench
BENCH_CFLAGS := -O3 -falign-functions=64 -falign-loops=64 -Wall -Wextra -Werror -Itools/bench/programs
BENCH_HEADERS := $(addprefix tools/bench/programs/,harness.h compared.h loops.h)
BENCH_IDIOMS := tools/bench/programs/idioms.c tools/bench/programs/idioms.h
BENCH_CXX_INPUTS = -x c++ $(filter %.cpp %.c,$^) -x none $(filter %.o,$^)
BENCH_COMMON := $(BENCH)/harness.o $(BENCH)/compared.o $(BENCH)/loops.o
BENCH_PACKAGE := -p caracal-tools --no-default-features --features bench
BENCH_PATHS := --build $(BUILD) --runtime $(LIB)

ifneq ($(filter bench,$(MAKECMDGOALS)),)
ifeq ($(strip $(REFERENCE)),)
$(error make bench needs a runtime to compare with: REFERENCE=/path/to/libopencilk.so.1, from \
    OpenCilk 2.0, 2.1 or 3.0)
endif
endif

$(BENCH):
	@mkdir -p $@

$(BENCH_COMMON): $(BENCH)/%.o: tools/bench/programs/%.c $(BENCH_HEADERS) | $(BENCH)
	@$(BENCH_CC) $(BENCH_CFLAGS) -c $< -o $@

$(BENCH)/tbb: tools/bench/peers/tbb.cpp $(BENCH_IDIOMS) $(BENCH_COMMON)
	@$(BENCH_CC) --driver-mode=g++ -std=c++17 -DBENCH_TBB $(BENCH_CFLAGS) $(BENCH_CXX_INPUTS) -ltbb -o $@

$(BENCH)/openmp: tools/bench/peers/openmp.c $(BENCH_IDIOMS) $(BENCH_COMMON)
	@$(BENCH_CC) -fopenmp $(BENCH_CFLAGS) $(filter-out %.h,$^) -o $@

$(BENCH)/gomp: tools/bench/peers/openmp.c $(BENCH_IDIOMS) $(BENCH_COMMON)
	@gcc -fopenmp $(BENCH_CFLAGS) $(filter-out %.h,$^) -o $@

$(BENCH)/parlay: tools/bench/peers/parlay.cpp $(BENCH_IDIOMS) $(BENCH)/harness.o $(BENCH)/loops.o
	@$(BENCH_CC) --driver-mode=g++ -std=c++17 -isystem '$(PARLAY)/include' -DBENCH_PARLAY $(BENCH_CFLAGS) \
	    $(BENCH_CXX_INPUTS) -pthread -o $@

$(BENCH)/header-g++ $(BENCH)/lambdas-g++.o: BENCH_CXX = g++
$(BENCH)/header-clang++ $(BENCH)/lambdas-clang++.o: BENCH_CXX = $(BENCH_CC) --driver-mode=g++
$(BENCH)/c++: BENCH_CXX = CARACAL_CLANG=$(BENCH_CC) $(CLI)-c++
$(BENCH)/c++: $(CLI)
$(addprefix $(BENCH)/,header-g++ header-clang++ c++): tools/bench/programs/fib.cpp $(BENCH)/harness.o \
    $(shell find include -type f) | cli
	@$(BENCH_CXX) -std=c++17 -Iinclude $(BENCH_CFLAGS) $(filter %.cpp %.o,$^) -L$(LIB) -lopencilk -o $@

$(BENCH)/header-g++ $(BENCH)/header-clang++: $(BENCH)/header-%: $(BENCH)/lambdas-%.o
$(BENCH)/lambdas-g++.o $(BENCH)/lambdas-clang++.o: tools/bench/programs/lambdas.cpp $(BENCH_HEADERS) \
    $(shell find include -type f) | $(BENCH)
	@$(BENCH_CXX) -std=c++17 -Iinclude $(BENCH_CFLAGS) -O2 -c $< -o $@

$(BENCH)/header-gcc: tools/bench/programs/compared_cilk.c $(BENCH_COMMON) $(shell find include -type f) | libs
	@gcc -DBENCH_HEADER -Iinclude $(BENCH_CFLAGS) $(filter %.c %.o,$^) -L$(LIB) -lopencilk -o $@

# `make test` times nothing, and does not optimise them.
$(BENCH)/rust-peers: FORCE | $(BENCH) $(if $(BRIEF),cli)
	$(CARGO) rustc --quiet $(if $(BRIEF),,--release) -p caracal-bench-peers -- -C llvm-args=-align-loops=64
	@install -C $(CARGO_TARGET_DIR)/$(if $(BRIEF),debug,release)/rust-peers $@

# The path goes through the environment, so that the shell takes none of it for syntax.
.PHONY: bench test-bench
bench: export BENCH_REFERENCE = $(patsubst ~/%,$(HOME)/%,$(strip $(REFERENCE)))
bench: cli resources $(BENCH_PEERS:%=$(BENCH)/%)
	@$(CARGO) run --profile tools $(BENCH_PACKAGE) --bin bench -- $(BENCH_PATHS) \
	    --reference "$$BENCH_REFERENCE" $(BENCH_ARGS)

# The case builds the driver too, as `make test` already has.
check: test-bench
test-bench: cli resources $(BENCH_PEERS:%=$(BENCH)/%)
	$(if $(BRIEF),,$(RUN_CASES) bench/)
	$(CARGO_TARGET_DIR)/debug/bench $(BENCH_PATHS) --check
