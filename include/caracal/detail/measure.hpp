// Private to caracal/parallel.hpp: how a measured `parallel_for` or `invoke` learns where it is called.
//
// SPDX-License-Identifier: MIT
#ifndef CARACAL_MEASURE_HPP
#define CARACAL_MEASURE_HPP

#include <cstdint>
#include <memory>
#include <type_traits>

#include "measure.h"

namespace caracal::detail {

struct place {
    const char *file;
    unsigned line;
};

// While it lasts, time belongs to that place.
class measured_loop {
  public:
    measured_loop(place at, bool is_invoke) {
        if (CARACAL_IS_MEASURING)
            caracal_rt_measure_loop(this, at.file, at.line, is_invoke);
    }
    measured_loop(const measured_loop &) = delete;
    ~measured_loop() { CARACAL_MEASURE(sync, this); }
};

// No default argument can follow a pack, so `invoke` gets its place by converting its first argument.
class placed_call {
  public:
    template <class Call>
    placed_call(Call &&call, place from = {__builtin_FILE(), __builtin_LINE()})
        : at(from), address_(reinterpret_cast<std::uintptr_t>(std::addressof(call))),
          run_([](std::uintptr_t address) {
              (void)(*reinterpret_cast<std::remove_reference_t<Call> *>(address))();
          }) {}

    void operator()() const { run_(address_); }

    place at;

  private:
    std::uintptr_t address_;
    void (*run_)(std::uintptr_t);
};

} // namespace caracal::detail

#endif
