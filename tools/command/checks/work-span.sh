#!/bin/bash
# Work and span, and `caracal scale --predict`. All but one of the programs run on a clock of their own.
# shellcheck source=tools/command/checks/common.sh disable=SC2016
. tools/command/checks/common.sh
unset CILKSCALE_OUT LD_BIND_NOW
exec </dev/null
cp "$programs"/work_span/* .
gcc "${warnings[@]}" -c clock.c
gcc "${warnings[@]}" -DREAL -c clock.c -o real.o
flags=("${warnings[@]}" -I"$root/include" -L"$lib" "-Wl,-rpath,$lib")
heading='tag,work (seconds),span (seconds),parallelism,burdened_span (seconds),burdened_parallelism'

# first_fields: keeps the tag, work and span of each row.
first_fields() { output=$(tail -n +2 <<<"$output" | cut -d, -f1-3 | paste -sd ' '); }
# site SHARE WHAT FILE MARK: the line with that comment has that share of the span.
site() {
    local line
    line=$(grep -n "$4" "$3" | cut -d: -f1)
    grep -qE "^ *$1% .* the $2 $3:$line: " <<<"$output" || fail "$4 does not have $1% of the span"
}

# has_common_parts SOURCE: ./program measures what parts.h lists.
has_common_parts() {
    expect 0 ./program
    [[ $output == "$heading"$'\n'* ]] || fail "no heading"
    says $'\nchildren,0.013,0.008,1.625,0.008,1.625\ncontinuation,0.005,0.004,1.25,0.00400625,1.24805\n'
    first_fields
    says 'loop,0.104,0.005 coarse_loop,0.064,0.016 tree,0.127,0.007 ,0.315,0.042'
    expect 0 "$caracal" scale --predict ./program
    says $'work                  0.315000 s\nspan                  0.042000 s\nparallelism           7.50\n'
    site 19.0 'child of' "$1" 'longest child'
    site 11.9 'loop at' "$1" 'uneven loop'
    site 7.1 'continuation of' "$1" 'longest continuation'
    never_says 'off the span'
    never_says 'note:'
}

for compiler in 'gcc -O2' 'clang-16 -O0'; do
    $compiler -DCARACAL_CILKSCALE header.c clock.o "${flags[@]}" -lopencilk -o program
    has_common_parts header.c
done
says $'speed-up at most     2.0    4.0    7.5    7.5    7.5    7.5    7.5    7.5\n'
says $'and at least         1.8    2.9    4.1    5.3    6.2    6.8    7.1    7.3\n'
says '   0.104000    0.005000        20.80  loop'
CARACAL_SPAWN=eager CILK_NWORKERS=4 has_common_parts header.c
expect 0 "$caracal" inspect program
says Cilkscale

for compiler in 'g++ -O0' 'clang++-19 -O1'; do
    $compiler -std=c++17 -DCARACAL_CILKSCALE header.cpp clock.o "${flags[@]}" -lopencilk -o program
    has_common_parts header.cpp
    site 14.3 'invoke at' header.cpp 'invoked tree'
    expect 0 ./program throws
    says $'\nthrows,0.009,0.008,'
    says $'\n0.054, 0.032, 1.6875, 0.032'
done

"$caracal" cc -O2 "${warnings[@]}" -fcilktool=cilkscale header.c clock.o -o program
has_common_parts header.c
CARACAL_CLANG=clang-16 "$caracal" cc -O0 "${warnings[@]}" -fcilktool=cilkscale keywords.c clock.o \
    -fopencilk-enable-pedigrees -o program
has_common_parts keywords.c
"$caracal" c++ -O2 "${warnings[@]}" -fcilktool=cilkscale clock.o -x c++ keywords.c -o program
CILK_NWORKERS=1 has_common_parts keywords.c
expect 0 ./program throws
says $'\nthrows,0.018,0.016,'

# The other tool gives wall-clock time, and a file needs no header to be measured.
"$caracal" cc -fcilktool=cilkscale-benchmark keywords.c clock.o -o program
expect 0 env CILK_NWORKERS=1 FREE_SET_UP=1 ./program
says $'tag,time (seconds)\nchildren,0.013\ncontinuation,0.005\n'
echo 'void spend(long); int main(void) { spend(7); return 0; }' >serial.c
"$caracal" cc -std=c89 -pedantic "${warnings[@]}" -fcilktool=cilkscale -static-libopencilk serial.c clock.o -o program
expect 0 "$caracal" scale --predict ./program
says ' 100.0%   100.0%          1  serial code'
says 'note: no spawn was measured'

# Without the flag nothing is left, and the command says which flag it needs.
gcc -O2 header.c clock.o "${flags[@]}" -lopencilk -o program
expect 0 nm program
never_says measur
expect 2 "$caracal" scale --predict ./program
says 'fcilktool=cilkscale`, or with the headers and -DCARACAL_CILKSCALE'
expect 2 "$caracal" cc -fcilktool=cilkscale-instructions serial.c
says 'use -fcilktool=cilkscale'
expect 2 "$caracal" cc -fcilktool=cilkscale -fcaracal-steps=opencilk serial.c
says 'leave -fcaracal-steps out'
expect 1 "$caracal" cc -DCARACAL_CILKSCALE -c header.c
says 'use -fcilktool=cilkscale'

gcc -O1 -DCARACAL_CILKSCALE -c corners.c "${warnings[@]}" -I"$root/include"
gcc corners.o clock.o "${flags[@]}" -lopencilk -o corners
gcc corners.o real.o "${flags[@]}" -lopencilk -o real
for choice in 'workers ,2.048,0.001' 'threads ,0.027,0.003' 'exits ,0.006,0.006'; do
    expect 0 ./corners "${choice% *}"
    first_fields
    says_only "${choice#* }"
done

# The sites' shares add up to the span and the work.
expect 0 env CARACAL_WORK_SPAN=report.json ./corners random
output=$(<report.json)
holds '.spawns > 1000 and ([.sites[].span] | add) == .figures.span and ([.sites[].work] | add) == .figures.work'

# Blocked time counts. Whatever else the machine runs does not.
near() { awk -F, "END { exit !(\$4 > 0.9 * $1 && \$4 < 1.1 * $1) }" <<<"$output" || fail "not near $1"; }
expect 0 ./corners blocks
near 8
first=$(awk '/^Cpus_allowed_list/ { print $2 + 0 }' /proc/self/status)
taskset -c "$first" timeout 60 yes >/dev/null &
expect 0 env CILKSCALE_OUT=real.csv taskset -c "$first" "$caracal" scale --predict --repeat 5 ./real sixteen
kill $!
output=$(<real.csv)
near 16

# Repeats remove a delay that moves from task to task, as long as the tasks are the same.
counted='echo >>runs; n=$(wc -l <runs); WHICH=$n COUNT=$(($1)) ./corners interrupted'
expect 0 "$caracal" scale --predict --repeat 1 sh -c "$counted" - 20
says $'work                  0.028000 s\nspan                  0.009000 s\nparallelism           at least 3.11\n'
says 'not settled in 1 run;'
rm runs
expect 0 "$caracal" scale --predict sh -c "$counted" - 20
says $'work                  0.020000 s\nspan                  0.001000 s\nparallelism           20.00\n'
never_says 'note:'
[[ $(wc -l <runs) == 5 ]] || fail "it did not stop when the figures had settled"
expect 0 "$caracal" scale --predict sh -c "$counted" - 'n * 7'
says 'parallelism           at least'
says 'some of the run was timed only once'

expect 0 "$caracal" scale --predict --repeat 2 sh -c 'echo "bound: $LD_BIND_NOW" >>binding; ./corners exits'
[[ $(<binding) == $'bound: \nbound: 1' ]] || fail "the loader's work is in every run"

# A program that is slow, or that cannot be run again, gets a lower bound.
expect 0 "$caracal" scale --predict ./corners blocks
says 'parallelism           at least 8.00'
says 'not settled in 1 run;'
expect 0 "$caracal" scale --predict sh -c 'mkdir once && ./corners sixteen'
says 'parallelism           at least 16.00'
says 'a later run failed'
expect 0 "$caracal" scale --predict sh -c 'mkdir warm && t=9 || t=1; echo $t | ./corners reads'
says $'work                  0.036000 s'
says 'its runs do different amounts of work'

# Every run gets the input, and a command line that comes twice is two programs.
echo 3 >input
for source in '<input' '< <(cat input)' '< <(yes 3)'; do
    expect 0 bash -c "'$caracal' scale --predict ./corners reads $source"
    says $'work                  0.012000 s\nspan                  0.003000 s\nparallelism           4.00\n'
done
expect 0 "$caracal" scale --predict sh -c 'echo 2 | ./corners reads; echo 3 | ./corners reads'
says $'work                  0.012000 s'

# A process that a measured one starts, forks or becomes has a file of its own.
expect 0 env CILKSCALE_OUT=rows.csv ./corners family
says 'caracal: another process has'
[[ $(cut -d, -f1 rows.csv | paste -sd ' ') == 'tag before after' ]] || fail "the parent's rows are wrong"
[[ $(cut -d, -f1 rows.csv.* | sort | paste -sd ' ') == '  forked tag tag tag' ]] || fail "rows are missing"
echo kept >log.txt
CILKSCALE_OUT=/dev/stdout ./corners exits >>log.txt
[[ $(head -n 1 log.txt) == kept ]] || fail "the standard output was emptied"

# So has each trace of a script's programs.
for _ in 1 2; do
    rm -f trace.json.*
    expect 0 "$caracal" run --trace trace.json sh -c './real exits; ./real exits'
    [[ $(grep -l traceEvents trace.json* | wc -l) == 2 ]] || fail "a trace was lost"
done

# A tag stays one field, rows keep their place in the output, and the child of a fork adds none.
rows=$heading$'\n"a,""b""\033",0.001,0.001,1,0.001,1\n,0.001,0.001,1,0.001,1'
expect 0 ./corners tags
says_only $'first\n'"$rows"
echo earlier >'out file.csv'
expect 0 env CILKSCALE_OUT=$' "out file.csv"\r' ./corners tags
never_says tag
output=$(<'out file.csv')
says_only "$rows"
expect 0 env CILKSCALE_OUT=missing/out.csv ./corners tags
says 'caracal: cannot write "missing/out.csv", which CILKSCALE_OUT names'
says "$rows"
expect 0 "$caracal" scale --predict sh -c './corners tags; ./corners threads'
says 'parallelism           at least 9.00'
says 'note: 2 threads spawned'
says 'note: of 2 measured processes'
expect 0 "$caracal" scale --predict ./corners tags
says '  a,"b"\u{1b}'

# One run is measured, and those that are timed run as usual.
expect 0 "$caracal" scale --predict --repeat 1 -j 2 --rounds 1 --svg plot.svg sh -c './real exits >>log # <&>'
says 'speed-up  efficiency'
[[ $(wc -l <log) == 2 ]] || fail "a timed run was measured"
output=$(<plot.svg)
says '>at most: the parallelism is 1.0 or more</text>'
says '>256</text>'
says '# &lt;&amp;&gt;</text>'
