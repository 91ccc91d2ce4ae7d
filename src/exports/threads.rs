//! What `companions/threads.c` asks before it starts a thread. The libraries do not export it.

use crate::sched::strand::number;
use crate::{lifecycle, settings, stack};

#[repr(C)]
struct Room {
    size: usize,
    is_executable: bool,
}

/// Gives the stack that a new thread needs beyond what it asked for, in case it enters unannounced. None under
/// a limit on memory, where the program may need the address space.
#[unsafe(no_mangle)]
extern "C" fn caracal_prepare_for_thread(is_ours: bool) -> Room {
    if !is_ours {
        number::expect_callers();
    }
    let is_wanted = lifecycle::tests_entry_flag() && !stack::is_limited();
    let size = is_wanted.then(|| settings::stack_size().next_multiple_of(stack::page_size()));
    Room { size: size.unwrap_or(0), is_executable: stack::are_executable() }
}
