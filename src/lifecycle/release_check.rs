//! Refuses code from releases with another layout, which would load without complaint.

use crate::abi::{objects, release};
use crate::report;

/// Ends the process if any loaded object is from such a release. Otherwise says whether any has Cilk
/// code.
pub fn refuse_unsupported() -> bool {
    let mut has_cilk_code = false;
    objects::for_each(|object| match object.release() {
        Some(release) if !release.is_supported() => {
            let path = object.path().to_string_lossy();
            report::refuse(format_args!(
                "{} was built by {}, which this runtime cannot run; {}",
                if path.is_empty() { "this program" } else { &path },
                release.name(),
                release::REMEDY,
            ));
        }
        release => has_cilk_code |= release.is_some(),
    });
    has_cilk_code
}
