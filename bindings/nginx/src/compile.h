#pragma once

#include "types.h"

char *ngx_http_tamis_checked(ngx_conf_t *cf, tamis_status status);
const char *ngx_http_tamis_path(ngx_conf_t *cf, ngx_str_t name);
bool ngx_http_tamis_append(ngx_array_t *all, ngx_array_t *more);
char *ngx_http_tamis_compile(ngx_conf_t *cf, ngx_http_tamis_loc_conf_t *conf, ngx_array_t *outer_paths);
char *ngx_http_tamis_add_policy(ngx_conf_t *cf, ngx_http_tamis_loc_conf_t *conf);
