// Judges a request, once, before nginx does anything else with it in its location.

#include "module.h"

// The bytes of bodies that this worker holds for inspection.
static size_t reserved;

static void free_context(void *data) {
    ngx_http_tamis_ctx_t *ctx = data;
    tamis_transaction_free(ctx->transaction);
    ctx->transaction = NULL;
    reserved -= ctx->reserved;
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

// Takes `size` from tamis_buffer_limit until the request ends, or refuses the request.
bool ngx_http_tamis_reserve(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx, size_t size) {
    ngx_http_tamis_main_conf_t *main = ngx_http_get_module_main_conf(r, ngx_http_tamis_module);
    if (size > main->buffer_limit - reserved) {
        ngx_log_error(NGX_LOG_ERR, r->connection->log, 0, "tamis: no room for a body within tamis_buffer_limit");
        ctx->refusal = NGX_HTTP_SERVICE_UNAVAILABLE;
        return false;
    }
    reserved += size;
    ctx->reserved += size;
    return true;
}

static bool append(ngx_log_t *log, ngx_http_tamis_ctx_t *ctx, ngx_buf_t *buffer, size_t size) {
    if (ngx_buf_in_memory(buffer)) {
        tamis_bytes bytes = tamis_slice(buffer->pos, size);
        return ngx_http_tamis_ok(log, ctx, tamis_transaction_append_request_body(ctx->transaction, bytes));
    }
    u_char block[32768];
    for (size_t done = 0; done < size;) {
        ssize_t got = ngx_read_file(buffer->file, block, ngx_min(size - done, sizeof block), buffer->file_pos + done);
        if (got <= 0) {
            ngx_log_error(NGX_LOG_ERR, log, 0, "tamis: cannot read the request's body back");
            ctx->failed = true;
            return false;
        }
        tamis_status status = tamis_transaction_append_request_body(ctx->transaction, tamis_slice(block, got));
        if (!ngx_http_tamis_ok(log, ctx, status)) return false;
        done += got;
    }
    return true;
}

// Shows the rules as much as they inspect, from memory or from the temporary file.
static bool show_body(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    ngx_log_t *log = r->connection->log;
    size_t room = ctx->conf->rules->request_limit;
    uint64_t omitted = 0;
    for (ngx_chain_t *link = r->request_body ? r->request_body->bufs : NULL; link; link = link->next) {
        ngx_buf_t *buffer = link->buf;
        // After X-Accel-Redirect the body is gone, for every other handler too.
        if (!ngx_buf_in_memory(buffer) && (!buffer->in_file || buffer->file->fd == NGX_INVALID_FILE)) continue;
        uint64_t size = ngx_buf_size(buffer);
        size_t shown = ngx_min(size, room);
        if (!ngx_http_tamis_reserve(r, ctx, shown) || !append(log, ctx, buffer, shown)) return false;
        room -= shown;
        omitted += size - shown;
    }
    // A compressed body may grow to the limit. Such requests keep that much reserved.
    for (ngx_list_part_t *part = &r->headers_in.headers.part; part; part = part->next) {
        for (ngx_table_elt_t *it = part->elts; it < (ngx_table_elt_t *)part->elts + part->nelts; it++) {
            if (it->key.len == 16 && ngx_strncasecmp(it->key.data, (u_char *)"content-encoding", 16) == 0) {
                // Deflate shrinks nothing more than about a thousandfold.
                if (!ngx_http_tamis_reserve(r, ctx, ngx_min(room, (uint64_t)ctx->reserved * 1032))) return false;
                room = 0;
            }
        }
    }
    return ngx_http_tamis_ok(log, ctx, tamis_transaction_omit_request_body(ctx->transaction, omitted));
}

static void check_body(void *data, ngx_log_t *log) {
    ngx_http_tamis_ctx_t *ctx = data;
    tamis_status status = tamis_transaction_check_request_body(ctx->transaction, &ctx->action);
    if (status == TAMIS_OK) status = tamis_transaction_request_coverage(ctx->transaction, &ctx->request_coverage);
    if (ngx_http_tamis_ok(log, ctx, status) && ctx->request_coverage != TAMIS_COVERAGE_WHOLE &&
        ctx->conf->refuses_partial_request) {
        ctx->refusal = ctx->request_coverage == TAMIS_COVERAGE_TRUNCATED ? NGX_HTTP_REQUEST_ENTITY_TOO_LARGE
                                                                         : NGX_HTTP_UNSUPPORTED_MEDIA_TYPE;
    }
}

#if (NGX_THREADS)
static void thread_done(ngx_event_t *event) {
    ngx_http_request_t *r = event->data;
    ngx_connection_t *c = r->connection;
    ngx_http_set_log_request(c->log, r);
    r->blocked--;
    r->aio = 0;
    ngx_http_tamis_context(r)->stage = NGX_HTTP_TAMIS_CHECKED;
    // This resumes the phases, or ends the request if the client has gone meanwhile.
    c->write->handler(c->write);
}

static bool check_body_on_thread(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    ngx_http_tamis_main_conf_t *main = ngx_http_get_module_main_conf(r, ngx_http_tamis_module);
    ngx_thread_task_t *task = ngx_thread_task_alloc(r->pool, 0);
    if (task == NULL) return false;
    task->ctx = ctx;
    task->handler = check_body;
    task->event.data = r;
    task->event.handler = thread_done;
    if (ngx_thread_task_post(main->thread_pool, task) != NGX_OK) return false;
    r->blocked++;
    r->aio = 1;
    return true;
}
#endif

static ngx_int_t conclude(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    bool is_settled = ctx->action != TAMIS_ACTION_ALLOW || ctx->refusal || ctx->failed;
    ctx->stage = is_settled ? NGX_HTTP_TAMIS_DONE : NGX_HTTP_TAMIS_PASSED;
    return ngx_http_tamis_stops(ctx) ? ngx_http_tamis_reply(r, ctx) : NGX_DECLINED;
}

static ngx_int_t judge_body(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    if (!show_body(r, ctx)) return conclude(r, ctx);
#if (NGX_THREADS)
    if (ctx->conf->rules->may_block && ctx->reserved > 0) {
        ctx->stage = NGX_HTTP_TAMIS_ON_THREAD;
        if (check_body_on_thread(r, ctx)) return NGX_DONE;
        // A client can fill the queue, so this is no error for tamis_internal_error to pass.
        ctx->refusal = NGX_HTTP_SERVICE_UNAVAILABLE;
        return conclude(r, ctx);
    }
#endif
    check_body(ctx, r->connection->log);
    return conclude(r, ctx);
}

static void body_arrived(ngx_http_request_t *r) {
    ngx_http_tamis_context(r)->stage = NGX_HTTP_TAMIS_READ;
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

static ngx_int_t start(ngx_http_request_t *r) {
    ngx_http_tamis_loc_conf_t *conf = ngx_http_get_module_loc_conf(r, ngx_http_tamis_module);
    if (conf->rules == NULL || conf->mode == NGX_HTTP_TAMIS_OFF) return NGX_DECLINED;
    ngx_pool_cleanup_t *cleanup = ngx_pool_cleanup_add(r->pool, sizeof(ngx_http_tamis_ctx_t));
    if (cleanup == NULL) return NGX_HTTP_INTERNAL_SERVER_ERROR;
    ngx_http_tamis_ctx_t *ctx = cleanup->data;
    *ctx = (ngx_http_tamis_ctx_t){.stage = NGX_HTTP_TAMIS_READING, .conf = conf};
    cleanup->handler = free_context;
    ngx_http_set_ctx(r, ctx, ngx_http_tamis_module);

    if (!ngx_http_tamis_begin(r, ctx)) return conclude(r, ctx);
    if (!ngx_http_tamis_has_valid_host(r)) {
        ngx_log_error(NGX_LOG_INFO, r->connection->log, 0, "tamis: the Host header has an invalid port");
        ctx->refusal = NGX_HTTP_BAD_REQUEST;
        return conclude(r, ctx);
    }
    tamis_status status = tamis_transaction_check_request_headers(ctx->transaction, &ctx->action);
    if (!ngx_http_tamis_ok(r->connection->log, ctx, status) || ctx->action != TAMIS_ACTION_ALLOW) {
        return conclude(r, ctx);
    }
    if (conf->rules->reads_request_body && (r->headers_in.content_length_n > 0 || r->headers_in.chunked)) {
        return read_body(r);
    }
    check_body(ctx, r->connection->log);
    return conclude(r, ctx);
}

ngx_int_t ngx_http_tamis_request_handler(ngx_http_request_t *r) {
    if (r != r->main) return NGX_DECLINED;
    ngx_http_tamis_ctx_t *ctx = ngx_http_tamis_context(r);
    if (ctx == NULL) return start(r);
    switch (ctx->stage) {
    case NGX_HTTP_TAMIS_READ: return judge_body(r, ctx);
    case NGX_HTTP_TAMIS_ON_THREAD: return NGX_DONE;
    case NGX_HTTP_TAMIS_CHECKED: return conclude(r, ctx);
    // An internal redirect, or the error page for a body that nginx refused.
    default: return NGX_DECLINED;
    }
}
