//! Tests that must be compiled together with the library's own files, so that cargo runs them.

use std::fs;
use std::process::Command;
use std::time::Duration;

use caracal_abi_tests::{process, project_dir, suite_dir};

use super::support::{Check, succeeded};

const SECONDS: u64 = 600;

/// The models have a case for each file that has tests.
pub fn checks() -> Vec<Check> {
    let seconds = std::env::var("MODELS_TIMEOUT").ok().and_then(|text| text.parse().ok());
    let seconds = seconds.unwrap_or(SECONDS);
    let mut checks = vec![
        check("library/unit".into(), "caracal -p caracal-common".into(), SECONDS),
        check("layout/structures".into(), "caracal-layout-check".into(), SECONDS),
        check("language/unit".into(), "caracal-compiler".into(), SECONDS),
    ];
    for folder in ["src", "tests"] {
        for file in fs::read_dir(suite_dir().join("models").join(folder)).unwrap() {
            let path = file.unwrap().path();
            let name = path.file_stem().unwrap().display();
            if path.is_dir() || fs::read_to_string(&path).unwrap().contains("#[test]") {
                let choice = match folder {
                    "src" => format!("caracal-models --lib {name}::"),
                    _ => format!("caracal-models --test {name}"),
                };
                checks.push(check(format!("models/{name}"), choice, seconds));
            }
        }
    }
    checks.sort_by(|a, b| a.name.cmp(&b.name));
    checks
}

/// `choice` is a package, and the options that choose among its tests.
fn check(name: String, choice: String, seconds: u64) -> Check {
    Check::new(name, move || {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.current_dir(project_dir()).args(["test", "-p"]).args(choice.split(' '));
        let output = process::run(&mut cargo, Duration::from_secs(seconds)).unwrap();
        assert!(succeeded(&cargo, output).stdout.contains(" ... ok\n"), "no test ran");
    })
}
