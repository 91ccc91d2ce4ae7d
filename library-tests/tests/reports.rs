//! `CARACAL_STATS` and `CARACAL_TRACE`.

use caracal_library_tests::{build, command, run, statistic};
use serde_json::Value;
use std::path::Path;

fn stats(scenario: &str) -> String {
    run(command(build("workload.c")).arg(scenario).env("CARACAL_STATS", "1")).stderr
}

fn read_trace(path: &Path) -> Vec<Value> {
    let trace: Value = serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap();
    trace["traceEvents"].as_array().unwrap().clone()
}

/// The events, and what was printed.
fn trace(scenario: &str) -> (Vec<Value>, String) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("a trace.json");
    let output = run(command(build("workload.c")).arg(scenario).env("CARACAL_TRACE", &path));
    (read_trace(&path), output.stderr)
}

fn having<'a>(events: &'a [Value], field: &str, value: &str) -> Vec<&'a Value> {
    events.iter().filter(|event| event[field] == value).collect()
}

#[test]
fn statistics_count_what_happened() {
    let report = stats("three_regions");
    for (label, count) in [("regions", 3.0), ("steals", 6.0), ("views made", 6.0)] {
        assert_eq!(statistic(&report, label), count, "{report}");
    }
    assert!((2.0..=6.0).contains(&statistic(&report, "peak stacks")), "{report}");
    assert_eq!(report.lines().count(), 3, "{report}");
}

#[test]
fn statistics_account_for_each_workers_time() {
    let report = stats("suspended");
    assert!((1.0..=5.0).contains(&statistic(&report, "suspended syncs")), "{report}");
    let lines: Vec<_> = report.lines().skip(1).collect();
    // Five children sleep for 50 ms each on the caller, while the thief has nothing to do.
    assert!(lines[0].contains("worker 0") && statistic(lines[0], "busy") >= 250.0, "{report}");
    assert!(
        statistic(lines[1], "searching") > 0.0 && statistic(lines[1], "asleep") > 0.0,
        "{report}"
    );
}

#[test]
fn a_trace_has_tracks_named_strands_and_arrows() {
    let (events, printed) = trace("three_regions");
    assert_eq!(printed, "");
    let tracks: Vec<_> =
        having(&events, "ph", "M").iter().map(|event| &event["args"]["name"]).collect();
    assert_eq!(tracks, ["worker 0", "worker 1"]);
    let stolen = having(&events, "cat", "stolen");
    assert_eq!(stolen.iter().map(|strand| &strand["name"]).collect::<Vec<_>>(), ["steal_twice"; 6]);
    let (starts, ends) = (having(&events, "ph", "s"), having(&events, "ph", "f"));
    assert_eq!((starts.len(), ends.len()), (6, 6));
    for ((start, end), strand) in starts.iter().zip(ends).zip(stolen) {
        assert_eq!(
            (&start["id"], &end["tid"], &end["ts"]),
            (&end["id"], &strand["tid"], &strand["ts"])
        );
        // An arrow is drawn only if it starts inside one of the victim's slices.
        let time = |event: &Value, field| event[field].as_f64().unwrap();
        assert!(having(&events, "ph", "X").iter().any(|slice| {
            slice["tid"] == start["tid"]
                && slice["cat"] != "idle"
                && (0.0..=time(slice, "dur")).contains(&(time(start, "ts") - time(slice, "ts")))
        }));
        assert_ne!(start["tid"], end["tid"]);
    }
}

#[test]
fn a_function_name_stays_text() {
    assert_eq!(having(&trace("odd_name").0, "cat", "stolen")[0]["name"], "quote\"brace}");
}

#[test]
fn a_full_buffer_says_what_it_dropped() {
    let (events, printed) = trace("many_regions");
    // Each region is an event at each end.
    let dropped = 200_000 - (1 << 17);
    assert!(printed.contains(&format!("dropped {dropped} ")), "{printed}");
    assert_eq!(having(&events, "ph", "i")[0]["args"]["dropped"], dropped);
}

#[test]
fn child_processes_leave_the_file_alone() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("trace.json");
    // `cat` ends when the forked child, which shares the pipe, has exited.
    let mut shell = command("sh");
    run(shell
        .args(["-c", r#""$0" children | cat"#])
        .arg(build("workload.c"))
        .env("CARACAL_TRACE", &path));
    let mut files: Vec<_> =
        dir.path().read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let first_stolen = |path: &Path| having(&read_trace(path), "cat", "stolen")[0]["name"].clone();
    assert_eq!(
        files.iter().map(|path| first_stolen(path)).collect::<Vec<_>>(),
        ["steal_twice", "quote\"brace}"]
    );
    assert_eq!(having(&read_trace(&path), "cat", "stolen").len(), 2);
}

#[test]
fn an_unwritable_path_is_reported_before_the_program_starts() {
    let mut shell = command("sh");
    shell.args(["-c", r#""$0" workers 2>&1"#]).arg(build("workload.c"));
    let printed = run(shell.env("CARACAL_TRACE", "/no/such/folder/trace.json")).stdout;
    let lines: Vec<_> = printed.lines().collect();
    assert!(
        matches!(lines[..], [first, "2"] if first.contains("CARACAL_TRACE") && first.contains("/no/such"))
    );
}
