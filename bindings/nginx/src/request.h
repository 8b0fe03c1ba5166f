#pragma once

#include "types.h"

ngx_int_t ngx_http_tamis_request_handler(ngx_http_request_t *r);
