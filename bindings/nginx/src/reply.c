// Sends a verdict's reply.

#include "reply.h"
#include "report.h"

// The verdict's reply, and its status. There is none if the library itself has failed.
static const tamis_response *find_reply(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx, uint16_t *status) {
    const tamis_verdict *verdict;
    const tamis_response *reply;
    if (tamis_inspection_verdict(ctx->inspection, &verdict) == TAMIS_OK &&
        tamis_verdict_reply(verdict, &reply) == TAMIS_OK && tamis_response_status_code(reply, status) == TAMIS_OK) {
        return reply;
    }
    ngx_log_t log = ngx_http_tamis_error_log(r);
    ngx_log_error(NGX_LOG_CRIT, (&log), 0, "tamis: %s", tamis_last_error());
    return NULL;
}

static tamis_bytes body_of(const tamis_response *reply) {
    tamis_bytes body = {NULL, 0};
    tamis_response_body(reply, &body);
    return body;
}

// An error with no page is left to nginx, so that `error_page` applies. But nginx takes two statuses
// to mean that the client has gone, and would send nothing for them.
static bool is_plain_error(ngx_uint_t status, const tamis_response *reply) {
    return status >= NGX_HTTP_BAD_REQUEST && status != NGX_HTTP_REQUEST_TIME_OUT &&
           status != NGX_HTTP_CLIENT_CLOSED_REQUEST && body_of(reply).len == 0;
}

// The logging phase may change the verdict, so nothing that is sent borrows from it.
static ngx_str_t copy(ngx_pool_t *pool, tamis_bytes text) {
    u_char *data = ngx_pnalloc(pool, text.len);
    if (data) ngx_memcpy(data, text.data, text.len);
    return (ngx_str_t){text.len, data};
}

static ngx_int_t add_headers(ngx_http_request_t *r, const tamis_response *reply) {
    tamis_bytes name, value;
    for (size_t n = 0; tamis_response_header(reply, n, &name, &value) == TAMIS_OK; n++) {
        ngx_table_elt_t header = {.hash = 1, .key = copy(r->pool, name), .value = copy(r->pool, value)};
        if (header.key.data == NULL || header.value.data == NULL) return NGX_ERROR;
        if (header.key.len == 12 && ngx_strncasecmp(header.key.data, (u_char *)"content-type", 12) == 0) {
            r->headers_out.content_type = header.value;
            r->headers_out.content_type_len = header.value.len;
            continue;
        }
        ngx_table_elt_t *added = ngx_list_push(&r->headers_out.headers);
        if (added == NULL) return NGX_ERROR;
        *added = header;
    }
    return NGX_OK;
}

static ngx_int_t add_request_id(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    tamis_bytes id;
    if (tamis_inspection_id(ctx->inspection, &id) != TAMIS_OK) return NGX_ERROR;
    ngx_table_elt_t *added = ngx_list_push(&r->headers_out.headers);
    if (added == NULL) return NGX_ERROR;
    *added = (ngx_table_elt_t){.hash = 1, .key = ngx_string("X-Request-Id"), .value = {id.len, (u_char *)id.data}};
    return NGX_OK;
}

static ngx_int_t send_page(ngx_http_request_t *r, ngx_uint_t status, tamis_bytes body) {
    ngx_buf_t *buffer = body.len ? ngx_create_temp_buf(r->pool, body.len) : ngx_calloc_buf(r->pool);
    if (buffer == NULL || ngx_http_discard_request_body(r) != NGX_OK) return NGX_ERROR;
    if (body.len) buffer->last = ngx_cpymem(buffer->last, body.data, body.len);
    buffer->last_buf = buffer->last_in_chain = 1;
    r->err_status = 0;
    r->headers_out.status = status;
    r->headers_out.content_length_n = body.len;
    r->disable_not_modified = 1;
    ngx_int_t rc = ngx_http_send_header(r);
    if (rc == NGX_ERROR || rc > NGX_OK || r->header_only) return rc;
    return ngx_http_output_filter(r, &(ngx_chain_t){buffer, NULL});
}

// What a phase handler returns to stop the request.
ngx_int_t ngx_http_tamis_reply(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    uint16_t status;
    const tamis_response *reply = find_reply(r, ctx, &status);
    if (reply == NULL || add_headers(r, reply) != NGX_OK || add_request_id(r, ctx) != NGX_OK) return NGX_ERROR;
    return is_plain_error(status, reply) ? (ngx_int_t)status : send_page(r, status, body_of(reply));
}

// What a filter returns to answer in place of a response whose headers have not been sent.
ngx_int_t ngx_http_tamis_replace_response(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    uint16_t status;
    const tamis_response *reply = find_reply(r, ctx, &status);
    if (reply == NULL) return NGX_ERROR;
    // nginx closes the connection after this, so the client should be told.
    r->keepalive = 0;
    // nginx's own ngx_http_filter_finalize_request would drop the reply's headers, such as Retry-After.
    ngx_http_clean_header(r);
    ngx_memzero(r->ctx, sizeof(void *) * ngx_http_max_module);
    r->filter_finalize = 1;
    if (add_headers(r, reply) != NGX_OK || add_request_id(r, ctx) != NGX_OK) return NGX_ERROR;
    if (is_plain_error(status, reply)) {
        ngx_http_special_response_handler(r, status);
    } else {
        send_page(r, status, body_of(reply));
    }
    // The error stops whatever was producing the old response.
    return NGX_ERROR;
}
