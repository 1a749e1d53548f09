/* Lists the routines that hold the addresses on standard input, an instruction on each line. */
#include <inttypes.h>
#include <stdio.h>

#include "isa/listing.h"
#include "symbols/sections.h"
#include "symbols/symbols.h"

static const char *name_address(void *symbols, uint64_t address)
{
    static char kept[STORE_LONGEST_INSTRUCTION_TEXT / 2];
    g_autofree char *name = symbols_name_address(symbols, address);
    return name && g_strlcpy(kept, name, sizeof kept) ? kept : NULL;
}

static void list(const ElfImage *image, Symbols *symbols, uint64_t address)
{
    g_autoptr(GStringChunk) text = g_string_chunk_new(4096);
    ListingRequest request = {symbols_routine_at(symbols, address), elf_image_machine(image),
                              name_address, symbols, text};
    g_autoptr(GArray) instructions = listing_decode(&request);
    for (guint i = 0; instructions && i < instructions->len; i++) {
        const StoreInstruction *one = &g_array_index(instructions, StoreInstruction, i);
        printf("%s\t%u %u %u %u %u %" PRIu64 " %" PRIu64 " %" PRIu64 " %" PRIu64 " %d %" PRIu64
               "\n",
               one->text, one->size, one->flow, one->work, one->width, one->traits, one->target,
               one->reads, one->addresses_by, one->writes, one->step, one->address);
    }
    putchar('\n');
}

int main(int argc, char **argv)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(ElfImage) image = elf_image_open_path(argv[argc - 1], &error);
    if (!image) {
        fprintf(stderr, "%s\n", error->message);
        return 1;
    }
    g_autoptr(Symbols) symbols = symbols_open(image, argv[argc - 1], NULL, SYMBOLS_QUICK);
    for (char line[32]; fgets(line, sizeof line, stdin);)
        list(image, symbols, g_ascii_strtoull(line, NULL, 16));
    return 0;
}
