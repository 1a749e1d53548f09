/* A sorted table gives the extent of each piece of code. Two more lead from methods to their first
 * pieces: one for plain methods, one for instances of generics. A piece that nothing leads to is an
 * exception handler of the method before it. */
#include "symbols/dotnet/ready_to_run.h"

#include "symbols/dotnet/method_name.h"

#define PE_SIGNATURE 0x4550
#define PE_64_BIT 0x20b
#define READY_TO_RUN_SIGNATURE 0x525452
#define FOREIGN UINT32_MAX /* in place of a method's row: it is another assembly's */

enum {
    PE_POINTER_OFFSET = 0x3c,
    CLI_DIRECTORY_OFFSET = 112 + 14 * 8,
    SECTION_HEADER_SIZE = 40,
    BLOCK_ENTRIES = 16,
    MOST_SIGNATURE_BYTES = 4096,
};

enum {
    SECTION_PIECES = 102,
    SECTION_METHODS = 103,
    SECTION_THUNKS = 106,
    SECTION_INSTANCES = 109,
    SECTION_COLD_PIECES = 120,
};

enum {
    HAS_TYPE_ARGUMENTS = 0x04,
    IS_SLOT = 0x08,
    IS_REFERENCE = 0x10,
    IS_CONSTRAINED = 0x20,
    HAS_OWNER = 0x40,
    HAS_MODULE = 0x80,
};

/* Addresses are relative to the image's start. */
struct ReadyToRun {
    Span file, section_headers;
    Span pieces, methods, thunks, instances;
    size_t piece_size; /* a start, on x86 an end, and its unwind data */
    uint32_t piece_count;
    Metadata metadata;
    uint32_t *owners; /* by piece, the method's row; NULL until it is needed */
};

static uint32_t read_u32(Cursor *cursor)
{
    return (uint32_t)cursor_unsigned(cursor, 4);
}

/* Takes the next section header. */
static Span next_section(const ReadyToRun *image, Cursor *headers)
{
    Cursor header = cursor_split(headers, SECTION_HEADER_SIZE);
    cursor_split(&header, 12);
    uint32_t address = read_u32(&header), size = read_u32(&header);
    Cursor from = cursor_from(image->file, read_u32(&header));
    return (Span){from.rest.bytes, MIN(size, from.rest.size), address};
}

/* Takes an address and a size. */
static Span read_directory(const ReadyToRun *image, Cursor *cursor)
{
    uint32_t address = read_u32(cursor), size = read_u32(cursor);
    for (Cursor headers = {image->section_headers}; headers.rest.size > 0;) {
        Span section = next_section(image, &headers);
        Cursor from = cursor_at(section, address);
        if (span_holds(section, address))
            return cursor_split(&from, size).rest;
    }
    return (Span){0};
}

static Cursor find_cli_header(ReadyToRun *image)
{
    Cursor pointer = cursor_from(image->file, PE_POINTER_OFFSET);
    Cursor head = cursor_from(image->file, read_u32(&pointer));
    bool is_pe = read_u32(&head) == PE_SIGNATURE;
    /* The machine's number is mixed with one for the system, Linux's being 0x7b79. */
    bool is_arm = (cursor_unsigned(&head, 2) ^ 0x7b79) == 0xaa64;
    image->piece_size = is_arm ? 8 : 12;
    uint64_t sections = cursor_unsigned(&head, 2);
    cursor_split(&head, 12);
    Cursor optional = cursor_split(&head, cursor_unsigned(&head, 2) + 2);
    image->section_headers = cursor_split(&head, MIN(sections, 96) * SECTION_HEADER_SIZE).rest;
    cursor_split(&optional, 2);
    Cursor directory = cursor_from(optional.rest, CLI_DIRECTORY_OFFSET);
    bool is_usable = is_pe && cursor_unsigned(&optional, 2) == PE_64_BIT;
    return (Cursor){is_usable ? read_directory(image, &directory) : (Span){0}};
}

static bool read_sections(ReadyToRun *image, Cursor header)
{
    if (read_u32(&header) != READY_TO_RUN_SIGNATURE)
        return false;
    cursor_split(&header, 8);
    for (uint32_t count = read_u32(&header); count > 0 && !header.failed; count--) {
        uint32_t kind = read_u32(&header);
        Span section = read_directory(image, &header);
        if (kind == SECTION_PIECES)
            image->pieces = section;
        else if (kind == SECTION_METHODS)
            image->methods = section;
        else if (kind == SECTION_THUNKS)
            image->thunks = section;
        else if (kind == SECTION_INSTANCES)
            image->instances = section;
        else if (kind == SECTION_COLD_PIECES && section.size > 0)
            return false; /* They would pass for handlers of the last method. */
    }
    image->piece_count = (uint32_t)(image->pieces.size / image->piece_size);
    return image->piece_count > 0;
}

ReadyToRun *ready_to_run_open(Span file)
{
    ReadyToRun image = {file};
    Cursor cli = find_cli_header(&image);
    Cursor metadata = cursor_from(cli.rest, 8), native = cursor_from(cli.rest, 64);
    bool is_usable = read_sections(&image, (Cursor){read_directory(&image, &native)}) &&
                     metadata_read(read_directory(&image, &metadata), &image.metadata);
    return is_usable ? g_memdup2(&image, sizeof image) : NULL;
}

void ready_to_run_free(ReadyToRun *image)
{
    g_free(image->owners);
    g_free(image);
}

/* The low one bits of the first byte count the bytes that follow. */
static int64_t read_packed(Cursor *cursor, bool is_signed)
{
    uint64_t first = cursor_byte(cursor);
    unsigned more = MIN((unsigned)__builtin_ctzll(~first), 4);
    uint64_t rest = cursor_unsigned(cursor, more);
    uint64_t value = more == 4 ? rest : (first | rest << 8) >> (more + 1);
    return is_signed ? sign_extend(value, more == 4 ? 32 : 7 * (more + 1)) : (int64_t)value;
}

/* An entry begins with the number of the method's first piece, above one or two flags. */
static void claim_piece(ReadyToRun *image, Cursor entry, uint32_t method_row)
{
    uint64_t number = (uint64_t)read_packed(&entry, false);
    uint64_t piece = number >> (number & 1 ? 2 : 1);
    if (entry.failed || piece >= image->piece_count)
        return;
    /* Of methods that share their code, it cannot be told which one runs. */
    uint32_t *owner = &image->owners[piece];
    *owner = *owner == 0 || *owner == method_row ? method_row : FOREIGN;
}

/* Each block of the sparse array is a binary tree. A node says which halves it has, and how far off
 * the upper one is; one with neither gives the index of its only entry. */
static void claim_block(ReadyToRun *image, Cursor at, uint32_t first_index, uint32_t width)
{
    if (width == 1) {
        claim_piece(image, at, first_index + 1);
        return;
    }
    Span start = at.rest;
    uint64_t node = (uint64_t)read_packed(&at, false), index = node >> 2;
    if (node & 1)
        claim_block(image, at, first_index, width / 2);
    if (node & 2)
        claim_block(image, cursor_from(start, index), first_index + width / 2, width / 2);
    if ((node & 3) == 0 && index < BLOCK_ENTRIES)
        claim_piece(image, at, first_index / BLOCK_ENTRIES * BLOCK_ENTRIES + (uint32_t)index + 1);
}

static void claim_for_methods(ReadyToRun *image)
{
    Cursor offsets = {image->methods};
    uint64_t head = (uint64_t)read_packed(&offsets, false);
    Span base = offsets.rest;
    for (uint32_t index = 0; index < head >> 2 && !offsets.failed; index += BLOCK_ENTRIES)
        claim_block(image, cursor_from(base, cursor_unsigned(&offsets, 1U << (head & 3))), index,
                    BLOCK_ENTRIES);
}

static bool is_foreign_type(Cursor type)
{
    uint8_t first = cursor_byte(&type);
    return (first == SIGNATURE_GENERIC ? cursor_byte(&type) : first) == SIGNATURE_OTHER_MODULE;
}

/* An instance's entry follows its signature. Returns whether that could be read. */
static bool claim_for_instance(ReadyToRun *image, Cursor entry)
{
    entry.rest.size = MIN(entry.rest.size, MOST_SIGNATURE_BYTES);
    uint32_t flags = metadata_compressed(&entry);
    bool is_foreign = flags & (HAS_MODULE | IS_SLOT | IS_REFERENCE);
    if (flags & HAS_MODULE)
        metadata_compressed(&entry);
    if (flags & HAS_OWNER) {
        is_foreign |= is_foreign_type(entry);
        signature_skip_type(&entry);
    }
    uint32_t method_row = metadata_compressed(&entry);
    uint32_t types = flags & HAS_TYPE_ARGUMENTS ? metadata_compressed(&entry) : 0;
    for (types += (flags & IS_CONSTRAINED) != 0; types > 0 && !entry.failed; types--)
        signature_skip_type(&entry);
    claim_piece(image, entry, is_foreign ? FOREIGN : method_row);
    return !entry.failed;
}

/* The buckets of the hash table lie end to end, with a byte of hash and an offset for each entry.
 */
static bool claim_for_instances(ReadyToRun *image)
{
    if (image->instances.size == 0)
        return true;
    Cursor offsets = {image->instances};
    unsigned head = cursor_byte(&offsets), width = 1U << (head & 3);
    Cursor last = cursor_from(offsets.rest, (uint64_t)width << MIN(head >> 2, 31));
    Cursor entries = offsets;
    entries = cursor_split(&entries, cursor_unsigned(&last, width));
    cursor_split(&entries, cursor_unsigned(&offsets, width));
    bool is_whole = !entries.failed;
    while (entries.rest.size > 0) {
        cursor_byte(&entries);
        uint64_t here = entries.rest.address;
        uint64_t there = here + (uint64_t)read_packed(&entries, true);
        is_whole &= claim_for_instance(image, cursor_at(image->instances, there));
    }
    return is_whole;
}

static void find_owners(ReadyToRun *image)
{
    image->owners = g_new0(uint32_t, image->piece_count);
    claim_for_methods(image);
    bool all_are_known = claim_for_instances(image);
    for (uint32_t piece = 1; piece < image->piece_count && all_are_known; piece++)
        image->owners[piece] = image->owners[piece] ?: image->owners[piece - 1];
}

static uint32_t piece_field(const ReadyToRun *image, uint32_t piece, unsigned offset)
{
    Cursor field = cursor_from(image->pieces, (uint64_t)piece * image->piece_size + offset);
    return read_u32(&field);
}

static uint64_t address_of_offset(const ReadyToRun *image, uint64_t offset)
{
    for (Cursor headers = {image->section_headers}; headers.rest.size > 0;) {
        Span section = next_section(image, &headers);
        uint64_t within = offset - (uint64_t)(section.bytes - image->file.bytes);
        if (within < section.size)
            return section.address + within;
    }
    return 0;
}

char *ready_to_run_name(ReadyToRun *image, uint64_t offset)
{
    uint64_t address = address_of_offset(image, offset);
    if (span_holds(image->thunks, address))
        return g_strdup("stub ReadyToRun<DelayLoadThunk>");
    uint32_t piece = 0;
    for (uint32_t end = image->piece_count; end - piece > 1;) {
        uint32_t middle = piece + (end - piece) / 2;
        *(piece_field(image, middle, 0) <= address ? &piece : &end) = middle;
    }
    uint32_t end =
        image->piece_size == 12 ? piece_field(image, piece, 4) : piece_field(image, piece + 1, 0);
    if (address < piece_field(image, piece, 0) || address >= end)
        return NULL;
    if (!image->owners)
        find_owners(image);
    uint32_t row = image->owners[piece];
    return row != 0 && row != FOREIGN ? method_name(&image->metadata, row) : NULL;
}
