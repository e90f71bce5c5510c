/* printf's %e, %f, %g and %a, exactly rounded and in integer arithmetic. musl converts every double
 * to binary128, which Wasm computes in software. */

#include "output.h"

/* The least binary128 number has 11,529 significant decimal digits at most. */
enum { LIMB = 1000000000, LIMB_DIGITS = 9, MAX_LIMBS = 1290, DEFAULT_PRECISION = 6 };

/* The value is 0.DIGITS times ten to the `point`. The last digit is never 0. */
struct decimal {
    int count, point;
    char digits[MAX_LIMBS * LIMB_DIGITS];
};

/* Multiplies and adds, and returns the new number of limbs. */
static int scale(uint32_t limbs[], int count, uint32_t factor, uint64_t carry) {
    for (int i = 0; i < count || carry; i++) {
        if (i == count) limbs[count++] = 0;
        carry += (uint64_t)limbs[i] * factor;
        limbs[i] = carry % LIMB;
        carry /= LIMB;
    }
    return count;
}

static void drop_zeros(struct decimal *number) {
    while (number->count && number->digits[number->count - 1] == '0') number->count--;
}

/* Halving is multiplying by five and moving the point, so the digits are exact. */
static void to_decimal(struct decimal *number, unsigned __int128 mantissa, int exponent) {
    uint32_t limbs[MAX_LIMBS];
    int count = 0;
    for (int shift = mantissa >> 64 ? 112 : 48; shift >= 0; shift -= 16)
        count = scale(limbs, count, 1 << 16, (uint16_t)(mantissa >> shift));
    for (int left = exponent; left > 0; left -= 31) count = scale(limbs, count, 1u << (left < 31 ? left : 31), 0);
    for (int left = -exponent; left > 0;) {
        uint32_t factor = 1;
        for (int i = 0; i < 13 && left; i++, left--) factor *= 5;
        count = scale(limbs, count, factor, 0);
    }
    int length = count ? (count - 1) * LIMB_DIGITS : 0;
    for (uint32_t top = count ? limbs[count - 1] : 0; top; top /= 10) length++;
    for (int place = length, limb = 0; place; limb++)
        for (uint32_t i = 0, rest = limbs[limb]; i < LIMB_DIGITS && place; i++, rest /= 10) number->digits[--place] = '0' + rest % 10;
    number->count = length;
    number->point = !length ? 1 : exponent < 0 ? length + exponent : length;
    drop_zeros(number);
}

/* As to_decimal, for a number of ordinary size, which has a whole part and a fraction of one word each.
 * It stops after `places` digits past both the point and the first digit, and marks any rest. */
static void to_short_decimal(struct decimal *number, uint64_t whole, uint64_t fraction, int64_t places) {
    int count = 0;
    for (uint64_t rest = whole; rest; rest /= 10) count++;
    number->point = count;
    for (int place = count; place; whole /= 10) number->digits[--place] = '0' + whole % 10;
    while (fraction && places) {
        int digit = ((fraction >> 32) * 10 + ((uint32_t)fraction * UINT64_C(10) >> 32)) >> 32;
        fraction *= 10;
        if (count || digit) number->digits[count++] = '0' + digit, places--;
        else number->point--;
    }
    if (fraction) number->digits[count++] = '1';
    number->count = count;
    drop_zeros(number);
}

/* Rounds to `kept` digits, and a tie to the even one. */
static void round_to(struct decimal *number, int64_t kept) {
    if (kept >= number->count) return;
    char *digits = number->digits, next = kept < 0 ? '0' : digits[kept];
    bool goes_up = next > '5' || (next == '5' && (kept + 1 < number->count || (kept && digits[kept - 1] % 2)));
    number->count = kept < 0 ? 0 : kept;
    while (goes_up && number->count && digits[number->count - 1] == '9') number->count--;
    if (goes_up && !number->count) digits[number->count++] = '0', number->point++;
    if (goes_up) digits[number->count - 1]++;
    drop_zeros(number);
}

static void put_digits(struct output *out, const struct decimal *number, int64_t start, int64_t count) {
    for (int64_t i = start; i < start + count; i++) put_byte(out, i >= 0 && i < number->count ? number->digits[i] : '0');
}

static int exponent_text(char text[8], char letter, int exponent, int least_digits) {
    int digits = 0, size = exponent < 0 ? -exponent : exponent;
    for (int rest = size; rest || digits < least_digits; rest /= 10) digits++;
    text[0] = letter;
    text[1] = exponent < 0 ? '-' : '+';
    for (int place = digits; place; place--, size /= 10) text[place + 1] = '0' + size % 10;
    return digits + 2;
}

static void put_decimal(struct output *out, const struct directive *d, const char *sign, struct decimal *number) {
    char style = d->conversion | 32, exponent[8];
    int64_t places = d->precision < 0 ? DEFAULT_PRECISION : d->precision;
    bool is_scientific = style == 'e';
    if (style == 'g' && !places) places = 1;
    round_to(number, places + (style == 'f' ? number->point : style == 'e'));
    if (style == 'g') {
        is_scientific = number->point < -3 || number->point > places;
        places = (d->alternate ? places : number->count) - (is_scientific ? 1 : number->point);
        if (places < 0) places = 0;
    }
    int point = is_scientific ? 1 : number->point, whole = point > 0 ? point : 1;
    int suffix = is_scientific ? exponent_text(exponent, d->conversion < 'a' ? 'E' : 'e', number->point - 1, 2) : 0;
    bool has_point = places || d->alternate;
    int64_t padding = start_field(out, d, sign, "", whole + has_point + places + suffix);
    put_digits(out, number, point - whole, whole);
    repeat(out, '.', has_point);
    put_digits(out, number, point, places);
    put(out, exponent, suffix);
    repeat(out, ' ', padding);
}

/* `mantissa` has `digits` hexadecimal digits after its point. */
static void put_hexadecimal(struct output *out, const struct directive *d, const char *sign, unsigned __int128 mantissa, int digits, int power) {
    if (d->precision < 0) {
        for (; digits && !(mantissa & 15); digits--) mantissa >>= 4;
    } else if (d->precision < digits) {
        int dropped = 4 * (digits - d->precision);
        mantissa = (mantissa + ((unsigned __int128)1 << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped;
        digits = d->precision;
    }
    char exponent[8];
    bool is_upper = d->conversion == 'A';
    int64_t places = d->precision < 0 ? digits : d->precision;
    int suffix = exponent_text(exponent, is_upper ? 'P' : 'p', power, 1);
    bool has_point = places || d->alternate;
    int64_t padding = start_field(out, d, sign, is_upper ? "0X" : "0x", 1 + has_point + places + suffix);
    for (int digit = digits; digit >= 0; digit--) {
        put_byte(out, hexadecimal_digits(d)[mantissa >> 4 * digit & 15]);
        repeat(out, '.', has_point && digit == digits);
    }
    repeat(out, '0', places - digits);
    put(out, exponent, suffix);
    repeat(out, ' ', padding);
}

void wasmpi_put_real(struct output *out, const struct directive *d, unsigned __int128 bits, bool is_binary128) {
    int fraction_bits = is_binary128 ? 112 : 52, special = is_binary128 ? 0x7fff : 0x7ff;
    unsigned __int128 one = (unsigned __int128)1 << fraction_bits, mantissa = bits & (one - 1);
    int sign_and_exponent = bits >> fraction_bits, biased = sign_and_exponent & special;
    const char *sign = sign_of(d, sign_and_exponent > special);
    if (biased == special) {
        const char *names[2][2] = {{"inf", "INF"}, {"nan", "NAN"}};
        return put_text(out, *d, sign, names[mantissa != 0][d->conversion < 'a'], 3);
    }
    if (biased) mantissa |= one;
    int power = mantissa ? (biased ?: 1) - special / 2 : 0;
    if ((d->conversion | 32) == 'a') return put_hexadecimal(out, d, sign, mantissa, fraction_bits / 4, power);
    struct decimal number;
    int shift = fraction_bits - power;
    if (!is_binary128 && mantissa && shift > 0 && shift < 64)
        to_short_decimal(&number, (uint64_t)mantissa >> shift, (uint64_t)mantissa << (64 - shift),
                         (d->precision < 0 ? DEFAULT_PRECISION : (int64_t)d->precision) + 2);
    else to_decimal(&number, mantissa, -shift);
    put_decimal(out, d, sign, &number);
}
