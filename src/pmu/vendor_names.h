/* The processor makers' own names for events, as libpfm4 knows them. */
#pragma once

#include "pmu/pmus.h"

typedef enum {
    VENDOR_NAME_UNKNOWN,
    VENDOR_NAME_FOUND,
    VENDOR_NAME_FOREIGN, /* only other processors have it */
    VENDOR_NAME_MISUSED, /* this one has it, but not with that mask or attribute */
} VendorAnswer;

typedef struct {
    EventCode code;
    bool skips_user, skips_kernel;
    const char *complaint; /* if it is misused */
} VendorEvent;

/* Why no such name can be looked up, or NULL. */
const char *vendor_names_obstacle(void);

VendorAnswer vendor_names_find(const char *name, VendorEvent *out);

/* Tells of each event of this processor, once for each of its masks. */
typedef void VendorNameVisitor(void *context, const char *name, const char *description);
void vendor_names_visit(VendorNameVisitor *visit, void *context);
