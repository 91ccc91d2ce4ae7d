//! Rust's own tests, which cargo compiles together with the code that they test.

use std::fs;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use caracal_abi_tests::{process, project_dir, suite_dir};
use serde_json::Value;

use super::support::{Check, builds_once, succeeded};

const SECONDS: u64 = 600;
/// What `make test` builds, in tools/mk/tests.mk. With any other choice of packages, their dependencies
/// would have other features and be compiled again.
const WORKSPACE: &str = "--workspace --features caracal-tools/bench";
const TOOLS: &str = "-p caracal-tools --no-default-features --features bench";

/// Some of the workspace's tests.
#[derive(Default)]
struct Tests {
    /// The options with which cargo builds just these.
    choice: String,
    /// The names of their targets.
    targets: String,
    filter: Option<String>,
    variable: Option<&'static str>,
    seconds: Option<u64>,
}

pub fn checks() -> Vec<Check> {
    let tools = |targets| format!("{TOOLS} {targets}");
    let mut checks = Vec::from_iter(
        [
            ("library/unit", "-p caracal -p caracal-common".into(), "opencilk caracal_common"),
            ("layout/structures", "-p caracal-layout-check".into(), "layouts"),
            ("language/unit", "-p caracal-compiler".into(), "caracal_compiler"),
            ("runner/unit", "-p caracal-abi-tests".into(), "caracal_abi_tests runner"),
            ("layers/imports", tools("--test layers"), "layers"),
            (
                "bench/unit",
                tools("--lib --bins --test bench-command"),
                "caracal_timing bench bench-command",
            ),
        ]
        .map(|(name, choice, targets)| {
            let tests = Tests { choice, targets: targets.into(), ..Tests::default() };
            Check::new(name, move || tests.run())
        }),
    );
    // The models have a case for each file that has tests.
    for folder in ["src", "tests"] {
        for file in fs::read_dir(suite_dir().join("models").join(folder)).unwrap() {
            let path = file.unwrap().path();
            let name = path.file_stem().unwrap().to_string_lossy().into_owned();
            if path.is_dir() || fs::read_to_string(&path).unwrap().contains("#[test]") {
                checks.push(Check::new(format!("models/{name}"), move || {
                    models(folder, &name).run()
                }));
            }
        }
    }
    checks.sort_by(|a, b| a.name.cmp(&b.name));
    checks
}

fn models(folder: &str, name: &str) -> Tests {
    let (choice, target, filter) = match folder {
        "src" => ("--lib".into(), "caracal_models", Some(format!("{name}::"))),
        _ => (format!("--test {name}"), name, None),
    };
    Tests {
        choice: format!("-p caracal-models {choice}"),
        targets: target.into(),
        filter,
        variable: (name == "deque" && builds_once()).then_some("MODELS_TWO_PREEMPTIONS"),
        seconds: std::env::var("MODELS_TIMEOUT").ok().and_then(|text| text.parse().ok()),
    }
}

impl Tests {
    fn run(&self) {
        let mut cargo = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
        cargo.current_dir(project_dir());
        cargo.args(["test", "--no-run", "--message-format=json-render-diagnostics"]);
        cargo.args(if builds_once() { WORKSPACE } else { &self.choice }.split(' '));
        let messages = self.output_of(&mut cargo);
        let built = messages.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
        let built = Vec::from_iter(built.filter(|it| it["profile"]["test"] == true));
        for target in self.targets.split(' ') {
            let found = built.iter().find(|it| it["target"]["name"] == target);
            let found = found.unwrap_or_else(|| panic!("cargo built no tests of {target}"));
            let path = |key: &str| Path::new(found[key].as_str().unwrap());
            let package = path("manifest_path").parent().unwrap();
            let mut tests = Command::new(path("executable"));
            tests.current_dir(package).env("CARGO_MANIFEST_DIR", package).args(&self.filter);
            tests.envs(self.variable.map(|name| (name, "1")));
            assert!(self.output_of(&mut tests).contains(" ... ok\n"), "no test of {target} ran");
        }
    }

    fn output_of(&self, command: &mut Command) -> String {
        let time_out = Duration::from_secs(self.seconds.unwrap_or(SECONDS));
        let output = process::run(command, time_out).unwrap();
        succeeded(command, output).stdout
    }
}
