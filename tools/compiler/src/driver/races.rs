//! `-fsanitize=cilk`, which clang does not know.

use super::options;
use anyhow::{Result, bail};
use memchr::memmem;
use std::ffi::OsString;
use std::fs;
use std::path::Path;

/// The sanitizers and the options that cannot go with it.
const SANITIZERS: [&str; 6] = ["address", "hwaddress", "leak", "memory", "scudo", "thread"];
const OPTIONS: [&str; 3] = ["-static", "-static-pie", "-static-libstdc++"];

/// Takes `cilk` out of the lists of sanitizers, and says whether it is on after the last.
pub fn take(words: &mut Vec<OsString>) -> Result<bool> {
    let (mut all, mut on) = (vec![], Vec::<String>::new());
    for given in options::read(words) {
        let (option @ ("-fsanitize=" | "-fno-sanitize="), Some(list)) = (given.name, given.value)
        else {
            all.extend_from_slice(given.words);
            continue;
        };
        let list = list.to_string_lossy();
        let names = Vec::from_iter(list.split(','));
        match option {
            "-fsanitize=" => on.extend(names.iter().map(|&it| it.into())),
            _ => on.retain(|it| !names.contains(&"all") && !names.contains(&&**it)),
        }
        let others = Vec::from_iter(names.into_iter().filter(|&it| it != "cilk"));
        all.extend((!others.is_empty()).then(|| format!("{option}{}", others.join(",")).into()));
    }
    *words = all;
    if !on.iter().any(|it| it == "cilk") {
        return Ok(false);
    }
    if let Some(other) = on.iter().find(|it| SANITIZERS.contains(&it.as_str())) {
        bail!(
            "-fsanitize=cilk cannot go with -fsanitize={other}, since each replaces malloc; use one at a time"
        );
    }
    if let Some(other) = OPTIONS.iter().find(|option| words.iter().any(|it| it == *option)) {
        bail!(
            "-fsanitize=cilk cannot go with {other}, since the detector must come before the libraries that it models; leave that option out"
        );
    }
    Ok(true)
}

/// What goes before the user's options. `runtime` is the folder of the libraries to link, if any.
pub fn first_options(own_folder: &Path, runtime: Option<&Path>) -> Vec<OsString> {
    let mut words =
        ["-g", "-D__cilksan__", "-DCARACAL_CHECKS_RACES", "-isystem"].map(OsString::from).to_vec();
    words.push(own_folder.join("include/caracal/checked").into());
    let library = "-Wl,--push-state,--no-as-needed,-lcaracal-cilksan,--pop-state";
    words.extend(runtime.map(|_| library.into()));
    words
}

/// For a link that has failed: blames an object or an archive that is checked, if the detector is missing.
pub fn explain_link(words: &[OsString]) -> Result<()> {
    let is_checked = |file: &&Path| {
        let has_hook = |bytes: Vec<u8>| memmem::find(&bytes, b"caracal_race_define\0").is_some();
        file.extension().is_some_and(|it| it == "o" || it == "a")
            && fs::read(file).is_ok_and(has_hook)
    };
    if !words.iter().any(|it| it.to_string_lossy().contains("caracal-cilksan"))
        && let Some(file) = words.iter().map(Path::new).find(is_checked)
    {
        bail!(
            "{} was compiled with -fsanitize=cilk; give that option for the link too, or compile it again without",
            file.display()
        );
    }
    Ok(())
}

/// What goes after them. The detector models `memcpy`, for example, and not `__memcpy_chk`.
pub const LAST_OPTION: &str = "-Wp,-U_FORTIFY_SOURCE";
