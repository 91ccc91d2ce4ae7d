//! `make deb`.

use std::time::Duration;

use crate::checks::shell::Shell;
use crate::checks::support::{build_dir, checks, needed};

fn shell() -> Shell {
    needed(build_dir().join("deb"), "deb");
    let mut sh = Shell::with("install");
    sh.time_out = Duration::from_secs(1800);
    sh.quietly(r#"cp "$build"/deb/caracal_*.deb ."#);
    sh
}

fn lintian_finds_no_error() {
    shell().run("lintian --fail-on error caracal_*.deb");
}

fn it_works_in_a_clean_root_and_leaves_nothing() {
    let sh = shell();
    sh.lowered(30, r#""$root/abi-tests/programs/command/echo.c" -o echo"#);
    sh.quietly(r#"cp "$root"/abi-tests/programs/cc/{thrower.cpp,sum.[ch]} .; tar -cf files.tar *"#);
    sh.run(
        r#". /etc/os-release; mmdebstrap --variant=apt --customize-hook='tar-in files.tar /srv' \
           --customize-hook='chroot "$1" /srv/clean_root.sh' "$VERSION_CODENAME" /dev/null"#,
    )
    .says("rust: none\nunchanged: 3\n385 at thrower.cpp")
    .says("racy: 66\n")
    .says("left: []")
    .find(r"Write at .*racy\.c:5");
}

checks! {
    "install/package":
    it_works_in_a_clean_root_and_leaves_nothing,
    lintian_finds_no_error,
}
