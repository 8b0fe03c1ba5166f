#pragma once

#include "types.h"

char *ngx_http_tamis_field(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_http_tamis_find_field(ngx_conf_t *cf, const char *name, tamis_field **field);
char *ngx_http_tamis_inherit_fields(ngx_conf_t *cf, ngx_http_tamis_loc_conf_t *parent,
                                    ngx_http_tamis_loc_conf_t *conf);
char *ngx_http_tamis_complete_fields(ngx_conf_t *cf, ngx_http_tamis_loc_conf_t *conf);
tamis_status ngx_http_tamis_describe_request(ngx_http_request_t *r, tamis_request **request);
tamis_status ngx_http_tamis_describe_response(ngx_http_request_t *r, tamis_response **response);
