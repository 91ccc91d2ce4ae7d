//! The stretches of earlier runs, for `caracal scale --predict`.
//!
//! An interrupt lengthens whichever stretch it lands in, and the span finds the worst of those. It
//! seldom lands in the same one twice, so each stretch counts with the least that it has ever taken.
//!
//! One run cannot tell a stall from a long task. Clipping each task to its site's median would give an uneven
//! loop three times its parallelism, and a count of basic blocks knows nothing of the time in `memset`.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// 128 MiB of them. Later stretches count as they are.
const MOST: usize = 1 << 24;
/// A stretch is one word: nanoseconds in these bits, and its place in the computation in the others.
const LENGTH_BITS: u32 = 48;
const LENGTH: u64 = (1 << LENGTH_BITS) - 1;

pub struct Earlier {
    file: PathBuf,
    stretches: Vec<u64>,
    /// How many this run has had.
    count: usize,
    has_differed: bool,
}

impl Earlier {
    /// A script may run several measured programs, so each command line has a file in the folder, and
    /// another for each time that it comes again. A file in `taken`, which is empty when a run begins,
    /// says that a process has had that name.
    pub fn read(folder: &Path) -> Earlier {
        let mut hasher = DefaultHasher::new();
        std::env::args_os().for_each(|word| word.hash(&mut hasher));
        let is_free = |name: &String| {
            let mark = fs::File::create_new(folder.join("taken").join(name));
            !mark.is_err_and(|error| error.kind() == ErrorKind::AlreadyExists)
        };
        let mut names = (0u32..).map(|time| format!("{:x}.{time}", hasher.finish()));
        let file = folder.join(names.find(is_free).unwrap_or_default());
        let bytes = fs::read(&file).unwrap_or_default();
        let stretches = bytes.as_chunks().0.iter().map(|&it| u64::from_ne_bytes(it)).collect();
        Earlier { file, stretches, count: 0, has_differed: false }
    }

    /// Gives the length with which this run's next stretch counts.
    pub fn least(&mut self, length: i64, place: u16) -> i64 {
        let (index, word) = (self.count, u64::from(place) << LENGTH_BITS | length as u64 & LENGTH);
        self.count += 1;
        match self.stretches.get_mut(index) {
            Some(earlier) if *earlier >> LENGTH_BITS == u64::from(place) => {
                *earlier = word.min(*earlier);
                return (*earlier & LENGTH) as i64;
            }
            Some(_) => {
                self.has_differed = true;
                self.stretches.truncate(index);
            }
            None => {}
        }
        self.stretches.extend((index < MOST).then_some(word));
        length
    }

    /// Says whether every stretch has been compared, and kept for the next run.
    pub fn save(self) -> bool {
        let bytes = Vec::from_iter(self.stretches.iter().flat_map(|it| it.to_ne_bytes()));
        let is_saved =
            crate::report::without_write_signals(|| fs::write(&self.file, bytes)).is_ok();
        is_saved && !self.has_differed && self.count == self.stretches.len()
    }
}
