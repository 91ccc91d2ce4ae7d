// Private to caracal/parallel.hpp: what stands behind CARACAL_SCOPE and CARACAL_SPAWN.
//
// A stock compiler's landing pads know nothing of Cilk, so no exception may leave a child or a
// scope's body. Each is caught where it arises, and the sync throws the serially earliest.
//
// SPDX-License-Identifier: MIT
#ifndef CARACAL_SCOPE_HPP
#define CARACAL_SCOPE_HPP

#include <atomic>
#include <cstdint>
#include <exception>
#include <functional>
#include <memory>
#include <optional>
#include <sched.h>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>

#include "arrays.h"
#include "tied.h"
// It replaces steps that the others define.
#include "checked_steps.h"

// Inlined at every optimisation level, into the function that owns the frame.
#define CARACAL_IN_FRAME __attribute__((always_inline))

#ifdef __cpp_exceptions
#define CARACAL_TRY try
#define CARACAL_CATCH catch (...)
#else
#define CARACAL_TRY if (true)
#define CARACAL_CATCH else
#endif

#ifdef CARACAL_CHECKS_RACES
#define CARACAL_IGNORE_RACES(edge) __tsan_ignore_thread_##edge()
extern "C" void __tsan_ignore_thread_begin(), __tsan_ignore_thread_end();
#else
#define CARACAL_IGNORE_RACES(edge) (void)0
#endif

extern "C" {
CARACAL_FUNCTION void caracal_rt_cxx_library(void (*)(), void (*)(), void (*)(), void (*)());
// Under names of our own, since <cxxabi.h> may declare them too.
CARACAL_FUNCTION void caracal_get_globals() __asm__("__cxa_get_globals");
CARACAL_FUNCTION void caracal_begin_catch() __asm__("__cxa_begin_catch");
CARACAL_FUNCTION void caracal_end_catch() __asm__("__cxa_end_catch");
}

namespace caracal::detail {

#ifdef __cpp_exceptions
// The C++ library may be hidden, or loaded after Caracal, which must find it to move exception state.
__attribute__((visibility("hidden"), used)) inline const bool has_introduced =
    (caracal_rt_cxx_library(caracal_get_globals, caracal_begin_catch, caracal_end_catch,
                            std::terminate),
     true);
#endif

// Whether a __PRETTY_FUNCTION__ names a scope's body and not a lambda inside one. Each enclosing
// function is followed by "::" and the next, and template arguments come last, in brackets.
constexpr bool is_scope_body(std::string_view name) {
    constexpr std::string_view parameter = "open_scope";
    for (auto at = name.find(parameter); at != name.npos; at = name.find(parameter, at + 1))
        if (name.find("::", at) >= name.find('[', at))
            return true;
    return false;
}

// Its memory would be on a stack that the sync frees.
template <bool InScope> struct alloca_check {
    static_assert(!InScope, CARACAL_MISPLACED_ALLOCA);
};
constexpr bool is_users_scope(std::string_view name) {
    return name.find("caracal::detail::open_scope") != name.npos && is_scope_body(name);
}
#define __builtin_alloca(...)                                                                      \
    __builtin_alloca((__VA_ARGS__) + 0 * sizeof(::caracal::detail::alloca_check<                   \
                                                ::caracal::detail::is_users_scope(__PRETTY_FUNCTION__)>))

// No trait tells how a lambda captures, but a reference member denies a class standard layout,
// and a closure cannot be assigned.
template <class T> CARACAL_IN_FRAME constexpr void refuse_reference_captures() {
    static_assert(std::is_standard_layout_v<T> || std::is_move_assignable_v<T>,
                  "caracal: a spawned lambda must not capture by reference, because the parent "
                  "moves on; capture plain values and pointers, and pass the rest as arguments");
}

// The earliest exception in a scope. Strands that run side by side may offer theirs at once.
class first_failure {
  public:
    // Call it from a handler. Of two at one position, the first offered is the earlier.
    CARACAL_CHECKED_NAME __attribute__((noinline, cold)) void offer(std::uint64_t position) noexcept {
        std::exception_ptr offered = std::current_exception();
        if (!offered)
            std::terminate(); // not C++'s: a thread's cancellation, say
        CARACAL_IGNORE_RACES(begin);
        while (locked_.exchange(true, std::memory_order_acquire))
            sched_yield();
        if (!exception_ || position < position_) {
            position_ = position;
            std::swap(exception_, offered);
        }
        locked_.store(false, std::memory_order_release);
        CARACAL_IGNORE_RACES(end);
    }

    // Only for a synced scope.
    void throw_if_any() {
        if (CARACAL_UNLIKELY(exception_))
            rethrow();
    }

  private:
    [[noreturn]] __attribute__((noinline, cold)) void rethrow() {
        std::rethrow_exception(std::exchange(exception_, nullptr));
    }

    std::exception_ptr exception_;
    std::uint64_t position_ = 0;
    std::atomic<bool> locked_{false};
};

// A function with its own copies of the arguments.
template <class Function, class... Arguments> struct call {
    Function function;
    std::tuple<Arguments...> arguments;

    CARACAL_IN_FRAME void operator()() {
        (void)std::apply(std::move(function), std::move(arguments));
    }
};

struct assign_result {
    template <class Result, class... Call> void operator()(Result *result, Call &&...call) const {
        *result = std::invoke(std::forward<Call>(call)...);
    }
};

class open_scope {
  public:
    open_scope() {}
    open_scope(const open_scope &) = delete;
    ~open_scope() {}

    template <bool InOwnBody> CARACAL_IN_FRAME open_scope &own() {
        static_assert(InOwnBody, "caracal: a lambda cannot spawn or sync in the scope around it; "
                                 "give it a CARACAL_SCOPE of its own");
        return *this;
    }

    template <class Function, class... Arguments>
    CARACAL_IN_FRAME void spawn(Function &&function, Arguments &&...arguments) {
        using copy = std::decay_t<Function>;
        refuse_reference_captures<copy>();
        static_assert(std::is_invocable_v<copy, std::decay_t<Arguments>...>,
                      "caracal: the function cannot be called on copies of these arguments; "
                      "pass a pointer or std::ref where it takes a reference");
        start(call<copy, std::decay_t<Arguments>...>{
            std::forward<Function>(function),
            std::tuple<std::decay_t<Arguments>...>(std::forward<Arguments>(arguments)...)});
    }

    template <class Result, class Function, class... Arguments>
    CARACAL_IN_FRAME void spawn_into(Result &result, Function &&function,
                                     Arguments &&...arguments) {
        refuse_reference_captures<std::decay_t<Function>>();
        spawn(assign_result{}, std::addressof(result), std::forward<Function>(function),
              std::forward<Arguments>(arguments)...);
    }

    CARACAL_IN_FRAME void sync() {
        caracal_sync_scope(&frame_, &base_);
        if (CARACAL_UNLIKELY(frame_.state & has_ledger))
            ledger_.failure.throw_if_any();
    }

    // The three steps of CARACAL_SCOPE_FUNCTION.
    CARACAL_IN_FRAME caracal_frame *frame() { return &frame_; }
    CARACAL_IN_FRAME std::uintptr_t *base() { return &base_; }

    __attribute__((noinline, cold)) void fail_here() noexcept {
        ledger &own = open_ledger();
        own.failure.offer(own.position);
    }

    CARACAL_IN_FRAME void close() {
        CARACAL_MEASURE(sync, &frame_);
        if (CARACAL_UNLIKELY(frame_.state)) {
            caracal_leave_scope(&frame_, &base_);
            // Throwing empties the ledger, so it never needs its destructor.
            if (frame_.state & has_ledger)
                ledger_.failure.throw_if_any();
        }
    }

  private:
    // Exposed children take the odd positions in serial order, and whatever the scope's own
    // strand runs between them the even ones.
    struct ledger {
        std::uint64_t position = 0;
        first_failure failure;

        std::uint64_t place_child() { return (position += 2) - 1; }
    };
    static constexpr std::uint32_t has_ledger = CARACAL_FIRST_FREE_BIT;

    // Most scopes expose nothing and throw nothing, and do not pay for a ledger.
    ledger &open_ledger() noexcept {
        if (__builtin_expect(!(frame_.state & has_ledger), 1)) {
            frame_.state |= has_ledger;
            ::new (&ledger_) ledger;
        }
        return ledger_;
    }

    template <class Call> CARACAL_IN_FRAME void start(Call &&call) {
        CARACAL_MEASURE(spawn, &frame_);
        if (caracal_should_expose() && caracal_is_stack_pointer(&base_)) {
            // A second copy, so that the hidden path can keep the first in registers.
            Call exposed(std::move(call));
            caracal_rt_save_and_call(&frame_, &exposed, child<Call>, caracal_headroom());
            caracal_note_stack_pointer(&base_);
        } else {
            CARACAL_TRY { call(); }
            CARACAL_CATCH { fail_here(); }
        }
        CARACAL_MEASURE(return, &frame_);
    }

    // The call moves to this stack before the push, and is destroyed before the pop.
    template <class Call>
    CARACAL_CHECKED_NAME static int child(caracal_frame *parent, void *exposed) noexcept {
        if (CARACAL_IS_TIED)
            return tied_child<Call>(parent, exposed);
        ledger &shared = reinterpret_cast<open_scope *>(parent)->open_ledger();
        const std::uint64_t position = shared.place_child();
        bool pushed = false;
        CARACAL_TRY {
            Call call(std::move(*static_cast<Call *>(exposed)));
            caracal_push(parent);
            pushed = true;
            call();
        }
        CARACAL_CATCH { shared.failure.offer(position); }
        if (pushed)
            caracal_pop(parent, nullptr);
        return 0;
    }

    // The same in a tied scope. The thread that runs the call also destroys it.
    template <class Call>
    __attribute__((noinline)) static int tied_child(caracal_frame *parent, void *exposed) noexcept {
        struct moved {
            ledger &shared;
            const std::uint64_t position;
            std::optional<Call> call;

            static int run(caracal_frame *, void *argument) noexcept {
                moved &own = *static_cast<moved *>(argument);
                CARACAL_TRY {
                    const std::unique_ptr<moved, void (*)(moved *)> guard(&own, [](moved *it) { it->call.reset(); });
                    (*own.call)();
                }
                CARACAL_CATCH { own.shared.failure.offer(own.position); }
                return 0;
            }
        };
        ledger &shared = reinterpret_cast<open_scope *>(parent)->open_ledger();
        moved own{shared, shared.place_child(), std::nullopt};
        CARACAL_TRY { own.call.emplace(std::move(*static_cast<Call *>(exposed))); }
        CARACAL_CATCH { shared.failure.offer(own.position); }
        return own.call ? caracal_spawn_tied(parent, moved::run, &own) : 0;
    }

    caracal_frame frame_; // first, so that a child finds the scope from it
    union {
        ledger ledger_;
    };
    std::uintptr_t base_;
};

// A scope's body captures only by reference, so its closure is a few addresses. Up to four are
// passed one by one and stay in registers, which makes a small scope faster. They are no parameter
// pack, because libstdc++ cannot demangle a lambda that has one.
template <class Body> union closure {
    static_assert(std::is_trivially_copy_constructible_v<Body>);
    static constexpr std::size_t bytes = std::is_empty_v<Body> ? 0 : sizeof(Body);
    static constexpr bool is_small = bytes <= 4 * sizeof(void *);

    CARACAL_IN_FRAME closure(void *a, void *b, void *c, void *d, const Body *whole) {
        void *const words[] = {a, b, c, d};
        const void *from = words;
        __builtin_memcpy(static_cast<void *>(&body), is_small ? from : whole, bytes);
    }

    Body body;
};

// The function that owns a scope's frame. It is written out at each scope, so that it is compiled
// for the same target as the body that it inlines. It is never inlined itself: clang would restore
// the stack pointer after a nested scope's alloca at the end of the outer body, which may be on
// another stack by then.
#define CARACAL_SCOPE_FUNCTION                                                                     \
    [](void *caracal_a, void *caracal_b, void *caracal_c, void *caracal_d,                         \
       const auto *caracal_whole) __attribute__((noinline)) {                                      \
        ::caracal::detail::closure caracal_closure(caracal_a, caracal_b, caracal_c, caracal_d,     \
                                                   caracal_whole);                                 \
        ::caracal::detail::open_scope caracal_own;                                                 \
        CARACAL_ENTER(caracal_own.frame(), caracal_own.base());                                    \
        CARACAL_TRY { caracal_closure.body(caracal_own); }                                         \
        CARACAL_CATCH { caracal_own.fail_here(); }                                                 \
        caracal_own.close();                                                                       \
    }

// The left side of the assignment that CARACAL_SCOPE makes of its body.
template <class Function> struct run_scope {
    Function function;

    template <class Body> CARACAL_IN_FRAME void operator=(const Body &body) const {
        void *words[4] = {};
        if constexpr (closure<Body>::is_small)
            __builtin_memcpy(words, &body, closure<Body>::bytes);
        function(words[0], words[1], words[2], words[3], closure<Body>::is_small ? nullptr : &body);
    }
};
template <class Function> run_scope(Function) -> run_scope<Function>;

} // namespace caracal::detail

#endif
