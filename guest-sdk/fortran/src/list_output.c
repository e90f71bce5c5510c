// List-directed output and the format G0, in gfortran's widths and digits. The patched runtime calls these.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/// Each of these writes an item of list-directed output, and returns its length.
int wasmpi_list_integer(char *text, int kind, long long value) {
    return sprintf(text, "%*lld", kind == 1 ? 4 : kind == 2 ? 6 : kind == 4 ? 11 : 20, value);
}

/// A real item of a list, a part of a complex one, or a number in the format G0.
enum part { WHOLE, REAL_PART, IMAGINARY_PART, BARE };

/// With all the digits of its kind. `blanks` stand for the exponent of a number that needs none.
static void format_real(char *text, int kind, double value, enum part part, int *blanks) {
    int digits = kind == 4 ? 9 : 17, exponent_digits = kind == 4 ? 2 : 3;
    *blanks = 0;
    if (isnan(value)) return (void)strcpy(text, "NaN");
    if (isinf(value)) return (void)sprintf(text, "%s%s", value < 0 ? "-" : "", part == WHOLE ? "Infinity" : "Inf");
    char significant[32];
    sprintf(significant, "%.*E", digits - 1, fabs(value));
    int exponent = atoi(strchr(significant, 'E') + 1);
    if (exponent >= -1 && exponent < digits) {
        sprintf(text, "%#.*f", digits - 1 - exponent, value);
        *blanks = exponent_digits + 2;
        return;
    }
    if (part == BARE) sprintf(text, "%s0.%c%.*sE", value < 0 ? "-" : "", *significant, digits - 1, significant + 2);
    else sprintf(text, "%.*E", digits - (part == WHOLE), value);
    sprintf(strchr(text, 'E'), "E%+0*d", exponent_digits + 1, exponent + (part == BARE));
}

static int real_width(int kind) { return kind == 4 ? 16 : 25; }

/// A complex number is written when its second part comes.
int wasmpi_list_real(char *text, int kind, double value, enum part part) {
    static char real_part[32];
    char number[sizeof real_part], pair[2 * sizeof number + 2];
    int blanks;
    format_real(part == REAL_PART ? real_part : number, kind, value, part, &blanks);
    if (part == REAL_PART) return 0;
    if (part == BARE) return sprintf(text, "%s", number);
    if (part == WHOLE) return sprintf(text, "%*s%*s", real_width(kind) - blanks, number, blanks, "");
    sprintf(pair, "(%s,%s)", real_part, number);
    return sprintf(text, "%*s", 2 * real_width(kind) + 3, pair);
}
