/* Nothing that a node says is used until it has passed here. */
#pragma once

#include "cluster/link/protocol.h"

/* NULL unless `bytes` are a Request whose every field is in range, and whose text is UTF-8. */
Link__Request *check_request(GBytes *bytes);
