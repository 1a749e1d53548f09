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

void interpreted_add_class(Bytes *records, jvmtiEnv *jvmti, uint64_t time, jclass class)
{
    char *signature = NULL;
    jmethodID *methods = NULL;
    jint count = 0;
    if ((*jvmti)->GetClassSignature(jvmti, class, &signature, NULL) != JVMTI_ERROR_NONE)
        return;
    if ((*jvmti)->GetClassMethods(jvmti, class, &count, &methods) != JVMTI_ERROR_NONE)
        count = 0;
    for (jint i = 0; i < count; i++) {
        char *name = method_name(jvmti, signature, methods[i]);
        if (name)
            dump_add_load(records, time, *(void **)methods[i], 1, name);
        free(name);
    }
    jvmti_free(jvmti, methods);
    jvmti_free(jvmti, signature);
}
