#include "interpose/profile/python.h"

#include <dlfcn.h>
#include <pthread.h>

#include "lib/base/hash.h"
#include "lib/base/memory.h"
#include "lib/report/report.h"

enum { BUCKETS = 256, MOST_LINES = 8192 };

typedef struct object object_t;

/* All of these are in CPython's API from 3.9 on. */
static struct {
    int (*Py_IsInitialized)(void);
    int (*PyGILState_Ensure)(void);
    void (*PyGILState_Release)(int);
    object_t *(*PyEval_GetFrame)(void);
    object_t *(*PyFrame_GetBack)(object_t *);
    object_t *(*PyFrame_GetCode)(object_t *);
    int (*PyFrame_GetLineNumber)(object_t *);
    object_t *(*PyObject_GetAttrString)(object_t *, const char *);
    const char *(*PyUnicode_AsUTF8)(object_t *);
    void (*Py_IncRef)(object_t *);
    void (*Py_DecRef)(object_t *);
    void (*PyErr_Fetch)(object_t **, object_t **, object_t **);
    void (*PyErr_Restore)(object_t *, object_t *, object_t *);
} python;
static bool is_found;

#define FIND(name) (*(void **)&python.name = dlsym(RTLD_DEFAULT, #name))

static void find_interpreter(void)
{
    is_found = FIND(Py_IsInitialized) && FIND(PyGILState_Ensure) && FIND(PyGILState_Release) &&
               FIND(PyEval_GetFrame) && FIND(PyFrame_GetBack) && FIND(PyFrame_GetCode) &&
               FIND(PyFrame_GetLineNumber) && FIND(PyObject_GetAttrString) &&
               FIND(PyUnicode_AsUTF8) && FIND(Py_IncRef) && FIND(Py_DecRef) && FIND(PyErr_Fetch) &&
               FIND(PyErr_Restore);
}

typedef struct line {
    mep_script_frame_t frame;
    object_t *code; /* held, so that its address is no other's */
    struct line *next;
} line_t;

/* Some builds of Python have no global lock. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Atomic(line_t *) buckets[BUCKETS];
static _Atomic int line_count;

static void copy_attribute(char *text, size_t size, object_t *code, const char *name)
{
    object_t *value = python.PyObject_GetAttrString(code, name);
    const char *utf8 = value ? python.PyUnicode_AsUTF8(value) : NULL;

    mep_name_copy(text, size, utf8 ? utf8 : "?");
    python.Py_DecRef(value);
}

/* NULL once there are too many, as in a program that keeps compiling code. */
static const mep_script_frame_t *intern(object_t *code, int number)
{
    _Atomic(line_t *) *bucket = &buckets[mep_hash_mix((uintptr_t)code, (uint32_t)number) % BUCKETS];

    for (const line_t *line = atomic_load(bucket); line; line = line->next)
        if (line->code == code && line->frame.line == number)
            return &line->frame;
    if (line_count >= MOST_LINES)
        return NULL;

    line_t *line = mep_malloc(sizeof *line);
    *line = (line_t){.frame.line = number, .code = code};
    python.Py_IncRef(code);
    copy_attribute(line->frame.function, sizeof line->frame.function, code, "co_name");
    copy_attribute(line->frame.file, sizeof line->frame.file, code, "co_filename");
    line_count++;
    pthread_mutex_lock(&mutex);
    line->next = atomic_load(bucket);
    atomic_store(bucket, line);
    pthread_mutex_unlock(&mutex);
    return &line->frame;
}

static void walk(mep_stack_t *stack)
{
    object_t *frame = python.PyEval_GetFrame();

    python.Py_IncRef(frame);
    while (frame && stack->count < MEP_STACK_FRAMES) {
        object_t *code = python.PyFrame_GetCode(frame), *outer = python.PyFrame_GetBack(frame);
        const mep_script_frame_t *line = intern(code, python.PyFrame_GetLineNumber(frame));

        python.Py_DecRef(code);
        python.Py_DecRef(frame);
        frame = outer;
        if (!line)
            break;
        stack->frames[stack->count++] = line;
    }
    python.Py_DecRef(frame);
}

mep_stack_t mep_python_stack(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    mep_stack_t stack = {.is_script = true};
    object_t *error[3];

    pthread_once(&once, find_interpreter);
    if (!is_found || !python.Py_IsInitialized())
        return stack;

    int state = python.PyGILState_Ensure();
    python.PyErr_Fetch(&error[0], &error[1], &error[2]);
    walk(&stack);
    python.PyErr_Restore(error[0], error[1], error[2]);
    python.PyGILState_Release(state);
    return stack;
}
