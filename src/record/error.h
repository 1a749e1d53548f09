#pragma once

#include <glib.h>

/* A message may have a second line, which gives the way out. */
#define RECORD_ERROR g_quark_from_static_string("dwell-record-error")

typedef enum {
    RECORD_ERROR_FAILED,
    RECORD_ERROR_CANNOT_RUN, /* the command exists but cannot be executed */
    RECORD_ERROR_NOT_FOUND,  /* there is no such command */
} RecordError;
