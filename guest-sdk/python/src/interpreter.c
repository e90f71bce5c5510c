/* Starts CPython. It stands in for two files that CPython's build makes with a native Python of the
 * same version: the frozen modules, which are compiled here, and the search for the library. */

#include "guest.h"

#include <internal/pycore_import.h>
#include <marshal.h>

#define EXTENSIONS(X)                      \
    X("mpi4py", MPI)                       \
    X("numpy._core", _multiarray_umath)    \
    X("numpy.fft", _pocketfft_umath)       \
    X("numpy.linalg", _umath_linalg)       \
    X("numpy.random", _bounded_integers)   \
    X("numpy.random", _common)             \
    X("numpy.random", _generator)          \
    X("numpy.random", _mt19937)            \
    X("numpy.random", _pcg64)              \
    X("numpy.random", _philox)             \
    X("numpy.random", _sfc64)              \
    X("numpy.random", bit_generator)       \
    X("numpy.random", mtrand)

#define DECLARE(package, name) PyObject *PyInit_##name(void);
#define LIST(package, name) {package "." #name, PyInit_##name},

EXTENSIONS(DECLARE)
static struct _inittab extensions[] = {EXTENSIONS(LIST){"_wasmpi", make_host_module}, {0}};

static struct _frozen bootstrap[] = {{.name = "_frozen_importlib"}, {.name = "_frozen_importlib_external"}, {0}};
static const struct _frozen no_modules[] = {{0}};
static const struct _module_alias aliases[] = {
    {"_frozen_importlib", "importlib._bootstrap"},
    {"_frozen_importlib_external", "importlib._bootstrap_external"},
    {0},
};

const struct _frozen *_PyImport_FrozenBootstrap = bootstrap, *_PyImport_FrozenStdlib = no_modules;
const struct _frozen *_PyImport_FrozenTest = no_modules, *PyImport_FrozenModules;
const struct _module_alias *_PyImport_FrozenAliases = aliases;

static void require(PyStatus status) {
    if (PyStatus_Exception(status)) Py_ExitStatusException(status);
}

PyStatus _PyConfig_InitPathConfig(PyConfig *config, int is_computed) {
    (void)is_computed;
    wchar_t **homes[] = {&config->prefix, &config->base_prefix, &config->exec_prefix, &config->base_exec_prefix};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(homes); i++) require(PyConfig_SetString(config, homes[i], L"" HOME));
    /* Ranks can spawn this program by that name. */
    require(PyConfig_SetString(config, &config->executable, L"python3"));
    require(PyConfig_SetString(config, &config->base_executable, L"python3"));
    require(PyConfig_SetString(config, &config->stdlib_dir, L"" LIBRARY));
    require(PyConfig_SetString(config, &config->platlibdir, L"lib"));
    config->module_search_paths_set = 1;
    wchar_t *folders[] = {L"" LIBRARY, L"" RUNTIME};
    return PyConfig_SetWideStringList(config, &config->module_search_paths, Py_ARRAY_LENGTH(folders), folders);
}

static void initialize(int can_import) {
    PyPreConfig encoding;
    PyPreConfig_InitIsolatedConfig(&encoding);
    encoding.utf8_mode = 1;
    require(Py_PreInitialize(&encoding));
    PyConfig config;
    PyConfig_InitIsolatedConfig(&config);
    config.site_import = config.write_bytecode = 0;
    /* The image holds hashes, so all ranks have one seed anyway. */
    config.use_hash_seed = 1;
    config._install_importlib = can_import;
    require(Py_InitializeFromConfig(&config));
    PyConfig_Clear(&config);
}

static void freeze(struct _frozen *module, const char *path, const char *name) {
    char *text = NULL;
    size_t room = 0;
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&text, &room, '\0', file) < 0) perror(path), exit(1);
    fclose(file);
    PyObject *code = Py_CompileString(text, name, Py_file_input);
    PyObject *bytes = code ? PyMarshal_WriteObjectToString(code, Py_MARSHAL_VERSION) : NULL;
    if (!bytes) Py_FatalError("cannot compile importlib");
    module->size = PyBytes_GET_SIZE(bytes);
    module->code = memcpy(realloc(text, module->size), PyBytes_AS_STRING(bytes), module->size);
    Py_DECREF(bytes);
    Py_DECREF(code);
}

void start_interpreter(void) {
    initialize(0);
    freeze(&bootstrap[0], LIBRARY "/importlib/_bootstrap.py", "<frozen importlib._bootstrap>");
    freeze(&bootstrap[1], LIBRARY "/importlib/_bootstrap_external.py", "<frozen importlib._bootstrap_external>");
    Py_Finalize();
    PyImport_ExtendInittab(extensions);
    initialize(1);
}
