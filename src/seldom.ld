/* A page fault maps the neighbouring pages of a library too, up to the end of their segment. This
   moves the code that only a panic or a tool runs to a segment of its own, which stays on disk. */
SECTIONS {
    /* Like functions are merged, so one that everything uses may have any of the names below.
       And every run asks whether there is a trace. */
    .text.common : { *(.text.*raw_vec* .text.*5trace6thread* .text.*5trace7reserve*) }
} INSERT AFTER .text;

SECTIONS {
    /* Without the gap, GNU ld would make one segment of this and the data, writable and executable. */
    .text.seldom ALIGN(CONSTANT(MAXPAGESIZE)) + CONSTANT(MAXPAGESIZE) : {
        *(.text.*backtrace_rs* .text.*gimli* .text.*addr2line* .text.*miniz_oxide* .text.*rustc_demangle*)
        *(.text.*serde* .text.*zmij* .text.*6object* .text.*5tools5trace* .text.*btree* .text.*flt2dec*)
        *(.text.*caracal_common5names* .text.*4core5slice4sort* .text.*3fmt5float*)
        *(.text.*9work_span* .text.caracal_rt_measure_* .text.*dec2flt*)
        *(.text.*5sched9sanitizer* .text.*hashbrown* .text.*4core4hash* .text.*9panicking*)
        *(.text.*5tools5stats* .text.*5fault*handle*)
    }
} INSERT AFTER .bss;
