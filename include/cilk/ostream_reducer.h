/* cilk::ostream_reducer<Char>: a stream whose output comes out in serial order, whichever
 * strands write to it.
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_CILK_OSTREAM_REDUCER_H
#define CARACAL_CILK_OSTREAM_REDUCER_H
#ifdef __cplusplus

#include <new>
#include <ostream>
#include <sstream>

#include "../caracal/hyperobject.h"

namespace cilk {

/* The leftmost view writes straight to the target. Every other one holds its text back. */
template <typename Char, typename Traits>
class ostream_view : public std::basic_ostream<Char, Traits> {
    using stream = std::basic_ostream<Char, Traits>;

  public:
    ostream_view() : stream(nullptr) { this->rdbuf(&held_back_); }

    ostream_view(const stream &target) : stream(target.rdbuf()) {
        this->setstate(target.rdstate());
        this->flags(target.flags());
    }

    /* Appends what `later` has held back. */
    void reduce(ostream_view *later) {
        const auto text = later->held_back_.str();
        this->write(text.data(), static_cast<std::streamsize>(text.size()));
    }

    static void identity(void *view) { ::new (view) ostream_view; }

    static void reduce(void *left, void *right) {
        auto *later = static_cast<ostream_view *>(right);
        static_cast<ostream_view *>(left)->reduce(later);
        later->~ostream_view();
    }

  private:
    std::basic_stringbuf<Char, Traits> held_back_;
};

template <typename Char, typename Traits = std::char_traits<Char>>
using ostream_reducer = ostream_view<Char, Traits>
    CARACAL_HYPEROBJECT(&ostream_view<Char, Traits>::identity, &ostream_view<Char, Traits>::reduce);

} // namespace cilk

#endif
#endif
