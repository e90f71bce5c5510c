/* Finds the innermost frame of the user's code. That happens on each MPI call, mostly without the
 * interpreter's lock, so it makes no Python object and remembers each instruction's answer. */

#include "guest.h"

#include <internal/pycore_frame.h>
#include <internal/pycore_runtime.h>

#include "site.h"

enum { REMEMBERED = 256, LONGEST_CHARACTER = 4 };

/* The layout that `job.mirror-site` gives. */
struct site {
    uint32_t call, file, function, line;
};

struct answer {
    const _Py_CODEUNIT *instruction;
    /* Those of the library have none. */
    char *file, *function;
    int line;
};

IMPORT("job", "mirror-site") void host_mirror_site(int64_t address);

static volatile struct site site;
static struct answer answers[REMEMBERED];

void mirror_site(void) { host_mirror_site((uintptr_t)&site); }

void set_site(const char *file, const char *function, int line) {
    site.file = NARROW(file), site.function = NARROW(function), site.line = line;
}

static char *utf8(PyObject *text) {
    static const unsigned char LEADS[] = {0, 0xc0, 0xe0, 0xf0};
    char *start = calloc(PyUnicode_GET_LENGTH(text) + 1, LONGEST_CHARACTER), *next = start;
    for (Py_ssize_t i = 0; start && i < PyUnicode_GET_LENGTH(text); i++) {
        Py_UCS4 character = PyUnicode_READ_CHAR(text, i);
        int more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
        *next++ = LEADS[more] | character >> 6 * more;
        while (more--) *next++ = 0x80 | (character >> 6 * more & 0x3f);
    }
    return start;
}

static const struct answer *answer_for(_PyInterpreterFrame *frame) {
    struct answer *answer = &answers[(uintptr_t)frame->instr_ptr / sizeof(_Py_CODEUNIT) % REMEMBERED];
    if (answer->instruction == frame->instr_ptr) return answer;
    free(answer->file), free(answer->function);
    /* It is never freed, so that no other code gets this address. */
    PyCodeObject *code = (PyCodeObject *)Py_NewRef(_PyFrame_GetCode(frame));
    *answer = (struct answer){.instruction = frame->instr_ptr};
    char *file = utf8(code->co_filename);
    bool is_users = file && strncmp(file, HOME "/", sizeof HOME) && (*file != '<' || !strcmp(file, "<string>"));
    if (!is_users) return free(file), answer;
    answer->file = file;
    answer->function = utf8(code->co_qualname);
    answer->line = PyUnstable_InterpreterFrame_GetLine(frame);
    return answer;
}

void enter_site(const char *call) {
    site.call = NARROW(call);
    for (_PyInterpreterFrame *frame = _PyRuntime.main_tstate->current_frame; frame; frame = frame->previous) {
        if (_PyFrame_IsIncomplete(frame)) continue;
        const struct answer *answer = answer_for(frame);
        if (!answer->file) continue;
        set_site(answer->file, answer->function, answer->line);
        break;
    }
}

int leave_site(int result) {
    site.call = site.file = 0;
    return result;
}

/* CPython lets go of its lock round each call on a file, which may be one that stops the job. */
PyThreadState *__real_PyEval_SaveThread(void);
void __real_PyEval_RestoreThread(PyThreadState *thread);

PyThreadState *__wrap_PyEval_SaveThread(void) { return enter_site(NULL), __real_PyEval_SaveThread(); }
void __wrap_PyEval_RestoreThread(PyThreadState *thread) { leave_site(0), __real_PyEval_RestoreThread(thread); }
