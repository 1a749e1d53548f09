#include "store/frame_choice.h"

#include "store/python_frames.h"
#include "store/scan.h"

static void drop_inlined(Result *result)
{
    ResultLocation *locations = &g_array_index(result->source->rows[LOCATIONS], ResultLocation, 0);
    for (uint32_t id = 1; id < result->location_count; id++)
        locations[id].last_frame = locations[id].first_frame;
}

Result *result_open_for_people(const char *path, FrameChoice choice, GError **error)
{
    Result *result = result_open(path, error);
    if (result && choice.drops_inlined)
        drop_inlined(result);
    if (result && !choice.keeps_interpreter)
        result_hide_interpreter(result);
    return result;
}
