#include "agent/calls/loaded.h"

bool loaded_stub_origin(uint64_t address, StubOrigin *out)
{
    (void)address;
    (void)out;
    return false;
}
