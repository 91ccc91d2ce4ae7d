//! Texts that are kept from one run to the next. An entry that is missing or damaged is only made again.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn folder() -> Option<PathBuf> {
    let given = env::var_os("XDG_CACHE_HOME").map(PathBuf::from).filter(|it| it.is_absolute());
    Some(given.or(env::home_dir().map(|it| it.join(".cache")))?.join("caracal"))
}

/// An entry's first line.
fn checksum(key: u64, text: &str) -> String {
    format!("{:016x}\n", digest((key, text)))
}

pub fn read(key: u64) -> Option<String> {
    let entry = fs::read_to_string(folder()?.join(format!("{key:016x}"))).ok()?;
    let (_, text) = entry.split_once('\n')?;
    entry.starts_with(&checksum(key, text)).then(|| text.into())
}

/// With nowhere to write, nothing is kept.
pub fn write(key: u64, text: &str) {
    let write_in = |folder: PathBuf| -> io::Result<()> {
        fs::create_dir_all(&folder)?;
        let mut file = tempfile::NamedTempFile::new_in(&folder)?;
        file.write_all((checksum(key, text) + text).as_bytes())?;
        file.persist(folder.join(format!("{key:016x}")))?;
        Ok(())
    };
    _ = folder().map(write_in);
}
