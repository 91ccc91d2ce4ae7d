//! Names each spawn and loop of a file that is built to measure its work and span.

use crate::source::lexer::Source;
use crate::source::writer::Writer;

const PLACE: &str = "__builtin_FILE(), __builtin_LINE()";

/// Whether include/caracal/detail/measure.h has declared what the code below calls.
pub fn is_wanted(source: &Source) -> bool {
    (0..source.len()).any(|i| source.at(i) == "caracal_end_measured_loop")
}

/// For the start of a spawned statement. The prelude's belong to the loop that is running.
pub fn name_spawn(out: &mut Writer, source: &Source, start: usize) {
    if !source.diagnose(start, "").place.starts_with("<caracal>") {
        out.at(start)
            .code(format!("if (caracal_rt_is_measuring) caracal_rt_measure_site(0, {PLACE});"));
    }
}

/// The loop lasts to the end of the block that this is written in.
pub fn name_loop(out: &mut Writer, start: usize) {
    out.at(start).code(format!(
        "char __caracal_measured __attribute__((cleanup(caracal_end_measured_loop))); \
         if (caracal_rt_is_measuring) caracal_rt_measure_loop(&__caracal_measured, {PLACE}, 0);"
    ));
}
