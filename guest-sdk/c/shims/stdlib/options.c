/* getopt and getopt_long as GNU has them: options may follow operands, which are moved to the end. */

#include <getopt.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

char *optarg;
int optind = 1, opterr = 1, optopt = '?', optreset;

/* What is left of a word of short options. */
static char *cluster;
/* The operands that the scan has passed lie between these. */
static int first_operand = 1, last_operand = 1;

struct call {
    int count;
    char **words;
    const char *letters;
    const struct option *names;
    int *name_index;
    bool is_quiet;
};

#define COMPLAIN(call, format, ...) \
    (opterr && !(call)->is_quiet ? fprintf(stderr, "%s: " format "\n", (call)->words[0], __VA_ARGS__) : 0)

static bool is_operand(const char *word) { return word[0] != '-' || !word[1]; }

static void reverse(char **words, int start, int end) {
    while (start < --end) {
        char *kept = words[start];
        words[start++] = words[end];
        words[end] = kept;
    }
}

/* Moves the options just read in front of the operands passed before them. */
static void gather_operands(char **words) {
    reverse(words, first_operand, last_operand);
    reverse(words, last_operand, optind);
    reverse(words, first_operand, optind);
    first_operand += optind - last_operand;
    last_operand = optind;
}

static const char *find_letter(const struct call *call, char letter) {
    return letter == ':' || letter == ';' ? NULL : strchr(call->letters, letter);
}

static int short_option(const struct call *call) {
    char letter = *cluster++;
    const char *known = find_letter(call, letter);
    bool takes_value = known && known[1] == ':';
    if (takes_value && *cluster) optarg = cluster;
    if (takes_value || !*cluster) cluster = NULL, optind++;
    if (!known) {
        COMPLAIN(call, "invalid option -- '%c'", letter);
        optopt = letter;
        return '?';
    }
    if (!takes_value || optarg || known[2] == ':') return letter;
    if (optind < call->count) {
        optarg = call->words[optind++];
        return letter;
    }
    COMPLAIN(call, "option requires an argument -- '%c'", letter);
    optopt = letter;
    return call->is_quiet ? ':' : '?';
}

/* The option that `name` spells out or abbreviates. Synonyms are not ambiguous. */
static const struct option *find_name(const struct option *option, const char *name, bool *is_ambiguous) {
    size_t length = strcspn(name, "=");
    const struct option *found = NULL;
    for (*is_ambiguous = false; option->name; option++) {
        if (strncmp(option->name, name, length)) continue;
        if (!option->name[length]) return *is_ambiguous = false, option;
        found = found ?: option;
        *is_ambiguous |= found->has_arg != option->has_arg || found->flag != option->flag || found->val != option->val;
    }
    return found;
}

static int long_option(const struct call *call, const struct option *option, bool is_ambiguous) {
    char *word = call->words[optind++], *equals = strchr(word, '=');
    const char *dashes = word[1] == '-' ? "--" : "-";
    if (!option || is_ambiguous) {
        if (is_ambiguous) COMPLAIN(call, "option '%s' is ambiguous", word);
        if (!option) COMPLAIN(call, "unrecognized option '%s'", word);
        optopt = 0;
        return '?';
    }
    if (equals && option->has_arg == no_argument) {
        COMPLAIN(call, "option '%s%s' doesn't allow an argument", dashes, option->name);
        optopt = option->val;
        return '?';
    }
    if (equals) {
        optarg = equals + 1;
    } else if (option->has_arg == required_argument) {
        if (optind >= call->count) {
            COMPLAIN(call, "option '%s%s' requires an argument", dashes, option->name);
            optopt = option->val;
            return call->is_quiet ? ':' : '?';
        }
        optarg = call->words[optind++];
    }
    if (call->name_index) *call->name_index = option - call->names;
    if (!option->flag) return option->val;
    *option->flag = option->val;
    return 0;
}

static int next_option(struct call call, bool one_dash_is_long) {
    if (call.count < 1) return -1;
    if (!optind || optreset) optind = first_operand = last_operand = 1, optreset = 0, cluster = NULL;
    char mode = *call.letters == '+' || *call.letters == '-' ? *call.letters++ : 0;
    call.is_quiet = *call.letters == ':';
    optarg = NULL;
    if (cluster) return short_option(&call);

    /* The program may have moved optind back. */
    if (last_operand > optind) last_operand = optind;
    if (first_operand > optind) first_operand = optind;
    if (optind > call.count) return -1;
    gather_operands(call.words);
    while (!mode && optind < call.count && is_operand(call.words[optind])) last_operand = ++optind;
    bool is_end = optind == call.count;
    if (!is_end && !strcmp(call.words[optind], "--")) {
        optind++;
        gather_operands(call.words);
        is_end = true;
    }
    if (is_end) {
        last_operand = optind = first_operand;
        return -1;
    }

    char *word = call.words[optind];
    if (is_operand(word)) return mode == '+' ? -1 : (optarg = call.words[optind++], 1);
    bool has_two_dashes = word[1] == '-', could_be_short = !has_two_dashes && find_letter(&call, word[1]);
    if (call.names && (has_two_dashes || (one_dash_is_long && (word[2] || !could_be_short)))) {
        bool is_ambiguous;
        const struct option *option = find_name(call.names, word + 1 + has_two_dashes, &is_ambiguous);
        if (option || !could_be_short) return long_option(&call, option, is_ambiguous);
    }
    cluster = word + 1;
    return short_option(&call);
}

int getopt(int count, char *const words[], const char *letters) {
    return next_option((struct call){count, (char **)words, letters, NULL, NULL, false}, false);
}

int getopt_long(int count, char *const words[], const char *letters, const struct option *names, int *index) {
    return next_option((struct call){count, (char **)words, letters, names, index, false}, false);
}

int getopt_long_only(int count, char *const words[], const char *letters, const struct option *names, int *index) {
    return next_option((struct call){count, (char **)words, letters, names, index, false}, true);
}
