// Private: the view of a stream, for cilk/ostream_reducer.h and cilk/reducer_ostream.h.
//
// SPDX-License-Identifier: MIT
#ifndef CARACAL_OSTREAM_VIEW_HPP
#define CARACAL_OSTREAM_VIEW_HPP

#include <new>
#include <ostream>
#include <sstream>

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

} // namespace cilk

#endif
