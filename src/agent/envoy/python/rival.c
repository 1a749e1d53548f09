#include "agent/envoy/python/rival.h"

static PythonEvaluator *our_evaluator;
static PythonBuiltin *activate, *deactivate;

bool rival_is_configured(void)
{
    return python._Py_GetConfig && python._Py_GetConfig()->perf_profiling > 0;
}

static PythonObject *call_unhooked(PythonBuiltin *builtin, PythonObject *sys,
                                   PythonObject *argument)
{
    PythonInterpreter *interpreter = python.PyInterpreterState_Get();
    bool is_main = interpreter == python.PyInterpreterState_Main();
    python_swap_hook(interpreter, our_evaluator, python._PyEval_EvalFrameDefault);
    PythonObject *result = builtin(sys, argument);
    if (is_main)
        python_swap_hook(interpreter, python._PyEval_EvalFrameDefault, our_evaluator);
    return result;
}

static PythonObject *activate_unhooked(PythonObject *sys, PythonObject *backend)
{
    return call_unhooked(activate, sys, backend);
}

static PythonObject *deactivate_unhooked(PythonObject *sys, PythonObject *nothing)
{
    return call_unhooked(deactivate, sys, nothing);
}

static void stand_in(PythonMethod *method, PythonBuiltin **original)
{
    PythonObject *builtin = python.PySys_GetObject(method->name);
    if (!builtin || python.PyCFunction_GetFlags(builtin) != method->flags)
        return;
    *original = python.PyCFunction_GetFunction(builtin);
    PythonObject *module_name = python.PyObject_GetAttrString(builtin, "__module__");
    PythonObject *ours =
        python.PyCMethod_New(method, python.PyCFunction_GetSelf(builtin), module_name, NULL);
    if (ours)
        python.PySys_SetObject(method->name, ours);
    python.Py_DecRef(ours);
    python.Py_DecRef(module_name);
}

void rival_give_way(PythonEvaluator *ours)
{
    enum {
        NO_ARGUMENT = 4,
        ONE_ARGUMENT = 8,
    };
    static PythonMethod activation = {"activate_stack_trampoline", activate_unhooked, ONE_ARGUMENT};
    static PythonMethod deactivation = {"deactivate_stack_trampoline", deactivate_unhooked,
                                        NO_ARGUMENT};
    our_evaluator = ours;
    stand_in(&activation, &activate);
    stand_in(&deactivation, &deactivate);
    python.Py_DecRef(python.PyErr_GetRaisedException());
}
