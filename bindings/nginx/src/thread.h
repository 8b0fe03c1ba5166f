#pragma once

#include "types.h"

bool ngx_http_tamis_offload(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx, ngx_http_event_handler_pt resume);
void ngx_http_tamis_join(ngx_http_tamis_ctx_t *ctx);
