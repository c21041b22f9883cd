// Times and sizes as people type and read them.
#pragma once

#include <stdint.h>
#include <time.h>

#include "base/error.h"

#define NS_PER_US UINT64_C(1000)
#define NS_PER_MS UINT64_C(1000000)
#define NS_PER_S UINT64_C(1000000000)

struct short_text {
	char text[32];
};

// "1.5s", "20ms", "300us", "40ns", "2m", "1h". Only 0 may go without a unit.
struct error *parse_duration(const char *text, uint64_t *ns);

// "4096", "64K", "4M", "1.5G", also with "B" or "iB"; powers of 1024.
struct error *parse_size(const char *text, uint64_t *bytes);

struct error *parse_count(const char *text, uint64_t most, uint64_t *count);

struct short_text format_duration(uint64_t ns);  // "1.234 ms"
struct short_text format_signal(int32_t number); // "SIGINT", or "signal 40"
struct short_text format_size(uint64_t bytes);   // "3.2 MiB"
struct short_text format_count(uint64_t count);  // "1,234,567"

uint64_t clock_ns(clockid_t clock); // 0 if it cannot be read
uint64_t monotonic_ns(void);
struct timespec timespec_of(uint64_t ns);
