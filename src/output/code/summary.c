#include "output/screen.h"

void screen_put_code(const Screen *screen G_GNUC_UNUSED)
{
}
