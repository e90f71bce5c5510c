/* Between the signals and the alarm. */
#pragma once

#include <stdbool.h>
#include <time.h>

/* Says whether a handler ran. */
bool wasmpi_send_signal(int signal);

/* Sleeps for `span`, or without end if that is null. It fails with EINTR, and stores what is `left`,
 * once a handler of the alarm has run. An alarm that no handler takes ends it if it `is_awaited`. */
int wasmpi_sleep_until_alarm(const struct timespec *span, struct timespec *left, bool is_awaited);
