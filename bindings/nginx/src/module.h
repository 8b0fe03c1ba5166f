// What the parts of the module share.

#ifndef NGX_HTTP_TAMIS_H
#define NGX_HTTP_TAMIS_H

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
    size_t request_limit, response_limit;
    bool reads_request_body, may_block;
} ngx_http_tamis_rules_t;

// A field that nginx supplies.
typedef struct {
    tamis_field *field;
    enum { NGX_HTTP_TAMIS_BYTES, NGX_HTTP_TAMIS_INT, NGX_HTTP_TAMIS_BOOL, NGX_HTTP_TAMIS_IP } type;
    ngx_http_complex_value_t value;
} ngx_http_tamis_field_t;

typedef struct {
    tamis_compiler *compiler;
    ngx_array_t compiled;  // of ngx_http_tamis_rules_t *
    ngx_array_t fields;    // of tamis_field *, to free
    tamis_field *client_port, *server_ip, *server_port, *path, *extension;
    size_t body_limit, store_size, buffer_limit;
    ngx_flag_t normalize_urls, missing_is_false;
    ngx_int_t backtracking_steps;
    ngx_str_t thread_pool_name;
    ngx_thread_pool_t *thread_pool;
} ngx_http_tamis_main_conf_t;

typedef struct {
    ngx_uint_t mode, log_level;
    ngx_uint_t refuses_partial_request, refuses_partial_response, refuses_on_error;
    ngx_array_t *paths;
    ngx_conf_file_t named_at;  // the first tamis_rules, for messages
    ngx_http_tamis_rules_t *rules;
    ngx_array_t *fields;  // of ngx_http_tamis_field_t
} ngx_http_tamis_loc_conf_t;

// One request's evaluation. It outlasts internal redirects.
typedef struct {
    enum {
        NGX_HTTP_TAMIS_READING,     // nginx is reading the request's body
        NGX_HTTP_TAMIS_READ,
        NGX_HTTP_TAMIS_ON_THREAD,   // which has the transaction to itself
        NGX_HTTP_TAMIS_CHECKED,     // the request is checked, but the result not yet acted on
        NGX_HTTP_TAMIS_PASSED,      // the response is awaited
        NGX_HTTP_TAMIS_RESPONDING,  // its body is being inspected
        NGX_HTTP_TAMIS_DONE
    } stage;
    ngx_http_tamis_loc_conf_t *conf;  // of the location that began it
    tamis_transaction *transaction;
    tamis_action action;
    tamis_coverage request_coverage, response_coverage;
    ngx_uint_t refusal;  // the status for a request that the module itself stops, or 0
    bool failed;
    size_t reserved;       // of tamis_buffer_limit
    size_t response_seen;  // bytes
    ngx_chain_t *held, *held_last;
} ngx_http_tamis_ctx_t;

extern ngx_module_t ngx_http_tamis_module;

static ngx_inline tamis_bytes ngx_http_tamis_bytes(ngx_str_t text) {
    return (tamis_bytes){(const char *)text.data, text.len};
}

// compile.c
char *ngx_http_tamis_checked(ngx_conf_t *cf, tamis_status status);
const char *ngx_http_tamis_path(ngx_conf_t *cf, ngx_str_t name);
char *ngx_http_tamis_compile(ngx_conf_t *cf, ngx_http_tamis_loc_conf_t *conf);

// fields.c
char *ngx_http_tamis_field(ngx_conf_t *cf, ngx_command_t *cmd, void *conf);
char *ngx_http_tamis_find_field(ngx_conf_t *cf, const char *name, tamis_field **field);
bool ngx_http_tamis_has_valid_host(ngx_http_request_t *r);
bool ngx_http_tamis_begin(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx);
tamis_status ngx_http_tamis_describe_response(ngx_http_request_t *r, tamis_response **response);

// request.c
ngx_int_t ngx_http_tamis_request_handler(ngx_http_request_t *r);
ngx_http_tamis_ctx_t *ngx_http_tamis_context(ngx_http_request_t *r);
bool ngx_http_tamis_reserve(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx, size_t size);

// response.c
void ngx_http_tamis_add_filters(void);

// reply.c
bool ngx_http_tamis_ok(ngx_log_t *log, ngx_http_tamis_ctx_t *ctx, tamis_status status);
bool ngx_http_tamis_stops(ngx_http_tamis_ctx_t *ctx);
ngx_int_t ngx_http_tamis_reply(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx);
ngx_int_t ngx_http_tamis_replace_response(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx);

// report.c
ngx_int_t ngx_http_tamis_add_variables(ngx_conf_t *cf);
ngx_int_t ngx_http_tamis_log_handler(ngx_http_request_t *r);

// store.c
char *ngx_http_tamis_add_store(ngx_conf_t *cf, ngx_http_tamis_main_conf_t *main);

#endif
