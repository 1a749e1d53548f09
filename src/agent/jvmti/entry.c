#include "agent/jvmti/entry.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "agent/jvmti/compiled.h"
#include "agent/jvmti/dump.h"
#include "agent/jvmti/flags.h"
#include "agent/jvmti/interpreted.h"
#include "agent/jvmti/methods.h"
#include "agent/jvmti/sources.h"
#include "arch/arch.h"

static char *dump_folder;
static uint64_t birth_time;
static atomic_bool has_started;
static WireInterpreter interpreter;

/* While this thread tells of what was there before the agent. */
static _Thread_local bool is_catching_up;

static uint64_t event_time(void)
{
    return is_catching_up ? birth_time : dump_now();
}

static void write_or_stop(jvmtiEnv *jvmti, Bytes *records)
{
    if (!dump_write(records))
        (*jvmti)->SetEventCallbacks(jvmti, NULL, 0);
}

static void JNICALL on_compiled(jvmtiEnv *jvmti, jmethodID method, jint size, const void *code,
                                jint map_length, const jvmtiAddrLocationMap *map,
                                const void *details)
{
    (void)map_length, (void)map;
    Bytes records = {0};
    compiled_add(&records, jvmti, event_time(), (CompiledCode){method, code, size, details});
    write_or_stop(jvmti, &records);
}

static void JNICALL on_unloaded(jvmtiEnv *jvmti, jmethodID method, const void *code)
{
    (void)method;
    JitdumpUnload unload = {{JITDUMP_UNLOAD, sizeof unload, dump_now()}, (uintptr_t)code};
    Bytes records = {0};
    bytes_add(&records, &unload, sizeof unload);
    write_or_stop(jvmti, &records);
}

/* The JVM may hold its own locks here, so it is not called. */
static void JNICALL on_stub(jvmtiEnv *jvmti, const char *name, const void *code, jint size)
{
    (void)jvmti;
    char marked[128];
    snprintf(marked, sizeof marked, "[java] %s", name);
    if (strcmp(name, "Interpreter") == 0)
        interpreter = (WireInterpreter){(uintptr_t)code, size};
    /* The latest record holds, so a group of stubs has to be older than its members. */
    uint64_t time = is_catching_up ? birth_time - size / 16 : dump_now();
    Bytes records = {0};
    dump_add_load(&records, time, code, size, marked);
    dump_write(&records);
}

static void JNICALL on_class(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread, jclass class)
{
    (void)jni, (void)thread;
    Bytes records = {0};
    interpreted_add_class(&records, jvmti, dump_now(), class);
    write_or_stop(jvmti, &records);
}

static void enable(jvmtiEnv *jvmti, jvmtiEvent event)
{
    (*jvmti)->SetEventNotificationMode(jvmti, JVMTI_ENABLE, event, NULL);
}

static void follow_classes(jvmtiEnv *jvmti)
{
    enable(jvmti, JVMTI_EVENT_CLASS_PREPARE);
    jint count = 0;
    jclass *classes = NULL;
    if ((*jvmti)->GetLoadedClasses(jvmti, &count, &classes) != JVMTI_ERROR_NONE)
        return;
    Bytes records = {0};
    interpreted_add_start(&records, birth_time, interpreter);
    for (jint i = 0; i < count; i++)
        interpreted_add_class(&records, jvmti, birth_time, classes[i]);
    dump_write(&records);
    jvmti_free(jvmti, classes);
}

static void follow_code(jvmtiEnv *jvmti)
{
    enable(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    enable(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    enable(jvmti, JVMTI_EVENT_COMPILED_METHOD_UNLOAD);
    is_catching_up = true;
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_DYNAMIC_CODE_GENERATED);
    (*jvmti)->GenerateEvents(jvmti, JVMTI_EVENT_COMPILED_METHOD_LOAD);
    is_catching_up = false;
}

static void find_sources(jvmtiEnv *jvmti)
{
    char *class_path = NULL;
    char *command = NULL;
    (*jvmti)->GetSystemProperty(jvmti, "java.class.path", &class_path);
    (*jvmti)->GetSystemProperty(jvmti, "sun.java.command", &command);
    sources_start(class_path, command);
    jvmti_free(jvmti, class_path);
    jvmti_free(jvmti, command);
}

static void JNICALL start(jvmtiEnv *jvmti, JNIEnv *jni, jthread thread)
{
    (void)thread;
    const jvmtiCapabilities wanted = {.can_generate_compiled_method_load_events = true,
                                      .can_get_line_numbers = true,
                                      .can_get_source_file_name = true};
    const jvmtiEventCallbacks callbacks = {.CompiledMethodLoad = on_compiled,
                                           .CompiledMethodUnload = on_unloaded,
                                           .DynamicCodeGenerated = on_stub,
                                           .ClassPrepare = on_class};
    if ((*jvmti)->AddCapabilities(jvmti, &wanted) != JVMTI_ERROR_NONE ||
        !dump_create(dump_folder) || (*jni)->PushLocalFrame(jni, 1) != JNI_OK)
        return;
    find_sources(jvmti);

    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    follow_code(jvmti);
    if (interpreted_can_be_named(jvmti))
        follow_classes(jvmti);
    else
        interpreter.size = 0;
    (*jni)->PopLocalFrame(jni, NULL);
}

/* The function that boots the JVM has buffers that it never touches, and the kernel's copy of a
 * stack ends at such a page. */
static void touch_stack(void)
{
    pthread_attr_t attributes;
    if (pthread_getattr_np(pthread_self(), &attributes) != 0)
        return;
    void *bottom = NULL;
    size_t size = 0;
    pthread_attr_getstack(&attributes, &bottom, &size);
    pthread_attr_destroy(&attributes);
    for (uintptr_t at = (uintptr_t)&size; at - (uintptr_t)bottom < size; at += ARCH_SMALLEST_PAGE)
        (void)*(const volatile char *)at;
}

bool dwell_jvmti_prepare(const void *jvm_code, const char *folder)
{
    Dl_info file;
    void *libjvm = dladdr(jvm_code, &file) ? dlopen(file.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
    if (!libjvm)
        return false;
    bool *keeps_frame_pointer = flags_find(libjvm, "PreserveFramePointer");
    bool *describes_all_code = flags_find(libjvm, "DebugNonSafepoints");
    dlclose(libjvm);
    if (!keeps_frame_pointer || !describes_all_code || !(dump_folder = strdup(folder)))
        return false;
    *keeps_frame_pointer = *describes_all_code = true;
    birth_time = dump_now();
    touch_stack();
    return true;
}

/* The JVM gives out no environment while it boots. */
void dwell_jvmti_start(void *jni_pointer, WireInterpreter *out)
{
    JNIEnv *jni = jni_pointer;
    JavaVM *vm = NULL;
    jvmtiEnv *jvmti = NULL;
    if (has_started || (*jni)->GetJavaVM(jni, &vm) != JNI_OK ||
        (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK)
        return;
    if (atomic_exchange(&has_started, true))
        return;
    start(jvmti, jni, NULL);
    /* A sample may come between the two. */
    out->start = interpreter.start;
    __atomic_store_n(&out->size, interpreter.size, __ATOMIC_RELEASE);
}

/* For a JVM that is to be attached to later. `options` is the folder. Failing would end the JVM. */
JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM *vm, char *options, void *reserved)
{
    (void)reserved;
    jvmtiEnv *jvmti = NULL;
    if (dump_folder || (*vm)->GetEnv(vm, (void **)&jvmti, JVMTI_VERSION_1_0) != JNI_OK)
        return JNI_OK;
    birth_time = dump_now();
    dump_folder = realpath(options && *options ? options : "/tmp", NULL);
    if (!dump_folder) {
        fprintf(stderr, "dwell: Java methods will not be named: no folder %s: %m\n", options ?: "");
        return JNI_OK;
    }
    has_started = true;
    const jvmtiEventCallbacks callbacks = {.VMInit = start};
    (*jvmti)->SetEventCallbacks(jvmti, &callbacks, sizeof callbacks);
    enable(jvmti, JVMTI_EVENT_VM_INIT);
    return JNI_OK;
}
