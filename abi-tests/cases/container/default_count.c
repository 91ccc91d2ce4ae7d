// The default number of workers. It is fixed at start-up, so each scenario prepares a container and
// starts the program again inside it.
//
// The cgroups are mock ones: files on a tmpfs, in a mount namespace that ends with the process.
//@ workers: default
//@ native only: it looks at threads in /proc, where an emulator has its own
#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "everyone.h"
#include "processors.h"
#include "start.h"

static char *program;

static void expect_workers(int count) {
    char text[16];
    snprintf(text, sizeof text, "%d", count);
    IN_A_CHILD(execl(program, program, "expect", text, NULL); FAIL("cannot run %s", program));
}

static bool try_to_write(const char *path, const char *text) {
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    return file >= 0 && write(file, text, strlen(text)) >= 0 && close(file) == 0;
}

static void write_file(const char *path, const char *text) { CHECK(try_to_write(path, text)); }

static void make_folder(const char *path) { CHECK_EQ(mkdir(path, 0755), 0); }

static bool become_root_of_a_namespace(void) {
    char user[32], group[32];
    snprintf(user, sizeof user, "0 %u 1", geteuid());
    snprintf(group, sizeof group, "0 %u 1", getegid());
    return unshare(CLONE_NEWUSER | CLONE_NEWNS) == 0 && try_to_write("/proc/self/uid_map", user) &&
           try_to_write("/proc/self/setgroups", "deny") &&
           try_to_write("/proc/self/gid_map", group);
}

// Leaves the process with two processors, in an empty /sys/fs/cgroup that nobody else sees.
static void mock_cgroups(const char *membership, const char *mounts) {
    keep_processors(2);
    if ((unshare(CLONE_NEWNS) != 0 && !become_root_of_a_namespace()) ||
        mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) != 0 ||
        mount("mock", "/sys/fs/cgroup", "tmpfs", 0, NULL) != 0 ||
        mount("mock", "/proc", "tmpfs", 0, NULL) != 0)
        SKIP("cannot have a mount namespace for a mock cgroup");
    make_folder("/proc/self");
    write_file("/proc/self/cgroup", membership);
    write_file("/proc/self/mountinfo", mounts);
    CHECK_EQ(chdir("/sys/fs/cgroup"), 0);
}

static void mock_version_2(void) {
    mock_cgroups("0::/pod/box\n", "30 20 0:26 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw\n");
    make_folder("pod");
    make_folder("pod/box");
    write_file("cgroup.controllers", "cpu\n");
    write_file("pod/cgroup.controllers", "cpu\n");
    write_file("pod/box/cgroup.controllers", "cpu\n");
    write_file("pod/cpu.max", "max 100000\n");
    write_file("pod/box/cpu.max", "max 100000\n");
}

//@ scenario: follows_the_affinity_mask
SCENARIO(follows_the_affinity_mask) {
    keep_processors(1);
    expect_workers(1);
}

//@ scenario: follows_a_cgroup_v2_quota
//@ beyond upstream: it ignores quotas
SCENARIO(follows_a_cgroup_v2_quota) {
    mock_version_2();
    expect_workers(2);
    write_file("pod/box/cpu.max", "100000 100000\n");
    expect_workers(1);
    write_file("pod/box/cpu.max", "10000 100000\n");
    expect_workers(1);
    write_file("pod/box/cpu.max", "100000 50000\n");
    expect_workers(2);
    write_file("pod/box/cpu.max", "800000 100000\n");
    expect_workers(2);
    write_file("pod/cpu.max", "100000 100000\n");
    expect_workers(1);
}

//@ scenario: follows_a_cgroup_v1_quota
//@ beyond upstream: it ignores quotas
SCENARIO(follows_a_cgroup_v1_quota) {
    mock_cgroups("2:cpu,cpuacct:/box\n",
                 "30 20 0:26 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct\n");
    make_folder("cpu");
    make_folder("cpu/box");
    write_file("cpu/box/cpu.cfs_period_us", "100000\n");
    write_file("cpu/box/cpu.cfs_quota_us", "-1\n");
    expect_workers(2);
    write_file("cpu/box/cpu.cfs_quota_us", "100000\n");
    expect_workers(1);
}

//@ scenario: gives_way_to_cilk_nworkers
SCENARIO(gives_way_to_cilk_nworkers) {
    mock_version_2();
    write_file("pod/box/cpu.max", "100000 100000\n");
    keep_processors(1);
    setenv("CILK_NWORKERS", "2", 1);
    expect_workers(2);
}

//@ scenario: more_workers_than_the_quota_are_a_crowd
//@ beyond upstream: it ignores quotas
//@ stderr contains: processors 1
SCENARIO(more_workers_than_the_quota_are_a_crowd) {
    mock_version_2();
    write_file("pod/box/cpu.max", "100000 100000\n");
    setenv("CILK_NWORKERS", "2", 1);
    setenv("CARACAL_STATS", "1", 1);
    expect_workers(2);
}

int main(int argc, char **argv) {
    program = realpath(argv[0], NULL);
    if (argc != 3)
        return run_scenario(argc, argv);
    CHECK_EQ(__cilkrts_get_nworkers(), atoi(argv[2]));
    on_every_worker(nothing);
}
