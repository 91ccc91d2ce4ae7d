/* Private: which race detector the code is built for. docs/races.md is the manual.
 *
 *   CARACAL_CHECKS_RACES       Caracal's, which sees spawns and syncs
 *   CARACAL_THREAD_SANITIZER   ThreadSanitizer, which sees threads
 *
 * SPDX-License-Identifier: MIT */
#ifndef CARACAL_RACES_H
#define CARACAL_RACES_H

#ifdef __SANITIZE_THREAD__
#define CARACAL_THREAD_SANITIZER 1
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define CARACAL_THREAD_SANITIZER 1
#endif
#endif

/* A plain compiler shows its accesses to Caracal's detector through that sanitizer's calls. */
#if defined(CARACAL_THREAD_SANITIZER) && defined(__cilksan__)
#undef CARACAL_THREAD_SANITIZER
#define CARACAL_CHECKS_RACES 1
#define CARACAL_PLAIN_CHECKS 1
#endif

/* For a function that uses the scheduler's memory, or that may not return. The sanitizer sees
 * neither its accesses nor its call. */
#ifndef CARACAL_THREAD_SANITIZER
#define CARACAL_UNCHECKED
#elif defined(__clang__)
#define CARACAL_UNCHECKED __attribute__((disable_sanitizer_instrumentation))
#else
#define CARACAL_UNCHECKED __attribute__((no_sanitize_thread))
#endif

/* Keeps the linker from taking a template's instance from a file that is not checked. */
#if defined(CARACAL_THREAD_SANITIZER) || defined(CARACAL_CHECKS_RACES)
#define CARACAL_CHECKED_NAME __attribute__((abi_tag("checked")))
#else
#define CARACAL_CHECKED_NAME
#endif

#endif
