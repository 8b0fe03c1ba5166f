// Shows a request to its inspection, once, before nginx does anything else with it in its location.

#include "request.h"
#include "context.h"
#include "fields.h"
#include "reply.h"
#include "tee.h"
#include "thread.h"

// Shows a buffer, in memory or in the temporary file. Returns how many bytes were taken, or NGX_ERROR.
static off_t show_buffer(ngx_http_tamis_ctx_t *ctx, ngx_buf_t *buffer) {
    u_char block[32768];
    off_t size = ngx_buf_size(buffer), done = 0;
    while (done < size) {
        tamis_bytes chunk = tamis_slice(buffer->pos, size);
        if (!ngx_buf_in_memory(buffer)) {
            size_t wanted = ngx_min(size - done, (off_t)sizeof block);
            ssize_t got = ngx_read_file(buffer->file, block, wanted, buffer->file_pos + done);
            if (got <= 0) return NGX_ERROR;
            chunk = tamis_slice(block, got);
        }
        size_t taken;
        if (tamis_inspection_chunk(ctx->inspection, chunk, &taken) != TAMIS_OK) return NGX_ERROR;
        done += taken;
        if (taken < chunk.len) break;
    }
    return done;
}

static tamis_status show_body(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    uint64_t unread = 0;
    for (ngx_chain_t *link = r->request_body ? r->request_body->bufs : NULL; link; link = link->next) {
        ngx_buf_t *buffer = link->buf;
        // After X-Accel-Redirect the body is gone, for every other handler too.
        if (!ngx_buf_in_memory(buffer) && (!buffer->in_file || buffer->file->fd == NGX_INVALID_FILE)) continue;
        off_t taken = unread ? 0 : show_buffer(ctx, buffer);
        if (taken == NGX_ERROR) return tamis_inspection_abort(ctx->inspection, TAMIS_ABORT_INTERNAL, &ctx->step);
        unread += ngx_buf_size(buffer) - taken;
    }
    return tamis_inspection_end(ctx->inspection, unread, &ctx->step);
}

static void thread_done(ngx_http_request_t *r) {
    r->aio = 0;
    ngx_http_tamis_context(r)->stage = NGX_HTTP_TAMIS_JUDGING;
    // This resumes the phases, or ends the request if the client has gone meanwhile.
    r->connection->write->handler(r->connection->write);
}

static void body_arrived(ngx_http_request_t *r) {
    ngx_http_tamis_ctx_t *ctx = ngx_http_tamis_context(r);
    ctx->stage = NGX_HTTP_TAMIS_JUDGING;
    ctx->has_read_body = true;
    r->write_event_handler = ngx_http_core_run_phases;
    ngx_http_core_run_phases(r);
}

static ngx_int_t read_body(ngx_http_request_t *r) {
    // WebDAV, which comes later, can only store a body that is in a named file.
    if (r->method == NGX_HTTP_PUT && r->content_handler == NULL && !r->request_body_in_file_only) {
        r->request_body_in_file_only = r->request_body_in_persistent_file = r->request_body_in_clean_file = 1;
        r->request_body_file_group_access = 1;
        r->request_body_file_log_level = 0;
    }
    ngx_int_t rc = ngx_http_read_client_request_body(r, body_arrived);
    if (rc >= NGX_HTTP_SPECIAL_RESPONSE) return rc;
    // Gives back the reference that reading took.
    ngx_http_finalize_request(r, NGX_DONE);
    return NGX_DONE;
}

// Takes steps until the request is to go on, is answered, or has to wait.
static ngx_int_t follow(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    for (;;) {
        switch (ctx->step) {
        case TAMIS_STEP_FORWARD: ctx->stage = NGX_HTTP_TAMIS_FORWARDED; return ngx_http_tamis_edit_headers(r, ctx);
        case TAMIS_STEP_REPLY: ctx->stage = NGX_HTTP_TAMIS_DONE; return ngx_http_tamis_reply(r, ctx);
        case TAMIS_STEP_OFFLOAD:
            if (!ngx_http_tamis_offload(r, ctx, thread_done)) break;
            ctx->stage = NGX_HTTP_TAMIS_ON_THREAD;
            r->aio = 1;
            return NGX_DONE;
        case TAMIS_STEP_HOLD:
        case TAMIS_STEP_COPY:
            if (ctx->step == TAMIS_STEP_COPY && ngx_http_tamis_start_tee(r, ctx)) {
                return ngx_http_tamis_edit_headers(r, ctx);
            }
            if (!ctx->has_read_body) {
                ctx->stage = NGX_HTTP_TAMIS_READING;
                return read_body(r);
            }
            ngx_http_tamis_check(ctx, show_body(r, ctx));
        }
    }
}

static ngx_int_t start(ngx_http_request_t *r) {
    ngx_http_tamis_loc_conf_t *conf = ngx_http_get_module_loc_conf(r, ngx_http_tamis_module);
    if (conf->rules == NULL || conf->mode == NGX_HTTP_TAMIS_OFF) return NGX_DECLINED;
    ngx_http_tamis_ctx_t *ctx = ngx_http_tamis_new_context(r, conf);
    if (ctx == NULL) return NGX_ERROR;

    tamis_request *request = NULL;
    bool has_body = r->headers_in.content_length_n > 0 || r->headers_in.chunked;
    tamis_status status = ngx_http_tamis_describe_request(r, &request);
    if (status == TAMIS_OK) status = tamis_inspection_new(conf->rules->rules, conf->policy, request, &ctx->inspection);
    if (status == TAMIS_OK) status = tamis_inspection_set_site(ctx->inspection, ngx_http_tamis_bytes(conf->site));
    if (status == TAMIS_OK) status = tamis_inspection_request_head(ctx->inspection, has_body, &ctx->step);
    tamis_request_free(request);
    ngx_http_tamis_check(ctx, status);
    return follow(r, ctx);
}

ngx_int_t ngx_http_tamis_request_handler(ngx_http_request_t *r) {
    if (r != r->main) return NGX_DECLINED;
    ngx_http_tamis_ctx_t *ctx = ngx_http_tamis_context(r);
    if (ctx == NULL) return start(r);
    if (ctx->stage == NGX_HTTP_TAMIS_JUDGING) return follow(r, ctx);
    // Past that stage, this is an internal redirect, or the error page for a body that nginx refused.
    return ctx->stage == NGX_HTTP_TAMIS_ON_THREAD && !ctx->has_tee ? NGX_DONE : NGX_DECLINED;
}
