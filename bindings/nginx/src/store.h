#pragma once

#include "types.h"

char *ngx_http_tamis_add_store(ngx_conf_t *cf, ngx_http_tamis_main_conf_t *main);
