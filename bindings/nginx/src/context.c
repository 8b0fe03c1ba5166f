// Ties an inspection to its request.

#include "context.h"

static void free_context(void *data) {
    ngx_http_tamis_ctx_t *ctx = data;
    tamis_inspection_free(ctx->inspection);
    ctx->inspection = NULL;
}

// An internal redirect clears the modules' contexts, but not the pool's cleanups.
ngx_http_tamis_ctx_t *ngx_http_tamis_context(ngx_http_request_t *r) {
    r = r->main;
    ngx_http_tamis_ctx_t *ctx = ngx_http_get_module_ctx(r, ngx_http_tamis_module);
    for (ngx_pool_cleanup_t *it = r->pool->cleanup; ctx == NULL && it; it = it->next) {
        if (it->handler == free_context) ngx_http_set_ctx(r, (ctx = it->data), ngx_http_tamis_module);
    }
    return ctx;
}

ngx_http_tamis_ctx_t *ngx_http_tamis_new_context(ngx_http_request_t *r, ngx_http_tamis_loc_conf_t *conf) {
    ngx_pool_cleanup_t *cleanup = ngx_pool_cleanup_add(r->pool, sizeof(ngx_http_tamis_ctx_t));
    if (cleanup == NULL) return NULL;
    ngx_http_tamis_ctx_t *ctx = cleanup->data;
    *ctx = (ngx_http_tamis_ctx_t){.stage = NGX_HTTP_TAMIS_JUDGING, .conf = conf};
    cleanup->handler = free_context;
    ngx_http_set_ctx(r, ctx, ngx_http_tamis_module);
    return ctx;
}

// What a phase handler returns to send the request on.
ngx_int_t ngx_http_tamis_edit_headers(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    tamis_bytes name, value;
    for (size_t n = 0; tamis_inspection_request_edit(ctx->inspection, n, &name, &value) == TAMIS_OK; n++) {
        // nginx expects a NUL after a header's value.
        u_char *text = ngx_pcalloc(r->pool, value.len + 1);
        if (text == NULL) return NGX_ERROR;
        ngx_memcpy(text, value.data, value.len);
        for (ngx_list_part_t *part = &r->headers_in.headers.part; part; part = part->next) {
            for (ngx_table_elt_t *it = part->elts; it < (ngx_table_elt_t *)part->elts + part->nelts; it++) {
                if (it->key.len != name.len || ngx_strncasecmp(it->key.data, (u_char *)name.data, name.len)) continue;
                it->value = (ngx_str_t){value.len, text};
            }
        }
    }
    return NGX_DECLINED;
}
