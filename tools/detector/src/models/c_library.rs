//! The C library's memory, string and I/O functions. A `FILE` has its own lock, and so races only with its
//! closing.

use super::{Visit, after, around, before, load, string_size};
use crate::report::Gap;

const ANY: usize = usize::MAX;
const WORD: usize = size_of::<usize>();

fn copy(v: &mut Visit, to: usize, from: usize, size: usize) {
    v.read(from, size);
    v.write(to, size);
}

/// Both strings up to where they first differ.
fn compare(v: &mut Visit, most: usize, fold: fn(&u8) -> u8) {
    let ends = |at: &usize| {
        let pair = [v[0], v[1]].map(|string| fold(&load(string + at)));
        pair[0] != pair[1] || pair[0] == 0
    };
    let size = (0..most).find(ends).map_or(most, |at| at + 1);
    v.read(v[0], size);
    v.read(v[1], size);
}

/// The first argument, up to `extra` bytes past what was found, or else `size` bytes.
fn search(v: &mut Visit, extra: usize, size: impl Fn() -> usize) {
    v.read(v[0], if v.result() == 0 { size() } else { v.result() - v[0] + extra });
}

fn search_string(v: &mut Visit, extra: usize) {
    let string = v[0];
    search(v, extra, || string_size(string, ANY));
}

fn append(v: &mut Visit, most: usize) {
    let (kept, added) = (string_size(v[0], ANY) - 1, string_size(v[1], most.saturating_add(1)) - 1);
    v.read(v[0], kept);
    v.read(v[1], most.min(added + 1));
    v.write(v[0] + kept, added + 1);
}

/// A number and the byte that ends it. What follows may be another strand's.
fn read_number(v: &mut Visit) {
    let skip = |from: usize, is_part: fn(u8) -> bool| {
        (from..).find(|&at| !is_part(load(at))).unwrap_or(from)
    };
    let start = skip(v[0], |byte| byte.is_ascii_whitespace());
    let end = skip(start, |byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte));
    v.read(v[0], end + 1 - v[0]);
}

fn convert(v: &mut Visit) {
    read_number(v);
    v.write(v[1], WORD);
}

fn token(v: &mut Visit) {
    v.read_string(v[1]);
    v.write_string(v.result());
}

fn vectors(v: &mut Visit, is_write: bool) {
    let mut left = v.count();
    for index in 0..v[2] as u32 as usize {
        if left > 0 {
            let [start, size]: [usize; 2] = load(v[1] + index * 2 * WORD);
            v.read(v[1] + index * 2 * WORD, 2 * WORD);
            v.access(start, size.min(left), is_write);
            left -= size.min(left);
        }
    }
}

fn line(v: &mut Visit) {
    v.write(v[0], WORD);
    v.write(v[1], WORD);
    if v.count() > 0 {
        v.write(load(v[0]), v.count() + 1);
    }
}

pub fn use_file(v: &mut Visit, file: usize) {
    v.read(file, 4);
}

/// What the C library keeps between calls, with no lock.
enum Kept {
    TokenPosition,
    Seed48,
    Environment,
}

fn use_kept(v: &mut Visit, kept: Kept, is_write: bool) {
    static STAND_INS: [u32; 3] = [0; 3];
    v.access((&raw const STAND_INS[kept as usize]).addr(), 4, is_write);
}

models! { Always:
    "fmemopen" "open_memstream" => before(|v| if v.thread.is_checked_code(v.call.caller) {
        let site = v.thread.calls.site(v.call.caller);
        v.thread.note_once(Gap::Unchecked("a stream on the program's memory".into()), site);
    });
}

models! { Checked:
    "memcpy" "memmove" "mempcpy" "__memcpy_chk" "__memmove_chk" "__mempcpy_chk" => before(|v| copy(v, v[0], v[1], v[2]));
    "bcopy" => before(|v| copy(v, v[1], v[0], v[2]));
    "memccpy" => after(|v| copy(v, v[0], v[1], if v.result() == 0 { v[3] } else { v.result() - v[0] }));
    "memset" "__memset_chk" => before(|v| v.write(v[0], v[2]));
    "bzero" "explicit_bzero" => before(|v| v.write(v[0], v[1]));
    "memcmp" "bcmp" => before(|v| [v[0], v[1]].into_iter().for_each(|bytes| v.read(bytes, v[2])));
    "memchr" => after(|v| { let size = v[2]; search(v, 1, || size) });
    "memrchr" => before(|v| v.read(v[0], v[2]));
    "memmem" => after(|v| { let size = v[1]; search(v, v[3], || size); v.read(v[2], v[3]) });
    "wmemcpy" "wmemmove" => before(|v| copy(v, v[0], v[1], v[2] * 4));
    "wmemset" => before(|v| v.write(v[0], v[2] * 4));
    "wmemcmp" => before(|v| [v[0], v[1]].into_iter().for_each(|bytes| v.read(bytes, v[2] * 4)));
    "wcslen" => after(|v| v.read(v[0], (v.result() + 1) * 4));

    "strlen" "strrchr" "rindex" => before(|v| v.read_string(v[0]));
    "strnlen" => before(|v| v.read(v[0], string_size(v[0], v[1])));
    "strcpy" "stpcpy" "__strcpy_chk" "__stpcpy_chk" => before(|v| copy(v, v[0], v[1], string_size(v[1], ANY)));
    "strncpy" "stpncpy" "__strncpy_chk" => before(|v| { v.read(v[1], string_size(v[1], v[2])); v.write(v[0], v[2]) });
    "strcat" "__strcat_chk" => before(|v| append(v, ANY));
    "strncat" "__strncat_chk" => before(|v| append(v, v[2]));
    "strcmp" => before(|v| compare(v, ANY, |byte| *byte));
    "strncmp" => before(|v| compare(v, v[2], |byte| *byte));
    "strcasecmp" => before(|v| compare(v, ANY, u8::to_ascii_lowercase));
    "strncasecmp" => before(|v| compare(v, v[2], u8::to_ascii_lowercase));
    "strchr" "index" "strchrnul" => after(|v| search_string(v, 1));
    "strpbrk" => after(|v| { search_string(v, 1); v.read_string(v[1]) });
    "strstr" "strcasestr" => after(|v| { search_string(v, string_size(v[1], ANY) - 1); v.read_string(v[1]) });
    "strspn" "strcspn" => after(|v| { v.read(v[0], v.result() + 1); v.read_string(v[1]) });
    "strdup" => before(|v| { v.read_string(v[0]); v.allocates() });
    "strndup" => before(|v| { v.read(v[0], string_size(v[0], v[1])); v.allocates() });
    "strtok" => after(|v| { token(v); use_kept(v, Kept::TokenPosition, true) });
    "strtok_r" => after(|v| { token(v); v.write(v[2], WORD) });
    "strsep" => after(|v| { token(v); v.write(v[0], WORD) });
    "strxfrm" => after(|v| { v.read_string(v[1]); v.write(v[0], v[2].min(v.result() + 1)) });
    "atoi" "atol" "atoll" "atof" => before(read_number);
    "strtol" "strtoll" "strtoul" "strtoull" "strtof" "strtod" "strtold" "strtoimax" "strtoumax"
    "__isoc23_strtol" "__isoc23_strtoll" "__isoc23_strtoul" "__isoc23_strtoull" => before(convert);

    "getenv" => before(|v| { v.read_string(v[0]); use_kept(v, Kept::Environment, false) });
    "setenv" => before(|v| { v.read_string(v[0]); v.read_string(v[1]); use_kept(v, Kept::Environment, true) });
    "unsetenv" "putenv" => before(|v| { v.read_string(v[0]); use_kept(v, Kept::Environment, true) });

    "fclose" "pclose" => around(|v| { v.write(v[0], 4); v.allocates() }, |v| v.thread.allocating_call = None);
    "fflush" "fgetc" "getc" "feof" "ferror" "clearerr" "fileno" "fseek" "fseeko" "ftell" "ftello" "rewind"
        => before(|v| use_file(v, v[0]));
    "fputc" "putc" "ungetc" => before(|v| use_file(v, v[1]));
    "fputs" => before(|v| { v.read_string(v[0]); use_file(v, v[1]) });
    "puts" "perror" "remove" "unlink" "access" "mkdir" "rmdir" "chdir" "opendir" "open" "open64"
    "creat" "system" => before(|v| v.read_string(v[0]));
    "strcoll" "fopen" "fopen64" "freopen" "rename" "popen" => before(|v| { v.read_string(v[0]); v.read_string(v[1]) });
    "fwrite" => before(|v| { v.read(v[0], v[1].saturating_mul(v[2])); use_file(v, v[3]) });
    "fread" => after(|v| { v.write(v[0], v[1] * v.result()); use_file(v, v[3]) });
    "fgets" => after(|v| { v.write_string(v.result()); use_file(v, v[2]) });
    "getline" => around(|v| { use_file(v, v[2]); v.allocates() }, line);
    "getdelim" "__getdelim" => around(|v| { use_file(v, v[3]); v.allocates() }, line);
    "read" "pread" "pread64" "recv" => after(|v| v.write(v[1], v.count().min(v[2])));
    "write" "pwrite" "pwrite64" "send" => after(|v| v.read(v[1], v.count()));
    "readv" "preadv" => after(|v| vectors(v, true));
    "writev" "pwritev" => after(|v| vectors(v, false));
    "stat" "lstat" "stat64" "lstat64" => before(|v| { v.read_string(v[0]); v.write(v[1], size_of::<libc::stat>()) });
    "fstat" "fstat64" => before(|v| v.write(v[1], size_of::<libc::stat>()));

    "qsort" "qsort_r" => before(|v| v.write(v[0], v[1] * v[2]));
    "wait" => before(|v| v.write(v[0], 4));
    "waitpid" => before(|v| v.write(v[1], 4));
    "rand_r" => before(|v| v.write(v[0], 4));
    "drand48" "lrand48" "mrand48" "srand48" => before(|v| use_kept(v, Kept::Seed48, true));
    // The registers that a jump restores are at the start.
    "_setjmp" "__sigsetjmp" => before(|v| v.write(v[0], 8 * WORD));
    "erand48" "nrand48" "jrand48" => before(|v| v.write(v[0], 6));
    "time" => before(|v| v.write(v[0], WORD));
    "gettimeofday" => before(|v| v.write(v[0], 2 * WORD));
    "clock_gettime" "clock_getres" => before(|v| v.write(v[1], 2 * WORD));
    "nanosleep" => before(|v| v.read(v[0], 2 * WORD));
    "getrusage" => before(|v| v.write(v[1], size_of::<libc::rusage>()));
    "localtime_r" "gmtime_r" => before(|v| { v.read(v[0], WORD); v.write(v[1], size_of::<libc::tm>()) });
    "localtime" "gmtime" => after(|v| { v.read(v[0], WORD); v.write(v.result(), size_of::<libc::tm>()) });
    "strftime" => after(|v| { v.read_string(v[2]); v.read(v[3], size_of::<libc::tm>()); v.write(v[0], v[1].min(v.result() + 1)) });
    // A floating-point argument takes no integer's register.
    "frexp" "frexpf" "modff" "remquo" "lgamma_r" => before(|v| v.write(v[0], 4));
    "modf" => before(|v| v.write(v[0], 8));
    "sincos" => before(|v| [v[0], v[1]].into_iter().for_each(|result| v.write(result, 8)));
    "sincosf" => before(|v| [v[0], v[1]].into_iter().for_each(|result| v.write(result, 4)));
}
