#include "agent/jvmti/interpreted.h"

#include "agent/jvmti/dump.h"
#include "agent/jvmti/methods.h"

/* Later ones number their methods. */
enum {
    LAST_JDK_WITH_POINTERS = 25,
};

bool interpreted_can_be_named(jvmtiEnv *jvmti)
{
    jint version = 0;
    return (*jvmti)->GetVersionNumber(jvmti, &version) == JVMTI_ERROR_NONE &&
           (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR <=
               LAST_JDK_WITH_POINTERS;
}

void interpreted_add_start(Bytes *records, uint64_t time, WireInterpreter interpreter)
{
    dump_add_load(records, time, (void *)WIRE_METHODS_START, WIRE_METHODS_SIZE,
                  "[java] Interpreter");
    JitdumpInterpreter record = {{JITDUMP_INTERPRETER, sizeof record, time}, interpreter};
    bytes_add(records, &record, sizeof record);
}

/* With its file, it is the same function as when it is compiled. A class has thousands of bytes of
 * names, so the load, whose name the table overrides, does not repeat it. */
static void add_method(Bytes *records, uint64_t time, jmethodID id, const char *name,
                       const char *file)
{
    const char *address = *(const char **)id + WIRE_METHODS_START;
    size_t size = sizeof(JitdumpInlining) + strlen(name) + strlen(file) + 2;
    JitdumpInlining table = {
        {JITDUMP_INLINING, (uint32_t)size, time}, (uintptr_t)address, .function_count = 1};
    bytes_add(records, &table, sizeof table);
    bytes_add_text(records, name);
    bytes_add_text(records, file);
    dump_add_load(records, time, address, 1, "method");
}

void interpreted_add_class(Bytes *records, jvmtiEnv *jvmti, uint64_t time, jclass class)
{
    char *signature = NULL;
    jmethodID *methods = NULL;
    jint count = 0;
    if ((*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) != JVMTI_ERROR_NONE)
        return;
    if ((*jvmti)->GetClassMethods(jvmti, class, &count, &methods) != JVMTI_ERROR_NONE)
        count = 0;
    char *file = count > 0 ? class_source(jvmti, class, signature) : NULL;
    for (jint i = 0; i < count; i++) {
        char *name = method_name(jvmti, signature, methods[i]);
        if (name)
            add_method(records, time, methods[i], name, file ?: "");
        free(name);
    }
    free(file);
    jvmti_free(jvmti, methods);
    jvmti_free(jvmti, signature);
}
