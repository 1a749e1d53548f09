/* Finds the frame of code that has no unwind tables (linker stubs, start-up files, the assembly in
 * GMP or OpenBLAS) by running it symbolically to a return. Every path through a function leaves
 * the stack the same, so not all of them need to be followed.
 *
 * This is the part that all processors share. The file that includes it first defines Path, whose
 * `at` is the offset of the next instruction, and afterwards the four functions declared here. */
#pragma once

#include "arch/arch.h"

enum {
    INSTRUCTION_BUDGET = 20000,
    GENERATED_INSTRUCTION_BUDGET = 4000,
    BRANCHES_REMEMBERED = 12,
    JUMPS_REMEMBERED = 64,
    PATHS_ENOUGH = 3,
    WINDOW_SIZE = 256,
    WINDOW_MARGIN = 16, /* an instruction's length, or how far back one looks */
};

/* What a path that does not return may still show, the weakest first. */
typedef enum {
    CLUE_NONE,
    CLUE_TAIL_CALL,
    CLUE_FRAME_RECORD,
} Clue;

typedef struct {
    const uint8_t *code;
    size_t size;
    Path branches[BRANCHES_REMEMBERED]; /* here and in `jumps`, places count the origin in */
    size_t branch_count;
    uint32_t jumps[JUMPS_REMEMBERED];
    size_t jump_count;
    Clue clue;
    FrameShape clue_shape;
    bool is_realigned;

    CodeReader *reader; /* if there is one, `code` is a window that follows the path */
    size_t origin;      /* the window's address */
    uint8_t window[WINDOW_SIZE];
} Scan;

typedef enum {
    PATH_GOES_ON,
    PATH_RETURNS,
    PATH_LOST,
} Progress;

static Path start_path(size_t offset, bool in_call);
static Progress run_instruction(Scan *scan, Path *path);
static bool shape_at_return(const Path *path, FrameShape *out);
static bool has_called(const Path *path);

/* Here and for a jump, the distance is from the next instruction. */
static void remember_branch(Scan *scan, const Path *path, int64_t distance)
{
    if (distance <= 0 || scan->branch_count == BRANCHES_REMEMBERED)
        return;
    scan->branches[scan->branch_count] = *path;
    scan->branches[scan->branch_count++].at += scan->origin + (size_t)distance;
}

static Progress jump(Scan *scan, Path *path, int64_t distance)
{
    uint32_t place = (uint32_t)(scan->origin + path->at);
    for (size_t i = 0; i < scan->jump_count; i++) {
        if (scan->jumps[i] == place)
            return PATH_LOST;
    }
    if (scan->jump_count == JUMPS_REMEMBERED)
        return PATH_LOST;
    scan->jumps[scan->jump_count++] = place;
    path->at += (size_t)distance;
    return PATH_GOES_ON;
}

static void move_window(Scan *scan, Path *path)
{
    if (path->at >= WINDOW_MARGIN && path->at < scan->size && scan->size - path->at > WINDOW_MARGIN)
        return;
    size_t address = scan->origin + path->at;
    scan->origin = address - WINDOW_MARGIN;
    scan->size = scan->reader->read(scan->reader, scan->origin, scan->window, WINDOW_SIZE);
    if (scan->size <= WINDOW_MARGIN) {
        scan->origin = address;
        scan->size = scan->reader->read(scan->reader, address, scan->window, WINDOW_SIZE);
    }
    scan->code = scan->window;
    path->at = address - scan->origin;
}

static bool follow_paths(Scan *scan, Path path, int budget, FrameShape *out)
{
    /* A path through a call may have run on where the call never returns, so others must agree.
     * One that goes by the frame pointer cannot have got that from another function. */
    int paths_agreeing = 0;
    for (; budget > 0; budget--) {
        if (scan->reader)
            move_window(scan, &path);
        Progress progress = run_instruction(scan, &path);
        if (progress == PATH_GOES_ON)
            continue;
        FrameShape shape;
        if (progress == PATH_RETURNS && shape_at_return(&path, &shape)) {
            if (paths_agreeing > 0 && shape.cfa_from_frame_pointer == out->cfa_from_frame_pointer &&
                shape.cfa_offset != out->cfa_offset)
                return false;
            *out = shape;
            if (++paths_agreeing == PATHS_ENOUGH || !has_called(&path) ||
                (scan->reader && shape.cfa_from_frame_pointer))
                break;
        }
        if (scan->branch_count == 0)
            break;
        path = scan->branches[--scan->branch_count];
        path.at -= scan->origin;
    }
    return paths_agreeing > 0;
}

bool arch_scan_frame(const uint8_t *code, size_t size, size_t offset, bool in_call, FrameShape *out)
{
    Scan scan = {.code = code, .size = size};
    bool found = follow_paths(&scan, start_path(offset, in_call), INSTRUCTION_BUDGET, out);
    out->is_realigned = scan.is_realigned;
    return found;
}

bool arch_scan_generated(CodeReader *reader, uint64_t address, bool in_call, FrameShape *out)
{
    Scan scan = {.reader = reader};
    if (follow_paths(&scan, start_path((size_t)address, in_call), GENERATED_INSTRUCTION_BUDGET,
                     out))
        return true;
    /* A clue that leads to the frame pointer says no more than that does. */
    *out = scan.clue_shape;
    return scan.clue != CLUE_NONE && !out->cfa_from_frame_pointer;
}
