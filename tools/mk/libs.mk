# The runtime and its three companions, shared and static, under OpenCilk's names, and the race detector.

# For a cross build, set RUST_TARGET, and CROSS to the prefix of that target's gcc and binutils.
RUST_TARGET ?=
CROSS ?=
FEATURES ?=

LIB_CC := $(if $(CROSS),$(CROSS)gcc,$(CC))
RUST_OUT := $(CARGO_TARGET_DIR)/$(if $(RUST_TARGET),$(RUST_TARGET)/)release
COMPANIONS := personality-c personality-cpp pedigrees
LIBRARIES := libopencilk $(COMPANIONS:%=libopencilk-%) libopencilk-asan \
	libopencilk-asan-personality-c libopencilk-asan-personality-cpp libopencilk-pedigrees-asan
LIBRARY_FILES := $(foreach suffix,.so.1 .so .a,$(LIBRARIES:%=$(LIB)/%$(suffix)))
COMPANION_CFLAGS := -O2 -fPIC -fexceptions -Wall -Wextra -Werror -Iinclude

.PHONY: libs runtime
libs: runtime $(LIB)/libcaracal-cilksan.so
runtime: $(LIBRARY_FILES)

$(RUST_OUT)/libopencilk.so: FORCE
	$(CARGO) build --release $(CARGO_FLAGS) $(RUST_TARGET:%=--target %) $(FEATURES:%=--features %)

$(RUST_OUT)/libcaracal_cilksan.so: FORCE
	$(CARGO) build --release -p caracal-detector $(CARGO_FLAGS) $(RUST_TARGET:%=--target %)

$(LIB)/libcaracal-cilksan.so: $(RUST_OUT)/libcaracal_cilksan.so | $(LIB)
	install $< $@

$(LIB) $(BUILD)/obj:
	mkdir -p $@

# One object in which only the exported symbols are global, so that it links beside any other Rust
# library. Cargo's own shared library says which those are. Embedded bitcode is dropped because a
# linker's LTO plug-in would try to read it.
$(BUILD)/obj/rust.o: $(RUST_OUT)/libopencilk.so | $(BUILD)/obj
	$(CROSS)nm --dynamic --defined-only --format=just-symbols $< > $@.symbols
	$(CROSS)objcopy --remove-section=.llvmbc --remove-section=.llvmcmd $(RUST_OUT)/libopencilk.a $@.a
	$(CROSS)ld -r --gc-sections --force-group-allocation $$(sed 's/^/-u /' $@.symbols) $@.a -o $@
	$(CROSS)objcopy --strip-debug --keep-global-symbols=$@.symbols $@

$(BUILD)/obj/threads.o: src/companions/threads.c | $(BUILD)/obj
	$(LIB_CC) $(COMPANION_CFLAGS) -c $< -o $@

# With the original's SONAME, a preloaded Caracal keeps the original from loading at all. Workers,
# thread-local variables and handlers outlive a `dlclose`.
LINK_RUNTIME = rm -f $@ && $(LIB_CC) -shared -shared-libgcc -T src/seldom.ld $(filter %.o,$^) -o $@ \
    -Wl,-soname,libopencilk.so.1,-z,nodelete,-z,relro,-z,now,-z,noexecstack,-z,defs,--gc-sections \
    -Wl,--as-needed -pthread -ldl

# Linkers read this one, which lacks our pthread_create. Otherwise a program that only starts threads
# would come to need the library.
$(LIB)/libopencilk.so: $(BUILD)/obj/runtime-shared.o src/seldom.ld | $(LIB)
	$(LINK_RUNTIME)

$(LIB)/libopencilk.so.1: $(BUILD)/obj/rust.o $(BUILD)/obj/threads.o $(LIB)/libopencilk.so
	$(LINK_RUNTIME)

$(BUILD)/obj/runtime-shared.o: $(BUILD)/obj/rust.o
	$(CROSS)objcopy -L caracal_prepare_for_thread $< $@

# The static library's __gmon_start__ stays private, where it cannot clash with the C library's.
$(BUILD)/obj/runtime.o: $(BUILD)/obj/runtime-shared.o
	$(CROSS)objcopy -L __gmon_start__ $< $@
	$(CROSS)objcopy --redefine-sym __gmon_start__=caracal_gmon_start \
	    --redefine-sym Cilk_set_return=caracal_archive_returned \
	    -W __cilkrts_need_to_cilkify -W caracal_v4_hide_from -W __pedigree_dprng_m_array \
	    -W caracal_rt_plain_scopes $@

# src/companions/archive.c says what these are for.
ARCHIVE_MEMBERS := $(foreach name,entry_flag hide_from multipliers plain_scopes set_return,$(BUILD)/obj/member-$(name).o)
$(BUILD)/obj/member-%.o: src/companions/archive.c | $(BUILD)/obj
	$(LIB_CC) $(COMPANION_CFLAGS) -DMEMBER_$* -c $< -o $@

$(BUILD)/obj/personality-cpp.o: COMPANION_CFLAGS += -DCARACAL_PERSONALITY_CPP
$(BUILD)/obj/personality-c.o $(BUILD)/obj/personality-cpp.o: src/companions/personality.c | $(BUILD)/obj
	$(LIB_CC) $(COMPANION_CFLAGS) -c $< -o $@

$(BUILD)/obj/pedigrees.o: src/companions/pedigrees.c include/caracal/abi.h | $(BUILD)/obj
	$(LIB_CC) $(COMPANION_CFLAGS) -c $< -o $@

$(LIB)/libopencilk.a: $(ARCHIVE_MEMBERS) $(BUILD)/obj/runtime.o | $(LIB)
	rm -f $@
	$(CROSS)ar rcs $@ $^

$(COMPANIONS:%=$(LIB)/libopencilk-%.a): $(LIB)/libopencilk-%.a: $(BUILD)/obj/%.o | $(LIB)
	$(CROSS)ar rcs $@ $<

# The C++ personality comes from whichever C++ library the program has, so none is linked here.
# Debian's policy has every library name the C library.
$(COMPANIONS:%=$(LIB)/libopencilk-%.so.1): $(LIB)/libopencilk-%.so.1: $(BUILD)/obj/%.o $(LIB)/libopencilk.so.1
	$(LIB_CC) -shared -shared-libgcc -Wl,-soname,$(@F),-z,nodelete,-rpath,'$$ORIGIN' $^ -o $@ \
	    -Wl,--push-state,--no-as-needed -lc -Wl,--pop-state

$(LIB)/%.so: | $(LIB)/%.so.1
	ln -sf $(@F).1 $@

# OpenCilk has separate libraries for AddressSanitizer. Ours serve both, under both names.
$(LIB)/libopencilk-asan%: | $(LIB)/libopencilk%
	ln -sf libopencilk$* $@

$(LIB)/libopencilk-pedigrees-asan%: | $(LIB)/libopencilk-pedigrees%
	ln -sf libopencilk-pedigrees$* $@
