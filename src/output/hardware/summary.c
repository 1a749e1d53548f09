#include "output/screen.h"

void screen_put_hardware(const Screen *screen G_GNUC_UNUSED)
{
}
