#pragma once

#include "types.h"

void ngx_http_tamis_add_filters(void);
