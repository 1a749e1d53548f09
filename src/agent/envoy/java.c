/* Brings the JVMTI agent into HotSpot, whoever creates that: the launcher, a tool or another
 * program. No option is added. The JVM would announce one from the environment, hand any to the
 * program, and refuse to dump a class archive beside an -agentpath.
 *
 * So there are two moments. When the JVM asks for JAVA_TOOL_OPTIONS it has yet to read any option,
 * and the agent changes two defaults. And when a class loader is first asked for a class, the JVM
 * is up, none of the program has run, and the thread may call JVMTI. */
#include "agent/envoy/java.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>

#include "agent/envoy/divert.h"
#include "agent/envoy/envoy.h"
#include "agent/jvmti/entry.h"

#define FIND_LOADED_CLASS "Java_java_lang_ClassLoader_findLoadedClass0"

typedef void *FindLoadedClass(void *jni, void *loader, void *name);

WireInterpreter java_interpreter;

static FindLoadedClass *find_loaded_class;
static __typeof__(dwell_jvmti_start) *start_agent;

static void *start_and_find(void *jni, void *loader, void *name)
{
    start_agent(jni, &java_interpreter);
    return find_loaded_class(jni, loader, name);
}

/* The first call is a jump, so that RTLD_NEXT and RTLD_DEFAULT still count from the JVM. */
static void *look_up(void *library, const char *name)
{
    if (strcmp(name, FIND_LOADED_CLASS) != 0)
        return dlsym(library, name);
    void *found = dlsym(library, name);
    if (!found)
        return NULL;
    find_loaded_class = found;
    return start_and_find;
}

/* Returns the obstacle, or NULL. */
static const char *switch_on(const void *jvm_code, const char *folder)
{
    char path[PATH_MAX];
    void *agent =
        envoy_find_file(JVMTI_AGENT_FILE, path, sizeof path) ? dlopen(path, RTLD_NOW) : NULL;
    if (!agent)
        return "Java methods are not named, since " JVMTI_AGENT_FILE " is missing or is not for "
               "this kind of processor. Install a JDK, such as default-jdk-headless, and build "
               "Dwell again.";
    __typeof__(dwell_jvmti_prepare) *prepare = dlsym(agent, "dwell_jvmti_prepare");
    start_agent = dlsym(agent, "dwell_jvmti_start");
    if (!prepare || !start_agent || !prepare(jvm_code, folder) ||
        !envoy_divert(jvm_code, "dlsym", look_up))
        return "Java methods are not named, since this JVM is not HotSpot 8u60 or later. Use a "
               "build of OpenJDK, or have this JVM write a perf map.";
    return NULL;
}

static const char *answer(const char *name, const void *asker)
{
    static bool was_asked;
    if (strcmp(name, "JAVA_TOOL_OPTIONS") != 0 || was_asked || !envoy_is_in(asker, "libjvm.so"))
        return NULL;
    was_asked = true;
    const char *folder = envoy_folder();
    if (!folder)
        return NULL;
    EnvoyReport report = {RUNTIME_JAVA, .obstacle = switch_on(asker, folder)};
    if (!report.obstacle)
        report.switched_on = "JVMTI agent";
    envoy_report(&report);
    dlerror();
    return NULL;
}

ENVOY_RUNTIME(java) = {.answer = answer};
