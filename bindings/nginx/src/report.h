#pragma once

#include "types.h"

ngx_int_t ngx_http_tamis_add_variables(ngx_conf_t *cf);
ngx_log_t ngx_http_tamis_error_log(ngx_http_request_t *r);
ngx_int_t ngx_http_tamis_log_handler(ngx_http_request_t *r);
