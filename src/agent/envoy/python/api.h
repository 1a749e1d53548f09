/* The few functions of CPython's C interface that Dwell calls. It knows no object's layout, so
 * one build serves each release from 3.12 on. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

typedef struct PythonObject PythonObject;
typedef struct PythonThread PythonThread;
typedef struct PythonFrame PythonFrame;
typedef struct PythonInterpreter PythonInterpreter;

/* What runs a frame, as in PEP 523. */
typedef PythonObject *PythonEvaluator(PythonThread *thread, PythonFrame *frame, int throws);

typedef PythonObject *PythonBuiltin(PythonObject *self, PythonObject *argument);

/* PyMethodDef. */
typedef struct {
    const char *name;
    PythonBuiltin *function;
    int flags;
    const char *help;
} PythonMethod;

/* The start of PyConfig. */
typedef struct {
    int earlier[6];
    unsigned long hash_seed;
    int faulthandler, tracemalloc, perf_profiling;
} PythonConfig;

#define PYTHON_FUNCTIONS(X)                                                                        \
    X(PythonObject *, _PyEval_EvalFrameDefault, PythonThread *, PythonFrame *, int)                \
    X(PythonEvaluator *, _PyInterpreterState_GetEvalFrameFunc, PythonInterpreter *)                \
    X(void, _PyInterpreterState_SetEvalFrameFunc, PythonInterpreter *, PythonEvaluator *)          \
    X(PythonObject *, PyUnstable_InterpreterFrame_GetCode, PythonFrame *)                          \
    X(int, PyCode_AddWatcher, int (*)(int, PythonObject *))                                        \
    X(PythonThread *, PyGILState_GetThisThreadState, void)                                         \
    X(int, PyGILState_Check, void)                                                                 \
    X(PythonInterpreter *, PyInterpreterState_Get, void)                                           \
    X(PythonInterpreter *, PyInterpreterState_Main, void)                                          \
    X(PythonObject *, PyErr_GetRaisedException, void)                                              \
    X(void, PyErr_SetRaisedException, PythonObject *)                                              \
    X(PythonObject *, PyObject_GetAttrString, PythonObject *, const char *)                        \
    X(PythonObject *, PyUnicode_AsEncodedString, PythonObject *, const char *, const char *)       \
    X(char *, PyBytes_AsString, PythonObject *)                                                    \
    X(long, PyLong_AsLong, PythonObject *)                                                         \
    X(int, Py_GetRecursionLimit, void)                                                             \
    X(PythonObject *, PySys_GetObject, const char *)                                               \
    X(int, PySys_SetObject, const char *, PythonObject *)                                          \
    X(int, PyCFunction_GetFlags, PythonObject *)                                                   \
    X(PythonBuiltin *, PyCFunction_GetFunction, PythonObject *)                                    \
    X(PythonObject *, PyCFunction_GetSelf, PythonObject *)                                         \
    X(PythonObject *, PyCMethod_New, PythonMethod *, PythonObject *, PythonObject *, void *)       \
    X(void, Py_DecRef, PythonObject *)

#define PYTHON_FIELD(result, name, ...) result (*name)(__VA_ARGS__);

typedef struct {
    PYTHON_FUNCTIONS(PYTHON_FIELD)
    const PythonConfig *(*_Py_GetConfig)(void); /* may be NULL */
    unsigned major, minor;
    char version[16];
    bool is_whole; /* else only the version is known */
} Python;

extern __attribute__((visibility("hidden"))) Python python;

/* Fills `python`, if `code` lies in the program or library that is CPython. */
bool python_find(const void *code);

/* Makes `to` the evaluator, if `from` is. Returns whether it was. */
bool python_swap_hook(PythonInterpreter *interpreter, PythonEvaluator *from, PythonEvaluator *to);
