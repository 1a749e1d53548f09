#include "agent/jvmti/flags.h"

#include <dlfcn.h>
#include <stdint.h>
#include <string.h>

static uint64_t word_at(uint64_t address)
{
    return address ? *(const uint64_t *)address : 0;
}

static uint64_t exported(void *libjvm, const char *name)
{
    return word_at((uint64_t)dlsym(libjvm, name));
}

static bool points_to(uint64_t address, const char *text)
{
    const char *found = (const char *)word_at(address);
    return found && strcmp(found, text) == 0;
}

/* The type got its prefix in JDK 11. */
static bool names_flag_type(uint64_t address)
{
    return points_to(address, "JVMFlag") || points_to(address, "Flag");
}

/* The offset of a field of the flags' type, or the address of a static one. */
static bool find_field(void *libjvm, const char *name, uint64_t *place)
{
    uint64_t entry = exported(libjvm, "gHotSpotVMStructs");
    uint64_t stride = exported(libjvm, "gHotSpotVMStructEntryArrayStride");
    uint64_t type = exported(libjvm, "gHotSpotVMStructEntryTypeNameOffset");
    uint64_t field = exported(libjvm, "gHotSpotVMStructEntryFieldNameOffset");
    uint64_t offset = exported(libjvm, "gHotSpotVMStructEntryOffsetOffset");
    uint64_t address = exported(libjvm, "gHotSpotVMStructEntryAddressOffset");
    for (; entry && stride && word_at(entry + type); entry += stride) {
        if (names_flag_type(entry + type) && points_to(entry + field, name)) {
            *place = word_at(entry + address) ?: word_at(entry + offset);
            return true;
        }
    }
    return false;
}

static uint64_t size_of_flag(void *libjvm)
{
    uint64_t entry = exported(libjvm, "gHotSpotVMTypes");
    uint64_t stride = exported(libjvm, "gHotSpotVMTypeEntryArrayStride");
    uint64_t type = exported(libjvm, "gHotSpotVMTypeEntryTypeNameOffset");
    for (; entry && stride && word_at(entry + type); entry += stride) {
        if (names_flag_type(entry + type))
            return word_at(entry + exported(libjvm, "gHotSpotVMTypeEntrySizeOffset"));
    }
    return 0;
}

bool *flags_find(void *libjvm, const char *name)
{
    uint64_t size = size_of_flag(libjvm);
    uint64_t table = 0;
    uint64_t count = 0;
    uint64_t name_offset = 0;
    uint64_t variable_offset = 0;
    if (size == 0 || !find_field(libjvm, "flags", &table) ||
        !find_field(libjvm, "numFlags", &count) || !find_field(libjvm, "_name", &name_offset) ||
        !find_field(libjvm, "_addr", &variable_offset))
        return NULL;
    for (uint64_t i = 0; i < word_at(count); i++) {
        uint64_t flag = word_at(table) + i * size;
        if (points_to(flag + name_offset, name))
            return (bool *)word_at(flag + variable_offset);
    }
    return NULL;
}
