#pragma once

#include "types.h"

bool ngx_http_tamis_start_tee(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx);
void ngx_http_tamis_add_tee(void);
