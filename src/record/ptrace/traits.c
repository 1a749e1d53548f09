#include "record/ptrace/traits.h"

#include "record/agent/agent_file.h"
#include "record/procfs.h"
#include "symbols/go_file.h"
#include "symbols/sections.h"
#include "wire/environment.h"

struct TraitReader {
    Modules *modules;
    GHashTable *traces; /* by Module */
};

TraitReader *trait_reader_new(Modules *modules)
{
    TraitReader *reader = g_new(TraitReader, 1);
    *reader = (TraitReader){modules, g_hash_table_new(NULL, NULL)};
    return reader;
}

void trait_reader_free(TraitReader *reader)
{
    g_hash_table_unref(reader->traces);
    g_free(reader);
}

static bool has_name(Span names, const char *name)
{
    return names.size > 0 && memmem(names.bytes, names.size, name, strlen(name) + 1);
}

static bool lists(const ElfImage *image, const char *section_name, const char *name)
{
    const ElfSection *section = elf_image_section(image, section_name);
    return section && has_name(section->data, name);
}

/* Linkers leave out a function that nothing calls. */
static bool calls_ptrace(const Module *module)
{
    if (module->has_go_table)
        return has_name(module->go_table.names, ".PtraceAttach") ||
               has_name(module->go_table.names, ".PtraceSeize");
    return lists(module->file.image, ".dynstr", "ptrace") ||
           lists(module->file.image, ".strtab", "ptrace");
}

static void examine_program(TraitReader *reader, pid_t tid, const ProcMapping *code, Traits *traits)
{
    const Module *module = modules_open(
        reader->modules, &(MappedFile){tid, code->start, code->path, NULL, code->inode});
    if (!module->file.image)
        return;
    if (!g_hash_table_contains(reader->traces, module))
        g_hash_table_insert(reader->traces, (void *)module, GINT_TO_POINTER(calls_ptrace(module)));
    traits->traces = g_hash_table_lookup(reader->traces, module) != NULL;
    traits->is_go = go_file_is_go(module->file.image);
}

static bool has_ticket(pid_t tid)
{
    size_t size = 0;
    g_autofree char *text = procfs_read(&size, "/proc/%d/environ", tid);
    return text && memmem(text, size, WIRE_TICKET_PREFIX, strlen(WIRE_TICKET_PREFIX));
}

Traits trait_reader_read(TraitReader *reader, pid_t tid, const TaskState *state)
{
    Traits traits = {0};
    bool has_loader = false;
    g_autoptr(GArray) mappings = procfs_mappings(tid);
    for (guint i = 0; i < mappings->len; i++) {
        const ProcMapping *mapping = &g_array_index(mappings, ProcMapping, i);
        if (state->mark.code >= mapping->start && state->mark.code < mapping->end)
            examine_program(reader, tid, mapping, &traits);
        traits.has_agent |= strstr(mapping->path, "/" AGENT_FILE_PREFIX) != NULL;
        has_loader |= strstr(mapping->path, "/ld-linux") != NULL;
    }
    /* The loader may be yet to map it. */
    traits.has_agent = traits.has_agent || (has_loader && has_ticket(tid));
    return traits;
}
