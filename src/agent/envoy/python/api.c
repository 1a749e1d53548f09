#include "agent/envoy/python/api.h"

#include <dlfcn.h>
#include <link.h>

Python python;
static const struct link_map *python_file;

static const struct link_map *file_of(const void *code)
{
    struct dl_find_object object;
    return _dl_find_object((void *)code, &object) == 0 ? object.dlfo_link_map : NULL;
}

static void read_version(const char *text)
{
    size_t length = 0;
    unsigned *parts[] = {&python.major, &python.minor};
    for (size_t part = 0; text[length] > ' ' && length + 1 < sizeof python.version; length++) {
        char next = python.version[length] = text[length];
        if (next < '0' || next > '9')
            part++;
        else if (part < 2)
            *parts[part] = 10 * *parts[part] + (unsigned)(next - '0');
    }
}

#define LOOK_UP(result, name, ...) python.is_whole &= (python.name = dlsym(handle, #name)) != NULL;

bool python_find(const void *code)
{
    const struct link_map *file = file_of(code);
    if (!file || python_file)
        return file && file == python_file;
    void *handle = dlopen(*file->l_name ? file->l_name : NULL, RTLD_LAZY | RTLD_NOLOAD);
    const char *(*get_version)(void) = handle ? dlsym(handle, "Py_GetVersion") : NULL;
    if (get_version && file_of(get_version) == file) {
        python_file = file;
        read_version(get_version());
        python.is_whole = true;
        PYTHON_FUNCTIONS(LOOK_UP)
        python._Py_GetConfig = dlsym(handle, "_Py_GetConfig");
    }
    /* Python stays loaded, so that what was found stays true. */
    if (handle && !python_file)
        dlclose(handle);
    dlerror();
    return python_file != NULL;
}

bool python_swap_hook(PythonInterpreter *interpreter, PythonEvaluator *from, PythonEvaluator *to)
{
    if (python._PyInterpreterState_GetEvalFrameFunc(interpreter) != from)
        return false;
    python._PyInterpreterState_SetEvalFrameFunc(interpreter, to);
    return true;
}
