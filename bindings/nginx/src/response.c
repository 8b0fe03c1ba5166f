// Shows the response to its inspection. One that is to be held is held with its headers.

#include "response.h"
#include "context.h"
#include "fields.h"
#include "reply.h"
#include "thread.h"

static ngx_http_output_header_filter_pt next_header_filter;
static ngx_http_output_body_filter_pt next_body_filter;

// Takes the result of a call that gives the next step. A filter cannot wait for a thread, so it runs
// even slow rules itself.
static void advance(ngx_http_tamis_ctx_t *ctx, tamis_status status) {
    while (status == TAMIS_OK && ctx->step == TAMIS_STEP_OFFLOAD) {
        status = tamis_inspection_run(ctx->inspection, &ctx->step);
    }
    ngx_http_tamis_check(ctx, status);
    bool wants_body = ctx->step == TAMIS_STEP_HOLD || ctx->step == TAMIS_STEP_COPY;
    ctx->stage = wants_body ? NGX_HTTP_TAMIS_RESPONDING : NGX_HTTP_TAMIS_DONE;
}

static void renew_deadline(ngx_http_tamis_ctx_t *ctx) {
    uint64_t timeout = 0;
    tamis_inspection_read_timeout(ctx->inspection, ngx_current_msec - ctx->response_started, &timeout);
    ctx->response_deadline = ngx_current_msec + timeout;
}

static ngx_int_t header_filter(ngx_http_request_t *r) {
    ngx_http_tamis_ctx_t *ctx = r == r->main ? ngx_http_tamis_context(r) : NULL;
    // An error page takes the place of the response that was held.
    if (ctx && ctx->stage == NGX_HTTP_TAMIS_RESPONDING) ctx->stage = NGX_HTTP_TAMIS_DONE;
    if (ctx == NULL) return next_header_filter(r);
    // A response may come before the copy of its request has ended.
    if (ctx->has_tee && (ctx->stage == NGX_HTTP_TAMIS_COPYING || ctx->stage == NGX_HTTP_TAMIS_ON_THREAD)) {
        ngx_http_tamis_join(ctx);
        ctx->stage = NGX_HTTP_TAMIS_FORWARDED;
    }
    if (ctx->stage != NGX_HTTP_TAMIS_FORWARDED) return next_header_filter(r);

    tamis_response *response = NULL;
    bool has_body = !r->header_only && r->headers_out.content_length_n != 0;
    tamis_status status = ngx_http_tamis_describe_response(r, &response);
    if (status == TAMIS_OK) status = tamis_inspection_response_head(ctx->inspection, response, has_body, &ctx->step);
    tamis_response_free(response);
    advance(ctx, status);

    if (ctx->step == TAMIS_STEP_REPLY) return ngx_http_tamis_replace_response(r, ctx);
    if (ctx->stage == NGX_HTTP_TAMIS_RESPONDING) r->filter_need_in_memory = 1;
    if (ctx->step != TAMIS_STEP_HOLD) return next_header_filter(r);
    // Ranges are cut upstream of this filter, but only once the headers have passed it.
    ngx_http_clear_accept_ranges(r);
    ctx->response_started = ngx_current_msec;
    renew_deadline(ctx);
    return NGX_OK;
}

// Shows one buffer. Returns false if the inspection took all of it and wants more.
static bool show_buffer(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx, ngx_buf_t *buffer) {
    size_t size = ngx_buf_in_memory(buffer) ? buffer->last - buffer->pos : 0, taken = 0;
    tamis_inspection_chunk(ctx->inspection, tamis_slice(buffer->pos, size), &taken);
    off_t unread = ngx_buf_size(buffer) - (off_t)taken;
    // Where a chain ends before the body does, as with `slice`, subrequests send the rest.
    if (unread > 0 || buffer->last_buf || buffer->last_in_chain) {
        unread = ngx_max(unread, r->headers_out.content_length_n - (off_t)(ctx->response_taken + taken));
        advance(ctx, tamis_inspection_end(ctx->inspection, unread, &ctx->step));
        return true;
    }
    ctx->response_taken += taken;
    return false;
}

// Sends the buffers that the inspection took whole, and then `rest`; or the reply in their place.
static ngx_int_t release(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx, ngx_chain_t *rest) {
    if (ctx->step == TAMIS_STEP_REPLY) return ngx_http_tamis_replace_response(r, ctx);
    ngx_int_t rc = next_header_filter(r);
    if (rc == NGX_ERROR || rc > NGX_OK) return NGX_ERROR;
    if (ctx->response_taken == 0) return next_body_filter(r, rest);
    tamis_bytes held;
    ngx_buf_t *buffer = ngx_calloc_buf(r->pool);
    if (buffer == NULL || tamis_inspection_held_body(ctx->inspection, &held) != TAMIS_OK) return NGX_ERROR;
    buffer->start = buffer->pos = (u_char *)held.data;
    buffer->end = buffer->last = buffer->pos + ctx->response_taken;
    buffer->memory = 1;
    buffer->flush = rest == NULL;
    return next_body_filter(r, &(ngx_chain_t){buffer, rest});
}

static ngx_int_t body_filter(ngx_http_request_t *r, ngx_chain_t *in) {
    ngx_http_tamis_ctx_t *ctx = r == r->main ? ngx_http_tamis_context(r) : NULL;
    if (ctx == NULL || ctx->stage != NGX_HTTP_TAMIS_RESPONDING) return next_body_filter(r, in);
    bool is_held = ctx->step == TAMIS_STEP_HOLD;
    for (ngx_chain_t *link = in; link; link = link->next) {
        if (show_buffer(r, ctx, link->buf)) return is_held ? release(r, ctx, link) : next_body_filter(r, in);
        if (!is_held) continue;
        // The inspection has these bytes now, so their owner can fill the buffer again.
        link->buf->pos = link->buf->last;
        link->buf->file_pos = link->buf->file_last;
    }
    if (!is_held) return next_body_filter(r, in);
    if ((ngx_msec_int_t)(ngx_current_msec - ctx->response_deadline) < 0) {
        renew_deadline(ctx);
        return NGX_OK;
    }
    advance(ctx, tamis_inspection_abort(ctx->inspection, TAMIS_ABORT_TIMEOUT, &ctx->step));
    return release(r, ctx, NULL);
}

void ngx_http_tamis_add_filters(void) {
    next_header_filter = ngx_http_top_header_filter;
    ngx_http_top_header_filter = header_filter;
    next_body_filter = ngx_http_top_body_filter;
    ngx_http_top_body_filter = body_filter;
}
