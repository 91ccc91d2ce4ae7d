//! The hybrid example under Open MPI, on loopback.

use crate::checks::shell::{Output, Shell};
use crate::checks::support::checks;

/// `mpirun` does not run as root.
#[track_caller]
fn launch(options: &str) -> Output {
    let sh = Shell::new();
    sh.run(
        r#"cp -a "$lib" lib; mpicc -O2 $warnings -I"$root/include" "$root/c-examples/mpi/pi.c" -o pi \
           -Llib -Wl,-rpath,'$ORIGIN/lib' -lopencilk"#,
    );
    let user = match sh.run("id -u").text() {
        "0" => "chown -R 65534:65534 .; setpriv --reuid=65534 --regid=65534 --clear-groups",
        _ => "",
    };
    let output = sh.run(format!(
        "{user} env HOME=$PWD TMPDIR=$PWD mpirun --mca plm isolated --mca pml ob1 \
         --mca btl self,tcp --mca btl_tcp_if_include lo --mca oob_tcp_if_include lo \
         --use-hwthread-cpus --oversubscribe {options} ./pi 2000"
    ));
    output.says("correct in");
    output
}

fn a_bound_rank_has_one_worker() {
    launch("-n 2 --bind-to hwthread:overload-allowed")
        .says("rank 0 of 2: processors 1, workers 1")
        .says("rank 1 of 2: processors 1, workers 1");
}

fn an_unbound_rank_takes_what_any_program_would() {
    let settings =
        Shell::new().run(r#"cd "$lib"; env CARACAL_VERBOSE=1 LD_PRELOAD=./libopencilk.so.1 true"#);
    let workers = settings.find(r"CILK_NWORKERS=(\d+)");
    launch("-n 1 --bind-to none").says(format!("workers {}\n", workers.text()));
}

fn every_rank_gets_the_workers_that_are_asked_for() {
    let output = launch("-n 3 --bind-to none -x CILK_NWORKERS=4");
    for rank in 0..3 {
        output.find(format!("rank {rank} of 3: .* workers 4$"));
    }
}

checks! {
    "command/mpi":
    a_bound_rank_has_one_worker,
    an_unbound_rank_takes_what_any_program_would,
    every_rank_gets_the_workers_that_are_asked_for,
}
