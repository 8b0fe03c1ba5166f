// The configuration and the request context, which every part of the module shares.

#pragma once

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include <tamis.h>

#if (NGX_THREADS)
#include <ngx_thread_pool.h>
#endif

enum { NGX_HTTP_TAMIS_OFF, NGX_HTTP_TAMIS_ON, NGX_HTTP_TAMIS_DETECT };

// The files of one block's tamis_rules, compiled. Blocks that name the same files share it.
typedef struct {
    ngx_array_t *paths;  // of const char *
    tamis_rule_set *rules;
} ngx_http_tamis_rules_t;

// A field that nginx supplies.
typedef struct {
    const char *name;
    tamis_field *field;
    const char *true_text;  // if it is set, the only text that makes a boolean true
    enum { NGX_HTTP_TAMIS_BYTES, NGX_HTTP_TAMIS_INT, NGX_HTTP_TAMIS_BOOL, NGX_HTTP_TAMIS_IP } type;
    ngx_http_complex_value_t value;
} ngx_http_tamis_field_t;

typedef struct {
    tamis_compiler *compiler;
    tamis_policy *policy;  // has the buffer limit that all blocks share
    ngx_array_t compiled;  // of ngx_http_tamis_rules_t *
    ngx_array_t fields;    // of tamis_field *, to free
    tamis_field *client_port, *server_ip, *server_port;
    size_t body_limit, store_size, buffer_limit;
    ngx_flag_t normalize_urls, missing_is_false;
    ngx_int_t backtracking_steps;
    ngx_str_t thread_pool_name;
#if (NGX_THREADS)
    ngx_thread_pool_t *thread_pool;
#endif
} ngx_http_tamis_main_conf_t;

typedef struct {
    ngx_uint_t mode, log_level;
    // Each is unset unless a directive gives it, so that the defaults are the library's.
    ngx_uint_t refuses_invalid_host, refuses_partial_request, refuses_partial_response, refuses_on_error;
    ngx_msec_t body_timeout;
    tamis_policy *policy;
    ngx_str_t site;      // whose counters it uses
    ngx_array_t *paths;  // until they are merged, NULL stands for the outer block's
    ngx_conf_file_t named_at;  // the first tamis_rules, for messages
    ngx_http_tamis_rules_t *rules;
    ngx_array_t *fields;  // of ngx_http_tamis_field_t
} ngx_http_tamis_loc_conf_t;

typedef struct ngx_http_tamis_job_s ngx_http_tamis_job_t;

// One request's inspection. It outlasts internal redirects.
typedef struct {
    enum {
        NGX_HTTP_TAMIS_JUDGING,     // the request's phase handler has a step to take
        NGX_HTTP_TAMIS_READING,     // nginx is reading the request's body
        NGX_HTTP_TAMIS_COPYING,     // the request has gone on, and its body is shown as it passes
        NGX_HTTP_TAMIS_ON_THREAD,   // a thread of the pool has the inspection to itself
        NGX_HTTP_TAMIS_FORWARDED,   // the response is awaited
        NGX_HTTP_TAMIS_RESPONDING,  // its body is being shown to the inspection
        NGX_HTTP_TAMIS_DONE
    } stage;
    ngx_http_tamis_loc_conf_t *conf;  // of the location that began it
    tamis_inspection *inspection;
    tamis_step step;
    ngx_http_tamis_job_t *job;
    bool has_read_body, has_tee;
    ngx_chain_t *waiting;   // the request's buffers that the tee has yet to pass on
    off_t request_taken;    // bytes
    size_t response_taken;  // bytes
    ngx_msec_t response_started, response_deadline;
} ngx_http_tamis_ctx_t;

extern ngx_module_t ngx_http_tamis_module;

static ngx_inline tamis_bytes ngx_http_tamis_bytes(ngx_str_t text) {
    return (tamis_bytes){(const char *)text.data, text.len};
}

// Takes the result of a call that gives the next step. If it failed, the request must not go on.
static ngx_inline void ngx_http_tamis_check(ngx_http_tamis_ctx_t *ctx, tamis_status status) {
    if (status != TAMIS_OK) ctx->step = TAMIS_STEP_REPLY;
}
