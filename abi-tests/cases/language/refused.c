/* What is not Cilk is refused at its line. Each scenario turns one mistake on. */
#include <setjmp.h>

//@ keywords: cc16 cc19
//@ compile only: -fsyntax-only -fno-show-column
//@ scenario: NO_MISTAKE

int f(int);

int mistakes(int n, jmp_buf buffer) {
    (void)buffer;
    int x = cilk_spawn f(n);
//@ scenario: BREAK_FROM_A_LOOP
//@ refused: here.c:7: error: 'break' cannot leave a cilk_for
#ifdef BREAK_FROM_A_LOOP
#line 7 "here.c"
    cilk_for (int i = 0; i < n; i++) break;
#endif
//@ scenario: RETURN_FROM_A_SPAWN
//@ refused: here.c:7: error: 'return' cannot leave a spawned statement
#ifdef RETURN_FROM_A_SPAWN
#line 7 "here.c"
    cilk_spawn { return 1; }
#endif
//@ scenario: SPAWN_IN_AN_EXPRESSION
//@ refused: here.c:7: error: a spawn cannot be part
#ifdef SPAWN_IN_AN_EXPRESSION
#line 7 "here.c"
    x = 1 + cilk_spawn f(n);
#endif
//@ scenario: TWO_SPAWNED_ARGUMENTS
//@ refused: here.c:7: error: only one argument of a call can be spawned
#ifdef TWO_SPAWNED_ARGUMENTS
    int g(int, int);
#line 7 "here.c"
    x = g(cilk_spawn f(n), cilk_spawn f(n));
#endif
//@ scenario: SPAWN_IN_PARENTHESES_IN_A_SUM
//@ refused: here.c:7: error: a spawn cannot be part
#ifdef SPAWN_IN_PARENTHESES_IN_A_SUM
#line 7 "here.c"
    x = ((cilk_spawn f(n)) + 1);
#endif
//@ scenario: SPAWN_OF_A_SUM
//@ refused: here.c:7: error: a spawn cannot be part
#ifdef SPAWN_OF_A_SUM
#line 7 "here.c"
    x = cilk_spawn f(n) + 1;
#endif
//@ scenario: FLOATING_BOUND
//@ refused: here.c:7: error: a cilk_for cannot have a floating-point variable or bound
#ifdef FLOATING_BOUND
#line 7 "here.c"
    cilk_for (int i = 0; i < 2.5; i++) f(i);
#endif
//@ scenario: OUTER_VARIABLE
//@ refused: here.c:7: error: a cilk_for must declare its variable
#ifdef OUTER_VARIABLE
#line 7 "here.c"
    cilk_for (n = 0; n < 2; n++) f(n);
#endif
//@ scenario: GOTO_BY_ASSEMBLY
//@ refused: here.c:7: error: 'asm goto' cannot enter or leave
#ifdef GOTO_BY_ASSEMBLY
#line 7 "here.c"
    cilk_spawn { __asm__ goto("" : : : : out); }
out:
#endif
//@ scenario: SETJMP
//@ refused: here.c:7: error: '_setjmp' cannot be in a function that spawns
#ifdef SETJMP
#line 7 "here.c"
    setjmp(buffer);
#endif
//@ scenario: UNDECLARED
//@ refused: here.c:7: error: use of undeclared identifier
#ifdef UNDECLARED
#line 7 "here.c"
    cilk_spawn f(nothing);
#endif
//@ scenario: WARNING
//@ refused: here.c:7: error: unused variable
#ifdef WARNING
#line 7 "here.c"
    cilk_spawn { int unused; }
#endif
//@ scenario: LOOP_WITHOUT_A_CONDITION
//@ refused: here.c:7: error: a cilk_for must compare 'i'
#ifdef LOOP_WITHOUT_A_CONDITION
#line 7 "here.c"
    cilk_for (int i = 0;; i++) f(i);
#endif
//@ scenario: LOOP_WITHOUT_A_STEP
//@ refused: here.c:7: error: a cilk_for must step 'i'
#ifdef LOOP_WITHOUT_A_STEP
#line 7 "here.c"
    cilk_for (int i = 0; i < n;) f(i++);
#endif
//@ scenario: RETURN_FROM_A_LOOP
//@ refused: here.c:7: error: 'return' cannot leave a cilk_for
#ifdef RETURN_FROM_A_LOOP
#line 7 "here.c"
    cilk_for (int i = 0; i < n; i++) while (f(i)) return 1;
#endif
//@ scenario: SPAWNED_BREAK
//@ refused: here.c:7: error: 'break' cannot leave a spawned statement
#ifdef SPAWNED_BREAK
#line 7 "here.c"
    while (f(n)) cilk_spawn break;
#endif
//@ scenario: GOTO_INTO_A_SCOPE
//@ refused: here.c:7: error: 'goto' cannot enter
#ifdef GOTO_INTO_A_SCOPE
#line 7 "here.c"
    goto inside; cilk_scope { cilk_spawn f(1); inside: f(2); }
#endif
//@ scenario: GOTO_BETWEEN_CHILDREN
//@ refused: here.c:7: error: 'goto' cannot
#ifdef GOTO_BETWEEN_CHILDREN
#line 7 "here.c"
    cilk_spawn { first: f(1); } cilk_spawn goto first;
#endif
//@ scenario: SPAWN_IN_A_CONDITION
//@ refused: here.c:7: error: 'cilk_spawn' cannot be part of a condition
#ifdef SPAWN_IN_A_CONDITION
#line 7 "here.c"
    if ((cilk_spawn f(n))) f(1);
#endif
//@ scenario: SPAWN_AFTER_PLUS_EQUALS
//@ refused: here.c:7: error: a spawn cannot be part
#ifdef SPAWN_AFTER_PLUS_EQUALS
#line 7 "here.c"
    n += cilk_spawn f(1);
#endif
//@ scenario: SYNC_IN_A_SPAWNS_ARGUMENT
//@ refused: here.c:7: error: 'cilk_sync' cannot be part
#ifdef SYNC_IN_A_SPAWNS_ARGUMENT
#line 7 "here.c"
    cilk_spawn f(({ cilk_sync; 1; }));
#endif
//@ scenario: ASM_GOTO_FROM_A_SCOPE
//@ refused: here.c:7: error: 'asm goto' cannot enter or leave
#ifdef ASM_GOTO_FROM_A_SCOPE
    cilk_sync;
#line 7 "here.c"
    cilk_scope { cilk_spawn f(1); __asm__ goto("" :::: left); }
left:
#endif
    cilk_sync;
    return x;
}
