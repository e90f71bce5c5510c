/* A rank's local time is UTC, whatever the host's is. */

#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wasmpi_limitation.h>

char *tzname[2] = {"UTC", "UTC"};
long timezone;
int daylight;

void tzset(void) {
    const char *zone = getenv("TZ");
    if (zone && *zone && strcmp(zone, "UTC") && strcmp(zone, "UTC0")) NOTE_ONCE("TZ has no effect: a rank's local time is UTC");
}
