// Shows the inspection a copy of a request's body as another module reads it, so that it still streams.

#include "tee.h"
#include "context.h"
#include "thread.h"

static ngx_http_request_body_filter_pt next_filter;

// Returns false if the module is to read the body itself: one that nginx already has, or one of known
// length in a location such as `return`'s, which would throw it away unread.
bool ngx_http_tamis_start_tee(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    ctx->has_tee = r->request_body == NULL && (r->content_handler || r->headers_in.chunked);
    if (ctx->has_tee) ctx->stage = NGX_HTTP_TAMIS_COPYING;
    return ctx->has_tee;
}

// A module that buffers the body has yet to send the request's head.
static void rules_ran(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    ctx->stage = NGX_HTTP_TAMIS_FORWARDED;
    if (ngx_http_tamis_edit_headers(r, ctx) == NGX_ERROR) r->connection->error = 1;
}

// Over HTTP/2, buffers that wait shrink the stream's window, and a long upload from curl then stalls.
static bool can_delay_buffers(ngx_http_request_t *r) {
    return r->http_version < NGX_HTTP_VERSION_20;
}

static void resume(ngx_http_request_t *r) {
    ngx_http_tamis_ctx_t *ctx = ngx_http_tamis_context(r);
    if (ctx->stage == NGX_HTTP_TAMIS_ON_THREAD) rules_ran(r, ctx);
    // This has nginx call the filter again, for the buffers that wait.
    if (can_delay_buffers(r)) {
        ngx_post_event(r->connection->read, &ngx_posted_events);
    }
    // Gives back the reference that the thread had.
    ngx_http_finalize_request(r, r->connection->error ? NGX_ERROR : NGX_DONE);
}

static void copy_buffer(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx, ngx_buf_t *buffer) {
    size_t size = buffer->last - buffer->pos, taken = 0;
    tamis_inspection_chunk(ctx->inspection, tamis_slice(buffer->pos, size), &taken);
    ctx->request_taken += taken;
    if (taken == size && !buffer->last_buf) return;
    off_t unread = ngx_max((off_t)(size - taken), r->headers_in.content_length_n - ctx->request_taken);
    ngx_http_tamis_check(ctx, tamis_inspection_end(ctx->inspection, unread, &ctx->step));
    if (ctx->step == TAMIS_STEP_OFFLOAD && ngx_http_tamis_offload(r, ctx, resume)) {
        ctx->stage = NGX_HTTP_TAMIS_ON_THREAD;
        r->count++;
    } else {
        rules_ran(r, ctx);
    }
}

// The last buffers wait while a thread runs the rules, if they can. Otherwise the response may come
// meanwhile, and the event loop then has to wait for the thread.
static ngx_int_t body_filter(ngx_http_request_t *r, ngx_chain_t *in) {
    ngx_http_tamis_ctx_t *ctx = ngx_http_tamis_context(r);
    if (ctx == NULL || !ctx->has_tee) return next_filter(r, in);
    for (ngx_chain_t *link = in; link && ctx->stage == NGX_HTTP_TAMIS_COPYING; link = link->next) {
        copy_buffer(r, ctx, link->buf);
    }
    if (!can_delay_buffers(r)) return next_filter(r, in);
    r->request_body->filter_need_buffering = 1;
    if (ngx_chain_add_copy(r->pool, &ctx->waiting, in) != NGX_OK) return NGX_HTTP_INTERNAL_SERVER_ERROR;
    if (ctx->stage == NGX_HTTP_TAMIS_ON_THREAD) return next_filter(r, NULL);
    ngx_int_t rc = next_filter(r, ctx->waiting);
    for (ngx_chain_t *link; (link = ctx->waiting);) {
        ctx->waiting = link->next;
        ngx_free_chain(r->pool, link);
    }
    return rc;
}

void ngx_http_tamis_add_tee(void) {
    next_filter = ngx_http_top_request_body_filter;
    ngx_http_top_request_body_filter = body_filter;
}
