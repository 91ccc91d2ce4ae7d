//! Finds out whether code that takes a lock by a `trylock` or an atomic operation heeds the answer.
//!
//! A serial run always finds a lock free, and so cannot tell `while (test_and_set(&busy));` from code that
//! ignores the answer. So the process is copied, once for each such place, and the copy is told that the
//! lock is held. If it goes on to release the lock regardless, that is no lock.
//!
//! The copy has no effect, since it has no shared memory, and the kernel ends it at any system call that
//! would have one. A trial can only add reports: without a verdict the lock is trusted, as the summary says.

use std::ffi::c_long;
use std::fs::File;
use std::io::Read;
use std::ops::Range;

/// Enough to see a loop that first spins on a load.
const MOST_TRIES: u32 = 100;
const BARGES_IN: c_long = 7;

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
    // SAFETY: with no flags, `clone` is a `fork` that runs no handlers, sends no signal at its end, and is
    // hidden from the program's own `wait`.
    unsafe {
        let saved = *libc::__errno_location();
        let (copy, mut status) =
            (libc::syscall(libc::SYS_clone, 0usize, 0usize, 0usize, 0usize, 0usize), 0);
        if copy == 0 {
            if !(unmap_shared_memory() && confine()) {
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

/// In the copy, which has one thread and so a steady list. It takes no lock, since another thread of the
/// original may have held any.
fn unmap_shared_memory() -> bool {
    let Ok(mut maps) = File::open("/proc/self/maps") else { return false };
    let (mut text, mut kept) = ([0; 8192], 0);
    while let Ok(count) = maps.read(&mut text[kept..]) {
        let end = kept + count;
        let whole = text[..end].iter().rposition(|&byte| byte == b'\n').map_or(0, |at| at + 1);
        for bytes in text[..whole].split(|&byte| byte == b'\n').filter_map(shared_mapping) {
            // SAFETY: the detector has no such mapping, and a fault only ends the copy.
            unsafe { libc::munmap(bytes.start as *mut _, bytes.len()) };
        }
        text.copy_within(whole..end, 0);
        kept = end - whole;
        if count == 0 {
            return kept == 0;
        }
    }
    false
}

/// For a line such as `7f00-7f80 rw-s ...`.
fn shared_mapping(line: &[u8]) -> Option<Range<usize>> {
    let mut words = line.split(|byte| b"- ".contains(byte));
    let mut address = || usize::from_str_radix(str::from_utf8(words.next()?).ok()?, 16).ok();
    let access = line.split(|&byte| byte == b' ').nth(1)?;
    Some(address()?..address()?).filter(|_| access.ends_with(b"s"))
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
        // The signal is blocked, so this kills too, but leaves nothing in the system's log.
        step(libc::BPF_RET, libc::SECCOMP_RET_TRAP, 0, 0),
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
    /// For each lock that a library has granted.
    pub fn observe_lock(&self, address: usize) {
        if address == self.lock {
            end(0);
        }
    }

    /// For each atomic operation. An unlock counts as a store of zero.
    pub fn observe(&mut self, address: usize, stored: Option<u128>) {
        self.tries += u32::from(address == self.lock);
        if address == self.lock && stored == Some(0) {
            end(BARGES_IN);
        } else if self.tries == MOST_TRIES {
            end(0);
        }
    }
}
