# `make examples` builds c-examples/ into $(BUILD)/examples.
# `make run [EXAMPLE=fib] [ARGS=40]` runs one of them with one worker and with all.

PUBLIC_HEADERS := $(shell find include -type f)
EXAMPLES := $(patsubst c-examples/%.c,$(BUILD)/examples/%,$(wildcard c-examples/*.c))
EXAMPLE ?= nqueens
EXAMPLE_CFLAGS ?= -O2 -g -Wall -Wextra -Werror

# `caracal cc` builds those in keywords, unless CILK_FLAGS is for another compiler, as in
# `make examples CC=/opt/opencilk/bin/clang CILK_FLAGS=-fopencilk`. With no clang they are serial.
KEYWORD_EXAMPLES := $(addprefix $(BUILD)/examples/,cilk_fib cilk_quicksort primes)
ifeq ($(origin CILK_FLAGS),undefined)
ifneq ($(shell for name in clang $$(seq -f clang-%g 16 30); do command -v $$name; done; true),)
$(KEYWORD_EXAMPLES): $(BUILD)/examples/%: c-examples/%.c c-examples/example.h $(PUBLIC_HEADERS) | cli
	@mkdir -p $(@D)
	$(BUILD)/bin/caracal cc $(EXAMPLE_CFLAGS) $< -o $@
endif
endif
CILK_FLAGS ?= -include cilk/cilk_stub.h

.PHONY: examples run
all: examples
examples: $(EXAMPLES)

$(BUILD)/examples/%: c-examples/%.c c-examples/example.h $(PUBLIC_HEADERS) | libs
	@mkdir -p $(@D)
	$(CC) $(EXAMPLE_CFLAGS) $(CILK_FLAGS) -Iinclude $< -o $@ \
	    -L$(LIB) -Wl,-rpath,'$$ORIGIN/../lib' -lopencilk

run: $(BUILD)/examples/$(EXAMPLE)
	@c-examples/speedup.sh $(LIB)/libopencilk.so.1 $< $(ARGS)
