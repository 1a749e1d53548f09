/* Finds the frame of code that has no unwind tables (linker stubs, start-up files, the assembly in
 * GMP or OpenBLAS) by running it symbolically to a return. Every path through a function leaves
 * the stack the same, so not all of them need to be followed.
 *
 * This is the part that all processors share. The file that includes it first defines Path, whose
 * `at` is the offset of the next instruction, and afterwards the three functions declared here. */
#pragma once

#include "arch/arch.h"

enum {
    INSTRUCTION_BUDGET = 20000,
    BRANCHES_REMEMBERED = 12,
    JUMPS_REMEMBERED = 64,
    PATHS_ENOUGH = 3,
};

typedef struct {
    const uint8_t *code;
    size_t size;
    Path branches[BRANCHES_REMEMBERED];
    size_t branch_count;
    uint32_t jumps[JUMPS_REMEMBERED];
    size_t jump_count;
} Scan;

typedef enum {
    PATH_GOES_ON,
    PATH_RETURNS,
    PATH_LOST,
} Progress;

static Progress run_instruction(Scan *scan, Path *path);
static bool shape_at_return(const Path *path, FrameShape *out);
static bool has_called(const Path *path);

/* Here and for a jump, the distance is from the next instruction. */
static void remember_branch(Scan *scan, const Path *path, int64_t distance)
{
    if (distance <= 0 || scan->branch_count == BRANCHES_REMEMBERED)
        return;
    scan->branches[scan->branch_count] = *path;
    scan->branches[scan->branch_count++].at += (size_t)distance;
}

static Progress jump(Scan *scan, Path *path, int64_t distance)
{
    for (size_t i = 0; i < scan->jump_count; i++) {
        if (scan->jumps[i] == (uint32_t)path->at)
            return PATH_LOST;
    }
    if (scan->jump_count == JUMPS_REMEMBERED)
        return PATH_LOST;
    scan->jumps[scan->jump_count++] = (uint32_t)path->at;
    path->at += (size_t)distance;
    return PATH_GOES_ON;
}

static bool scan_paths(const uint8_t *code, size_t size, Path path, FrameShape *out)
{
    Scan scan = {.code = code, .size = size};
    /* A path through a call may have run on where the call never returns, so others must agree. */
    int paths_agreeing = 0;
    for (int budget = INSTRUCTION_BUDGET; budget > 0; budget--) {
        Progress progress = run_instruction(&scan, &path);
        if (progress == PATH_GOES_ON)
            continue;
        FrameShape shape;
        if (progress == PATH_RETURNS && shape_at_return(&path, &shape)) {
            if (paths_agreeing > 0 && shape.cfa_from_frame_pointer == out->cfa_from_frame_pointer &&
                shape.cfa_offset != out->cfa_offset)
                return false;
            *out = shape;
            if (++paths_agreeing == PATHS_ENOUGH || !has_called(&path))
                break;
        }
        if (scan.branch_count == 0)
            break;
        path = scan.branches[--scan.branch_count];
    }
    return paths_agreeing > 0;
}
