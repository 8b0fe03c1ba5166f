#pragma once

#include "types.h"

ngx_http_tamis_ctx_t *ngx_http_tamis_new_context(ngx_http_request_t *r, ngx_http_tamis_loc_conf_t *conf);
ngx_http_tamis_ctx_t *ngx_http_tamis_context(ngx_http_request_t *r);
ngx_int_t ngx_http_tamis_edit_headers(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx);
