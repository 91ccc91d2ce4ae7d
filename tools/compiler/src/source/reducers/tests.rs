//! What a reducer becomes. `UPDATE_EXPECT=1 cargo test -p caracal-compiler` rewrites these.

use super::{Options, rewrite};
use crate::libclang::Libclang;
use crate::source::lexer::{Language, Source};
use expect_test::{Expect, expect};

/// `@` stands for the keyword. The result is without the prelude and the namespace.
fn check(language: Language, program: &str, expected: Expect) {
    let program = program.replace('@', "cilk_reducer(zero, add)");
    let text = format!(
        "# 1 \"callbacks.h\"\nvoid zero(void *), add(void *, void *);\n# 0 \"a.c\"\n{program}"
    );
    let library = Libclang::open("libclang-19.so.1".as_ref()).unwrap();
    let for_clang = match language {
        Language::C => ["-xcpp-output", "-std=gnu17"],
        Language::Cxx => ["-xc++-cpp-output", "-std=c++17"],
    };
    let options = Options {
        library: &library,
        for_clang: for_clang.map(Into::into).into(),
        precompiled: None,
        registers_statics: false,
    };
    let rewritten = match rewrite(&Source::new(text.as_bytes(), language).unwrap(), &options) {
        Ok(rewritten) => rewritten,
        Err(error) => return expected.assert_eq(&error.to_string()),
    };
    let source = Source::new(&rewritten, language).unwrap();
    let own = Vec::from_iter((0..source.len()).filter(|&i| source.file(i).name == b"\"a.c\""));
    let lines = own.chunk_by(|&a, &b| source.place(a) == source.place(b));
    let lines = lines.map(|it| source.spell(it[0]..it[it.len() - 1] + 1) + "\n");
    let mut shown = String::from_iter(lines);
    for (from, to) in [
        (":: __caracal :: reducers :: ", ""),
        ("__caracal :: reducers :: ", ""),
        ("static __inline__ __attribute__ ( ( always_inline , nodebug ) ) ", "\n  inline "),
        ("__caracal_", ""),
        ("( ", "("),
        (" )", ")"),
        (" (", "("),
        (",(", ", ("),
        (" ,", ","),
        (" ;", ";"),
        (" . ", "."),
        (" -> ", "->"),
    ] {
        shown = shown.replace(from, to);
    }
    expected.assert_eq(&shown);
}

#[test]
fn in_c_a_use_is_a_lookup() {
    let program = "
        typedef struct { long n; } @ Count;
        Count total;
        void f(Count *p) {
            cilk_for (int i = 0; i < 9; i++) total.n += i;
            p->n++;
            f(__builtin_addressof(total));
        }";
    check(
        Language::C,
        program,
        expect![[r#"

              inline void * view_0(unsigned long __size, void * __key) { return step_view(__key, __size, (void *)(zero), (void *)(add)); } 
              inline void register_0(unsigned long __size, void * __key) { step_register(__key, __size, (void *)(zero), (void *)(add)); } typedef struct { long n; } Count;
            Count total;
            void f(Count * p) {
            cilk_for(int i = 0; i < 9; i ++)(*(__typeof__((total)) *) view_0(sizeof(__typeof__((total))), (void *) &(total))).n += i;
            ((__typeof__(*(p)) *) view_0(sizeof(__typeof__(*(p))), (void *)(p)))->n ++;
            f(__builtin_addressof(total));
            }
        "#]],
    );
}

#[test]
fn in_c_a_local_registers_each_reducer_that_it_holds() {
    let program = "
        struct tally { char name[8]; long @ counts[2]; };
        void f(void) {
            struct tally t = {}, *p = &t;
        }";
    check(
        Language::C,
        program,
        expect![[r#"

          inline void * view_0(unsigned long __size, void * __key) { return step_view(__key, __size, (void *)(zero), (void *)(add)); } 
          inline void register_0(unsigned long __size, void * __key) { step_register(__key, __size, (void *)(zero), (void *)(add)); } struct tally { char name [ 8 ]; long counts [ 2 ]; };

          inline void * open_47(struct object * __object) { { { unsigned long __i19; for(__i19 = 0; __i19 < 16; __i19 += 8) register_0(8, __object->start + 8 + __i19); } } return __object; } 
          inline void close_47(const volatile void * __variable) { struct object * __object = *(struct object * *) __variable; { { unsigned long __i19; for(__i19 = 0; __i19 < 16; __i19 += 8) step_unregister(__object->start + 8 + __i19); } } } void f(void) {
        struct tally t = { }, * object_47 __attribute__((cleanup(close_47))) = open_47(&(struct object) {(char *) & t, sizeof t }), * p = & t;
        }
    "#]],
    );
}

#[test]
fn in_cxx_the_whole_type_goes_into_a_class() {
    let program = "
        unsigned static long @ a, plain;
        const char *@ b;
        template <class T> struct box { typedef T type; };
        template <class T> using alias = typename box<box<T>>::type @;";
    check(
        Language::Cxx,
        program,
        expect![[r#"
        static __reducer < unsigned long, zero, add > a; unsigned static long plain;
        __reducer < const char *, zero, add > b;
        template < class T > struct box { typedef T type; };
        template < class T > using alias = __reducer < typename box < box < T >> :: type, zero, add >;
    "#]],
    );
}

#[test]
fn in_cxx_what_takes_a_reducer_decides_whether_it_is_viewed() {
    let program = "
        struct P { long n; };
        P @ r;
        void binds(P @ &), views(P &);
        template <class T> void spawns(T &t) { cilk_spawn views(t); }
        template <class T> long reads(T &t) { return t.n; }
        void f(P @ *p) {
            r.n += p->n;
            binds(r), views(r);
            spawns(r), reads(r);
            auto &same = r;
            auto copy = r;
        }";
    check(
        Language::Cxx,
        program,
        expect![[r#"
        struct P { long n; };
        __reducer < P, zero, add > r;
        void binds(__reducer < P, zero, add > &), views(P &);
        template < class T > void spawns(T & t) { cilk_spawn views((view(), t)); }
        template < class T > long reads(T & t) { return t.n; }
        void f(__reducer < P, zero, add > * p) {
        (view(), r).n +=(arrow(), p)->n;
        binds(r), views((view(), r));
        spawns(r), reads((view(), r));
        auto & same = r;
        auto copy =(view(), r);
        }
    "#]],
    );
}

#[test]
fn in_cxx_a_copy_with_no_expression_gets_one() {
    let program = "
        long @ all[2];
        long f() {
            long @ s = 1;
            [=] { s + 0; }, [s] {};
            for (auto x : all) {}
            return s;
        }";
    check(
        Language::Cxx,
        program,
        expect![[r#"
        __reducer < long, zero, add > all [ 2 ];
        long f() {
        __reducer < long, zero, add > s = 1;
        [ =, s =(view(), s) ] {(view(), s) + 0; }, [ s =(view(), s) ] { };
        for(element < __decltype((all)) > x : all) { }
        return __builtin_choose_expr(of < __decltype(s) > :: is_reducer, (view(), s), s);
        }
    "#]],
    );
}

#[test]
fn in_cxx_a_temporary_is_built_where_it_stays() {
    let program = "
        struct List { long *head, **tail = &head; };
        List @ global = List();
        void f(long *first) { List @ local(List{first}); }";
    check(
        Language::Cxx,
        program,
        expect![[r#"
        struct List { long * head, * * tail = & head; };
        __reducer < List, zero, add > global = { defer([ ] < class __P >(__P *)->__P { return { List() }; }) };
        void f(long * first) { __reducer < List, zero, add > local(defer([ & ] < class __P >(__P *)->__P { return { List { first } }; })); }
    "#]],
    );
}

#[test]
fn a_refusal_has_the_users_line() {
    check(
        Language::C,
        "\n\nvoid f(long @ sum);",
        expect![
            "a.c:2: error: a parameter that is a reducer is not supported; pass its value, or the reducer's address"
        ],
    );
    check(
        Language::Cxx,
        "\n\nlong cilk_reducer(add, zero) sum;",
        expect![
            "a.c:2: error: these callbacks are not supported; name a function 'void identity(void *)' and then a function 'void reduce(void *, void *)' (value of type 'void (void *, void *)' is not implicitly convertible to 'void (*)(void *)')"
        ],
    );
}
