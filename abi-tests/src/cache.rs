//! Build products, kept under `target/abi-tests` and named by everything that went into them.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs::{self, Permissions};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::SystemTime;

use anyhow::{Context, Result, anyhow};
use tempfile::{NamedTempFile, TempDir};

pub fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

fn root() -> PathBuf {
    crate::project_dir().join("target/abi-tests")
}

/// Returns the folder for `key`, having `fill` make its contents if it does not exist yet.
/// The folder appears whole or not at all, so several runs can share the cache.
pub fn entry(key: impl Hash, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let folder = root().join(format!("{:016x}", digest(key)));
    in_turn(&folder, || {
        if !folder.exists() {
            let draft = draft()?;
            fill(draft.path())?;
            publish(draft, &folder)?;
        }
        Ok(folder.clone())
    })
}

/// The same for a run of a compiler, whose product also depends on each file that it reads. `fill`
/// gets the options that make the compiler list those files.
pub fn compiled(
    key: impl Hash,
    fill: impl FnOnce(&Path, &[&OsStr]) -> Result<()>,
) -> Result<PathBuf> {
    let key = digest(key);
    let last_list = root().join(format!("{key:016x}.d"));
    let folder_for = |list: &Path| {
        anyhow::Ok(root().join(format!("{:016x}", digest((key, listed_files(list)?)))))
    };
    in_turn(&last_list, || {
        if let Some(folder) = folder_for(&last_list).ok().filter(|it| it.exists()) {
            return Ok(folder);
        }
        let (draft, list) = (draft()?, NamedTempFile::new_in(root())?);
        let options = ["-MD", "-MT", "product", "-MF"].map(OsStr::new);
        fill(draft.path(), &[&options[..], &[list.path().as_os_str()]].concat())?;
        let folder = folder_for(list.path())?;
        publish(draft, &folder)?;
        list.persist(&last_list)?;
        Ok(folder)
    })
}

/// Each file in a compiler's list, with its size and date.
fn listed_files(list: &Path) -> Result<Vec<(String, u64, SystemTime)>> {
    let text = fs::read_to_string(list)?;
    let rules = depfile::parse(&text).map_err(|at| anyhow!("byte {at} is wrong in {text}"))?;
    let names = rules.find("product").context("the compiler did not list what it read")?;
    let described = names.iter().map(|name| {
        let file = fs::metadata(&**name).with_context(|| format!("cannot read {name}"))?;
        Ok((name.to_string(), file.len(), file.modified()?))
    });
    described.collect()
}

/// A thread waits for another's build instead of repeating it.
fn in_turn<T>(product: &Path, build: impl FnOnce() -> T) -> T {
    static TURNS: Mutex<BTreeMap<PathBuf, Arc<Mutex<()>>>> = Mutex::new(BTreeMap::new());
    let mut turns = TURNS.lock().expect("nothing panics under this lock");
    let turn = turns.entry(product.into()).or_default().clone();
    drop(turns);
    let _turn = turn.lock();
    build()
}

fn draft() -> Result<TempDir> {
    fs::create_dir_all(root()).with_context(|| format!("cannot make {}", root().display()))?;
    // A temporary folder would otherwise be for its owner alone.
    Ok(tempfile::Builder::new().permissions(Permissions::from_mode(0o777)).tempdir_in(root())?)
}

/// Another run may have been first.
fn publish(draft: TempDir, folder: &Path) -> Result<()> {
    match fs::rename(&draft, folder) {
        Err(error) if !folder.exists() => Err(error.into()),
        _ => Ok(()),
    }
}

#[cfg(test)]
mod tests {
    use crate::{Compiler, Stock};
    use std::fs;

    #[test]
    fn a_file_is_compiled_again_only_if_something_that_it_read_has_changed() {
        let dir = tempfile::Builder::new().prefix("with a space").tempdir().unwrap();
        let write = |name: &str, text: &str| fs::write(dir.path().join(name), text).unwrap();
        let gcc = Stock::native(Compiler::parse("gcc").unwrap());
        let object = || gcc.compile(&dir.path().join("a.c"), &[]).unwrap();
        write("a.c", "#include \"b.h\"\n#include <stdio.h>\n");
        write("b.h", "#define NAME \"c.h\"\n#include NAME\n");
        write("c.h", "int x;\n");
        let before = object();
        write("unrelated.h", "int z;\n");
        assert_eq!(object(), before);
        write("c.h", "long y;\n");
        assert_ne!(object(), before);
    }
}
