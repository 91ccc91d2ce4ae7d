//! Finds out whether code that looks like a spin lock really waits.
//!
//! A serial run always finds a lock free, and so cannot tell `while (test_and_set(&busy));` from code that
//! ignores the answer. So the process is copied, once for each such place, and the copy is told that the
//! lock is held. If it goes on to release the lock regardless, that is no lock.
//!
//! The copy has no effect, since the kernel ends it at any system call that would have one.

use std::ffi::c_long;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// Enough to see a loop that first spins on a load.
const MOST_TRIES: u32 = 100;
const BARGES_IN: c_long = 7;

/// A copy's stores would be seen.
pub static HAS_SHARED_MEMORY: AtomicBool = AtomicBool::new(false);

/// What the copy watches.
pub struct Trial {
    lock: usize,
    tries: u32,
}

pub enum Outcome {
    /// This is the copy.
    Trying(Trial),
    BargesIn,
    /// It waited or gave up, or could not be tried.
    Trusted,
}

/// For a lock that the caller has just taken.
pub fn begin(lock: usize) -> Outcome {
    if HAS_SHARED_MEMORY.load(Relaxed) {
        return Outcome::Trusted;
    }
    // SAFETY: with no flags, `clone` is a `fork` that runs no handlers, sends no signal at its end, and is
    // hidden from the program's own `wait`.
    unsafe {
        let saved = *libc::__errno_location();
        let (copy, mut status) =
            (libc::syscall(libc::SYS_clone, 0usize, 0usize, 0usize, 0usize, 0usize), 0);
        if copy == 0 {
            if !confine() {
                end(0);
            }
            return Outcome::Trying(Trial { lock, tries: 0 });
        }
        while copy > 0
            && libc::waitpid(copy as libc::pid_t, &mut status, libc::__WCLONE) < 0
            && *libc::__errno_location() == libc::EINTR
        {}
        *libc::__errno_location() = saved;
        let barges_in =
            libc::WIFEXITED(status) && c_long::from(libc::WEXITSTATUS(status)) == BARGES_IN;
        if barges_in { Outcome::BargesIn } else { Outcome::Trusted }
    }
}

/// Leaves the process a second, and no system call but `exit` and those of `malloc`.
fn confine() -> bool {
    let step = |code: u32, k, jt, jf| libc::sock_filter { code: code as u16, jt, jf, k };
    let load = |offset| step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, offset, 0, 0);
    // A jump counts the steps that it skips.
    let is = |call, jt, jf| step(libc::BPF_JMP | libc::BPF_JEQ, call as u32, jt, jf);
    let (number, fourth_argument) = (0, 40);
    let mut filter = [
        load(number),
        is(libc::SYS_exit, 6, 0),
        is(libc::SYS_brk, 5, 0),
        is(libc::SYS_munmap, 4, 0),
        is(libc::SYS_mprotect, 3, 0),
        is(libc::SYS_mmap, 0, 3),
        load(fourth_argument),
        step(libc::BPF_JMP | libc::BPF_JSET, libc::MAP_ANONYMOUS as u32, 0, 1),
        step(libc::BPF_RET, libc::SECCOMP_RET_ALLOW, 0, 0),
        step(libc::BPF_RET, libc::SECCOMP_RET_KILL_PROCESS, 0, 0),
    ];
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr() };
    let (second, all) = (libc::rlimit { rlim_cur: 1, rlim_max: 1 }, u64::MAX);
    let (no, yes): (c_long, c_long) = (0, 1);
    // SAFETY: each takes what it is given here.
    unsafe {
        libc::setrlimit(libc::RLIMIT_CPU, &second) == 0
            && libc::prctl(libc::PR_SET_DUMPABLE, no) == 0
            && libc::syscall(libc::SYS_rt_sigprocmask, libc::SIG_BLOCK, &all, no, size_of_val(&all))
                == 0
            && libc::prctl(libc::PR_SET_NO_NEW_PRIVS, yes, no, no, no) == 0
            && libc::prctl(libc::PR_SET_SECCOMP, c_long::from(libc::SECCOMP_MODE_FILTER), &program)
                == 0
    }
}

pub fn end(status: c_long) -> ! {
    loop {
        // SAFETY: it ends the copy's only thread.
        unsafe { libc::syscall(libc::SYS_exit, status) };
    }
}

impl Trial {
    /// For each atomic operation.
    pub fn observe(&mut self, address: usize, stored: Option<u128>) {
        self.tries += u32::from(address == self.lock);
        if address == self.lock && stored == Some(0) {
            end(BARGES_IN);
        } else if self.tries == MOST_TRIES {
            end(0);
        }
    }
}
