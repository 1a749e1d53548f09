/* Puts Python functions on the native stack, by running each under a trampoline.
 *
 * CPython can do that itself, with PYTHONPERFSUPPORT, but the program would notice: a recursion
 * that works without it fails, it holds a descriptor, and it turns the JIT off with a warning. It
 * is also ignored under -I and -E. So Dwell hooks into the same place with trampolines of its own.
 */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "agent/agent.h"
#include "agent/envoy/envoy.h"
#include "agent/envoy/python/codes.h"
#include "agent/envoy/python/rival.h"

enum {
    FIRST_MINOR = 12,
    SHARE_OF_STACK = 8, /* the trampolines may take one part in so many */
    MOST_STACK = 1 << 20,
};

static PythonInterpreter *interpreter;
static size_t allowance_offset; /* in a thread's state, of its count of C calls to go; or 0 */
static Trampoline *too_deep;

static AGENT_THREAD_LOCAL uintptr_t lowest_frame = UINTPTR_MAX; /* until the thread's first call */
static AGENT_THREAD_LOCAL int unused_allowance;

static PythonEvaluator evaluate;

/* Python 3.12 and 3.13 limit the depth of C calls, which ours must not count against. The loan
 * covers what the interpreter's loop takes, and the trampoline pays it back. */
static inline int *lend_depth(PythonThread *thread)
{
    int *allowance =
        allowance_offset ? (int *)((char *)thread + allowance_offset) : &unused_allowance;
    *allowance += TRAMPOLINE_LOAN;
    return allowance;
}

static size_t find_allowance(PythonThread *thread)
{
    /* It follows the limit of Python calls, which in turn follows so many pointers and ints. */
    size_t limit_offset = python.minor == 12 ? 3 * sizeof(void *) + 2 * sizeof(int)
                                             : 4 * sizeof(void *) + 4 * sizeof(int);
    bool is_there = python.minor <= 13 &&
                    *(int *)((char *)thread + limit_offset) == python.Py_GetRecursionLimit();
    return is_there ? limit_offset + sizeof(int) : 0;
}

/* A new reference to bytes, or NULL. */
static PythonObject *text_of(PythonObject *code, const char *attribute, const char *on_error)
{
    PythonObject *text = python.PyObject_GetAttrString(code, attribute);
    PythonObject *bytes = text ? python.PyUnicode_AsEncodedString(text, "utf-8", on_error) : NULL;
    python.Py_DecRef(text);
    python.Py_DecRef(python.PyErr_GetRaisedException());
    return bytes;
}

/* As CPython's own "py::NAME:FILE", with the line between the first two colons. */
static void spell(PythonObject *code, char *out, size_t size)
{
    PythonObject *name = text_of(code, "co_qualname", "backslashreplace");
    PythonObject *file = text_of(code, "co_filename", "surrogateescape");
    PythonObject *line = python.PyObject_GetAttrString(code, "co_firstlineno");
    snprintf(out, size, "py:%ld:%.500s:%s", line ? python.PyLong_AsLong(line) : 0,
             name ? python.PyBytes_AsString(name) : "?", file ? python.PyBytes_AsString(file) : "");
    for (char *next = out; *next; next++)
        *next = *next == '\n' ? ' ' : *next;
    python.Py_DecRef(name);
    python.Py_DecRef(file);
    python.Py_DecRef(line);
}

/* A generator that is being thrown into comes with its exception already set. */
__attribute__((noinline)) static Trampoline *add_trampoline(PythonObject *code)
{
    int saved_errno = errno;
    PythonObject *raised = python.PyErr_GetRaisedException();
    char name[PATH_MAX];
    spell(code, name, sizeof name);
    Trampoline *trampoline = trampoline_named(name);
    if (!trampoline || !code_set_trampoline(code, trampoline))
        python_swap_hook(interpreter, evaluate, python._PyEval_EvalFrameDefault);
    python.PyErr_SetRaisedException(raised);
    errno = saved_errno;
    return trampoline;
}

static Trampoline *trampoline_of(PythonFrame *frame)
{
    PythonObject *code = python.PyUnstable_InterpreterFrame_GetCode(frame);
    python.Py_DecRef(code); /* the frame holds another reference */
    return code_trampoline(code) ?: add_trampoline(code);
}

/* Whether the thread has room at `here` after all, as it has for its first call. */
__attribute__((noinline)) static bool measure_stack(uintptr_t here)
{
    if (lowest_frame != UINTPTR_MAX)
        return false;
    int saved_errno = errno;
    size_t size = MOST_STACK;
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstacksize(&attributes, &size);
        pthread_attr_destroy(&attributes);
    }
    errno = saved_errno;
    lowest_frame = here - (size / SHARE_OF_STACK < MOST_STACK ? size / SHARE_OF_STACK : MOST_STACK);
    return true;
}

/* Without a hook, a call from Python to Python takes no native stack. All threads share the hook.
 */
__attribute__((noinline)) static PythonObject *evaluate_unhooked(PythonThread *thread,
                                                                 PythonFrame *frame, int throws)
{
    static _Atomic bool has_warned;
    if (!has_warned) {
        has_warned = true;
        int saved_errno = errno;
        too_deep = trampoline_named("py::[deeper calls]:");
        envoy_warn(RUNTIME_PYTHON,
                   "Python calls went deeper than Dwell names them, which is within an eighth of a "
                   "thread's stack and 1 MB. Those are under [deeper calls]. Calls that other "
                   "threads made meanwhile count for their callers.");
        errno = saved_errno;
    }
    PythonEvaluator *plain = python._PyEval_EvalFrameDefault;
    bool was_ours = python_swap_hook(interpreter, evaluate, plain);
    PythonObject *result = too_deep ? too_deep(thread, frame, throws, plain, lend_depth(thread))
                                    : plain(thread, frame, throws);
    if (was_ours)
        python_swap_hook(interpreter, plain, evaluate);
    return result;
}

/* It ends in tail calls, and so is in no stack but its own samples'. */
static PythonObject *evaluate(PythonThread *thread, PythonFrame *frame, int throws)
{
    PythonEvaluator *plain = python._PyEval_EvalFrameDefault;
    uintptr_t here = (uintptr_t)__builtin_dwarf_cfa();
    if (here < lowest_frame && !measure_stack(here))
        return evaluate_unhooked(thread, frame, throws);
    Trampoline *trampoline = trampoline_of(frame);
    if (!trampoline)
        return plain(thread, frame, throws);
    return trampoline(thread, frame, throws, plain, lend_depth(thread));
}

static void report(const char *switched_on, const char *obstacle)
{
    envoy_report(&(EnvoyReport){RUNTIME_PYTHON, python.version, switched_on, obstacle});
}

static void report_lack(void)
{
    char text[200];
    snprintf(text, sizeof text,
             python.major == 3 && python.minor >= FIRST_MINOR
                 ? "This build of Python %s lacks the functions with which Dwell names Python "
                   "functions, so its stacks have native frames only. Use a standard build."
                 : "Python %s shows native frames only: Python functions are named from Python "
                   "3.12 on. Run the program with a newer Python.",
             python.version);
    report(NULL, text);
}

static void hook_interpreter(void)
{
    PythonThread *thread = python.PyGILState_GetThisThreadState();
    if (!thread || !python.PyGILState_Check())
        return;
    PythonInterpreter *starting = python.PyInterpreterState_Get();
    if (starting != python.PyInterpreterState_Main() ||
        python._PyInterpreterState_GetEvalFrameFunc(starting) != python._PyEval_EvalFrameDefault)
        return;
    if (rival_is_configured()) {
        report("its own trampolines", NULL);
        return;
    }
    if (!trampolines_begin()) {
        report(NULL, "Python functions are not named, since the process may not make executable "
                     "memory. Run it outside that sandbox or security policy.");
        return;
    }
    interpreter = starting;
    allowance_offset = find_allowance(thread);
    if (!codes_begin())
        return;
    report("trampolines", NULL);
    rival_give_way(evaluate);
    python._PyInterpreterState_SetEvalFrameFunc(interpreter, evaluate);
}

/* However it was started, Python asks for PYTHONEXECUTABLE as it works out its paths. By then it
 * has an interpreter, which has run nothing of the program's. */
static const char *answer(const char *name, const void *asker)
{
    if (strncmp(name, "PYTHON", strlen("PYTHON")) != 0 || !python_find(asker))
        return NULL;
    if (!python.is_whole)
        report_lack();
    else if (strcmp(name, "PYTHONEXECUTABLE") == 0 && envoy_folder())
        hook_interpreter();
    return NULL;
}

ENVOY_RUNTIME(python) = {.answer = answer};
