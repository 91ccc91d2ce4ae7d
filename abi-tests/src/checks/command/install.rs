//! `make install`, `make dist`, and the installer that they share.

use std::time::Duration;

use caracal_abi_tests::{project_dir, quote};

use crate::checks::shell::Shell;
use crate::checks::support::{builds_once, checks};

/// Lists the files in a folder, with their sizes and the targets of links.
fn files(folder: &str) -> String {
    format!(r"cd {}; find . ! -type d -printf '%p %l %s\n' | LC_ALL=C sort", quote(folder))
}

/// Clones the last commit into `the clone`, and returns the `make` that builds there.
fn clone(sh: &Shell) -> &'static str {
    if project_dir().join(".git").exists() {
        sh.run(r#"git -c safe.directory='*' clone -q "file://$root" 'the clone'"#);
    } else {
        sh.run(r#"git init -q origin; git -C origin --work-tree="$root" add -A"#);
        sh.run("git -C origin -c user.name=test -c user.email=test@example.org commit -qm sources");
        sh.run("git clone -q origin 'the clone'");
    }
    let compiled = r#"cd "$root"; compiled=$(realpath "${CARGO_TARGET_DIR-target}"); cd "$OLDPWD""#;
    if builds_once() {
        sh.run(format!(
            r#"{compiled}; install -D "$caracal" 'the clone/target/tools/caracal'
               install -Dt 'the clone/target/release' "$compiled"/release/lib{{opencilk.so,opencilk.a,caracal_cilksan.so}}"#
        ));
        return "make -j2 -C 'the clone' CARGO=true";
    }
    // It starts from this build's dependencies. Another case may be building there, under cargo's lock.
    sh.run(format!(
        r#"{compiled}; mkdir 'the clone/target'
           for it in "$compiled"/{{release,tools}}; do
               [[ ! -d $it ]] || flock "$it/.cargo-lock" cp -a "$it" 'the clone/target'
           done"#
    ));
    "make -j2 -C 'the clone'"
}

/// Installs the clone into `my apps`, unpacks its tarball into `unpacked`, and deletes it.
fn install_from_a_clone(sh: &Shell) {
    let make = clone(sh);
    let make = format!("env -u BUILD -u CARGO_TARGET_DIR -u PREFIX -u DESTDIR {make}");
    let home =
        r#"CARGO_HOME="${CARGO_HOME-$HOME/.cargo}" RUSTUP_HOME="${RUSTUP_HOME-$HOME/.rustup}""#;
    sh.run(format!("{home} HOME=$PWD {make} install dist 'PREFIX=~/my apps'"));

    // As under sudo, there is no cargo.
    let staged = r#"DESTDIR="$PWD/staged here" PREFIX=/usr"#;
    sh.run(format!("{make} install CARGO=no-cargo {staged}"));
    sh.quietly("test -x 'staged here/usr/bin/caracal'");
    sh.run(format!("{make} uninstall {staged}"));
    sh.quietly(files("staged here"));

    sh.run("mkdir unpacked; tar -xzf 'the clone'/build/caracal-*.tar.gz -C unpacked --strip-components=1");
    sh.run("rm -rf 'the clone'");
}

/// Runs a program on the copy in `place`, and builds an example with pkg-config and with CMake.
fn use_copy(place: &std::path::Path) {
    let sh = Shell::with("install")
        .export("place", place)
        .export("private", place.join("lib/caracal"))
        .export("PKG_CONFIG_PATH", place.join("lib/pkgconfig"));
    sh.lowered(21, r#""$root/abi-tests/programs/command/echo.c" -o echo"#);
    sh.run(r#""$place/bin/caracal" run -j 3 ./echo"#).says_only("3");
    sh.run(r#"LD_LIBRARY_PATH="$private" LD_PRELOAD=caracal-preload.so CILK_NWORKERS=5 ./echo"#)
        .says_only("5");
    sh.quietly(r#"find "$place" -xtype l"#);
    sh.run(
        r#"ls "$private"/opencilk-{2.1,3.0}/{include/cilk/cilk.h,lib/*/libopencilk{-abi.bc,.so}}"#,
    );

    // pkg-config escapes the spaces for a shell to read, as in a makefile's recipe.
    sh.run(r#"cp "$root"/c-examples/{fib.c,example.h} ."#);
    sh.run(r#"sh -c "cc fib.c $(pkg-config --cflags --libs caracal) -o fib""#);
    sh.run(r#"sh -c "cc -static fib.c $(pkg-config --cflags --libs --static caracal) -o static""#);
    sh.run(r#"sh -c "cc fib.c $(pkg-config --cflags --libs caracal-cilksan) -o checked""#);
    sh.run("./checked 10").says("detected 0 distinct races").says("correct in");
    sh.run(r#"cmake -S . -B cmake -DCMAKE_PREFIX_PATH="$place"; cmake --build cmake"#);
    let version = sh.run("pkg-config --modversion caracal");
    for program in ["fib", "static", "cmake/fib-caracal", "cmake/fib-static", "cmake/fib-pedigrees"]
    {
        sh.run(format!("CARACAL_VERBOSE=1 CILK_NWORKERS=2 ./{program} 20"))
            .says(format!("caracal: version {},", version.text()))
            .says("correct in");
    }
}

fn an_install_and_a_tarball_outlive_their_clone() {
    let mut sh = Shell::new().with_cold_cache().export("CILK_NWORKERS", "2");
    sh.time_out = Duration::from_secs(900);
    // The prefix has OpenCilk in it already, in the places that it might use.
    sh.decoy_in("my apps/lib");
    sh.write("my apps/include/cilk/cilk_api.h", "#error \"the original\"\n");
    let original = sh.run(files("my apps"));

    install_from_a_clone(&sh);
    let installed = sh.run(files("my apps"));
    let folders = ["./lib/caracal/", "./lib/cmake/Caracal/", "./share/doc/caracal/"];
    let loose = (installed.text().lines())
        .filter(|file| !folders.iter().any(|folder| file.starts_with(folder)))
        .filter(|file| !original.text().lines().any(|it| it == *file))
        .map(|file| file.split(' ').next().unwrap());
    assert_eq!(
        Vec::from_iter(loose).join(" "),
        "./bin/caracal ./bin/caracal-c++ ./bin/caracal-cc ./bin/caracal-clang-scan-deps \
         ./bin/caracal-llvm-ar ./bin/caracal-llvm-ranlib \
         ./lib/pkgconfig/caracal-cilksan.pc ./lib/pkgconfig/caracal.pc \
         ./share/man/man1/caracal-c++.1 ./share/man/man1/caracal-cc.1 \
         ./share/man/man1/caracal-inspect.1 ./share/man/man1/caracal-run.1 \
         ./share/man/man1/caracal-scale.1 ./share/man/man1/caracal-toolchain.1 \
         ./share/man/man1/caracal.1"
    );
    sh.run(
        "unpacked/install.sh 'first place'; mv 'first place' 'moved here'; mv unpacked installer",
    );

    // The compiler works through a link, and where the tarball was unpacked.
    sh.run(r#"ln -s "$PWD/my apps/bin/caracal-cc" linked-cc"#);
    for compiler in [
        "./linked-cc",
        r#""$('moved here/bin/caracal' toolchain)/bin/clang""#,
        "installer/bin/caracal-cc",
    ] {
        sh.run(format!(r#"{compiler} "$root"/abi-tests/programs/cc/{{main,sum}}.c"#));
        sh.works("./a.out");
    }
    use_copy(&sh.path("my apps"));
    use_copy(&sh.path("moved here"));

    sh.run(r#"make -C "$root" uninstall DESTDIR= PREFIX="$PWD/my apps""#);
    sh.run(files("my apps")).says_only(original.text());
    sh.ends(1, "installer/install.sh --uninstall 'my apps'").says("nothing is installed");
}

/// `$stage` has what a tarball of this build would.
fn with_stage() -> Shell {
    let sh = Shell::new().export("DESTDIR", "");
    let stage = sh.path("stage");
    let sh = sh.export("stage", stage);
    sh.run(r#"cd "$root"; tools/packaging/stage.sh "$build" "$stage" 0.0.0"#);
    sh
}

fn a_file_that_is_not_ours_stops_it_before_anything_is_copied() {
    let sh = with_stage();
    sh.decoy_in("taken/lib/caracal");
    sh.ends(1, r#""$stage/install.sh" taken"#).says("libopencilk.so.1 is not from this installer");
    sh.run(files("taken")).has_lines(1);
}

fn an_earlier_install_is_replaced() {
    let sh = with_stage();
    sh.run(r#""$stage/install.sh" 'a place'"#);
    sh.write("a place/lib/caracal/retired", "");
    sh.run("echo lib/caracal/retired >>'a place/lib/caracal/installed-files'");
    sh.run(r#""$stage/install.sh" 'a place'"#);
    sh.lacks("a place/lib/caracal/retired");
}

fn the_manual_pages_are_well_formed_and_have_every_option() {
    let sh = with_stage().export("LC_ALL", "C").export("MANWIDTH", "200");
    let page = |name: &str| {
        let page = sh.run(format!(r#"man --warnings -l "$stage/share/man/man1/{name}.1""#));
        page.never_says("warning:");
        page
    };
    let overview = page("caracal");
    for command in ["cc", "c++", "run", "inspect", "scale"] {
        overview.says(format!("caracal-{command}(1)"));
        let page = page(&format!("caracal-{command}"));
        let options =
            format!("caracal help {command} | grep -oE -- '--[a-z]+|^  (-[a-z-]+|[A-Z_]+)'");
        for option in sh.run(options).text().split_whitespace() {
            page.says(option);
        }
    }
}

checks! {
    "install/prefix":
    an_install_and_a_tarball_outlive_their_clone,
    a_file_that_is_not_ours_stops_it_before_anything_is_copied,
    an_earlier_install_is_replaced,
    the_manual_pages_are_well_formed_and_have_every_option,
}
