#pragma once

#include "types.h"

ngx_int_t ngx_http_tamis_reply(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx);
ngx_int_t ngx_http_tamis_replace_response(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx);
