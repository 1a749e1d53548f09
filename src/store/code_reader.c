/* The reader's part for code.sql. */
#include "store/code_reader.h"

#include "store/scan.h"

void scan_read_routine(Scan *scan)
{
    scan_take_id(scan, ROUTINES);
    StoreRoutine routine = {
        .module_id = scan_reference(scan, 1, MODULES),
        .function_id = scan_reference(scan, 2, FUNCTIONS),
        .address = (uint64_t)scan_known_amount(scan, 3),
        .size = (uint64_t)scan_known_amount(scan, 4),
        .optimised = scan_amount(scan, 5),
    };
    g_array_append_val(scan->source->rows[ROUTINES], routine);
}
