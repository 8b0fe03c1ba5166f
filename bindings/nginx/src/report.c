// Tells the operator: variables, and lines in the error log.

#include "report.h"
#include "context.h"

#define LONGEST_TEXT 256

// Printable ASCII of bounded length that is safe between double quotes, in a log or a header.
static ngx_str_t escape(ngx_pool_t *pool, tamis_bytes text) {
    size_t len = ngx_min(text.len, LONGEST_TEXT);
    u_char *start = ngx_pnalloc(pool, 4 * len + 1), *end = start;
    for (size_t n = 0; start && n < len; n++) {
        u_char byte = text.data[n];
        bool is_plain = byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
        end = is_plain ? ngx_cpymem(end, &byte, 1) : ngx_sprintf(end, "\\x%02Xd", byte);
    }
    return (ngx_str_t){end - start, start};
}

static const tamis_verdict *verdict_of(ngx_http_tamis_ctx_t *ctx) {
    const tamis_verdict *verdict = NULL;
    if (ctx->inspection) tamis_inspection_verdict(ctx->inspection, &verdict);
    return verdict;
}

// Each of these gives no text where its variable has no value.
typedef ngx_str_t (*getter_t)(ngx_pool_t *pool, ngx_http_tamis_ctx_t *ctx);

static bool has_notice(ngx_http_tamis_ctx_t *ctx, const char *wanted) {
    tamis_bytes code;
    for (size_t n = 0; tamis_verdict_notice_code(verdict_of(ctx), n, &code) == TAMIS_OK; n++) {
        if (code.len == ngx_strlen(wanted) && ngx_memcmp(code.data, wanted, code.len) == 0) return true;
    }
    return false;
}

static ngx_str_t action(ngx_pool_t *pool, ngx_http_tamis_ctx_t *ctx) {
    tamis_bytes name = {NULL, 0};
    // A request whose body never came was not judged.
    if (ctx->stage != NGX_HTTP_TAMIS_READING) tamis_verdict_action_name(verdict_of(ctx), &name);
    if (has_notice(ctx, "internal_error")) name = tamis_str("error");
    return (ngx_str_t){name.len, (u_char *)name.data};
}

static ngx_str_t rule(ngx_pool_t *pool, ngx_http_tamis_ctx_t *ctx) {
    tamis_bytes id = {NULL, 0};
    tamis_verdict_rule(verdict_of(ctx), &id);
    return escape(pool, id);
}

static ngx_str_t request_id(ngx_pool_t *pool, ngx_http_tamis_ctx_t *ctx) {
    tamis_bytes id = {NULL, 0};
    if (ctx && ctx->inspection) tamis_inspection_id(ctx->inspection, &id);
    return (ngx_str_t){id.len, (u_char *)id.data};
}

typedef tamis_status (*item_t)(const tamis_verdict *verdict, size_t n, tamis_bytes *out);

static ngx_str_t join_with_commas(ngx_pool_t *pool, const tamis_verdict *verdict, item_t item) {
    tamis_bytes text;
    size_t count = 0, room = 1;
    while (item(verdict, count, &text) == TAMIS_OK) count++, room += 4 * text.len + 1;
    u_char *start = ngx_pnalloc(pool, room), *end = start;
    for (size_t n = 0; start && n < count && item(verdict, n, &text) == TAMIS_OK; n++) {
        ngx_str_t escaped = escape(pool, text);
        end = ngx_sprintf(end, n ? ",%V" : "%V", &escaped);
    }
    return (ngx_str_t){end - start, start};
}

static tamis_status matched_id(const tamis_verdict *verdict, size_t n, tamis_bytes *out) {
    tamis_match match;
    tamis_status status = tamis_verdict_match(verdict, n, &match);
    if (status == TAMIS_OK) *out = match.id;
    return status;
}

static ngx_str_t matched(ngx_pool_t *pool, ngx_http_tamis_ctx_t *ctx) {
    return join_with_commas(pool, verdict_of(ctx), matched_id);
}

static ngx_str_t notice_codes(ngx_pool_t *pool, ngx_http_tamis_ctx_t *ctx) {
    return join_with_commas(pool, verdict_of(ctx), tamis_verdict_notice_code);
}

static ngx_str_t score(ngx_pool_t *pool, ngx_http_tamis_ctx_t *ctx) {
    int64_t score;
    u_char *text = ngx_pnalloc(pool, NGX_INT64_LEN);
    if (text == NULL || tamis_verdict_anomaly_score(verdict_of(ctx), &score) != TAMIS_OK) return (ngx_str_t){0, NULL};
    return (ngx_str_t){ngx_sprintf(text, "%L", score) - text, text};
}

static ngx_str_t shortfall(ngx_http_tamis_ctx_t *ctx, tamis_status (*get)(const tamis_verdict *, tamis_coverage *)) {
    tamis_coverage coverage = TAMIS_COVERAGE_WHOLE;
    get(verdict_of(ctx), &coverage);
    if (coverage == TAMIS_COVERAGE_WHOLE) return (ngx_str_t)ngx_null_string;
    if (coverage == TAMIS_COVERAGE_TRUNCATED) return (ngx_str_t)ngx_string("truncated");
    return (ngx_str_t)ngx_string("undecodable");
}

static ngx_str_t partial_request(ngx_pool_t *pool, ngx_http_tamis_ctx_t *ctx) {
    return shortfall(ctx, tamis_verdict_request_coverage);
}

static ngx_str_t partial_response(ngx_pool_t *pool, ngx_http_tamis_ctx_t *ctx) {
    return shortfall(ctx, tamis_verdict_response_coverage);
}

static const struct {
    ngx_str_t name;
    getter_t get;
} variables[] = {
    {ngx_string("tamis_action"), action},
    {ngx_string("tamis_request_id"), request_id},
    {ngx_string("tamis_rule"), rule},
    {ngx_string("tamis_matched"), matched},
    {ngx_string("tamis_notice_codes"), notice_codes},
    {ngx_string("tamis_anomaly_score"), score},
    {ngx_string("tamis_partial_request"), partial_request},
    {ngx_string("tamis_partial_response"), partial_response},
};

static ngx_int_t get_variable(ngx_http_request_t *r, ngx_http_variable_value_t *value, uintptr_t n) {
    ngx_http_tamis_ctx_t *ctx = ngx_http_tamis_context(r);
    ngx_str_t text = ngx_null_string;
    if (ctx && ctx->stage != NGX_HTTP_TAMIS_ON_THREAD) text = variables[n].get(r->pool, ctx);
    *value = (ngx_http_variable_value_t){
        .len = text.len, .data = text.data, .valid = text.len > 0, .not_found = text.len == 0, .no_cacheable = 1};
    return NGX_OK;
}

ngx_int_t ngx_http_tamis_add_variables(ngx_conf_t *cf) {
    for (size_t n = 0; n < sizeof variables / sizeof *variables; n++) {
        ngx_str_t name = variables[n].name;
        ngx_http_variable_t *variable = ngx_http_add_variable(cf, &name, NGX_HTTP_VAR_NOCACHEABLE);
        if (variable == NULL) return NGX_ERROR;
        variable->get_handler = get_variable;
        variable->data = n;
    }
    return NGX_OK;
}

// Ends a line as nginx does, but with the request's id, and without its query and its referrer.
static u_char *add_context(ngx_log_t *log, u_char *start, size_t room) {
    ngx_http_request_t *r = log->data;
    ngx_http_core_srv_conf_t *server = ngx_http_get_module_srv_conf(r, ngx_http_core_module);
    tamis_bytes sent = {(const char *)r->unparsed_uri.data, 0};
    while (sent.len < r->unparsed_uri.len && !strchr("?#;", sent.data[sent.len])) sent.len++;
    ngx_str_t path = escape(r->pool, sent), id = request_id(r->pool, ngx_http_tamis_context(r));
    ngx_str_t host = escape(r->pool, (tamis_bytes){(const char *)r->headers_in.server.data, r->headers_in.server.len});
    return ngx_snprintf(start, room, ", id: %V, client: %V, server: %V, request: \"%V %V %V\", host: \"%V\"", &id,
                        &r->connection->addr_text, &server->server_name, &r->method_name, &path, &r->http_protocol,
                        &host);
}

// The request's error log, for the module's own lines.
ngx_log_t ngx_http_tamis_error_log(ngx_http_request_t *r) {
    ngx_log_t log = *r->connection->log;
    log.handler = add_context;
    log.data = r;
    return log;
}

// Matched values are left out, since they can be passwords or cookies.
static void log_verdict(ngx_http_request_t *r, ngx_http_tamis_ctx_t *ctx) {
    const tamis_verdict *verdict = verdict_of(ctx);
    ngx_uint_t level = ctx->conf->log_level;
    ngx_log_t own = ngx_http_tamis_error_log(r), *log = &own;
    ngx_pool_t *pool = r->pool;
    tamis_match match;
    tamis_image_hit hit;
    tamis_bytes notice;
    for (size_t n = 0; tamis_verdict_match_redacted(verdict, n, &match) == TAMIS_OK; n++) {
        ngx_str_t id = escape(pool, match.id), message = escape(pool, match.message);
        ngx_str_t variable = escape(pool, match.variable);
        ngx_log_error(level, log, 0, "tamis: matched rule \"%V\", message \"%V\", variable \"%V\"", &id, &message,
                      &variable);
    }
    for (size_t n = 0; tamis_verdict_image_hit(verdict, n, &hit) == TAMIS_OK; n++) {
        ngx_str_t index = escape(pool, hit.index), id = escape(pool, hit.id);
        ngx_log_error(level, log, 0, "tamis: picture listed in \"%V\" as \"%V\", distance %uD", &index, &id,
                      hit.distance);
    }
    for (size_t n = 0; tamis_verdict_notice(verdict, n, &notice) == TAMIS_OK; n++) {
        ngx_str_t text = escape(pool, notice);
        ngx_log_error(level, log, 0, "tamis: %V", &text);
    }
    const tamis_response *reply;
    if (tamis_verdict_reply(verdict, &reply) == TAMIS_OK) {
        ngx_str_t name = action(pool, ctx), id = rule(pool, ctx);
        ngx_log_error(level, log, 0, "tamis: action %V%s, rule \"%V\"", &name,
                      ctx->conf->mode == NGX_HTTP_TAMIS_DETECT ? " (detected only)" : "", &id);
    }
}

ngx_int_t ngx_http_tamis_log_handler(ngx_http_request_t *r) {
    ngx_http_tamis_ctx_t *ctx = r == r->main ? ngx_http_tamis_context(r) : NULL;
    if (ctx == NULL || tamis_inspection_finish(ctx->inspection) != TAMIS_OK) return NGX_OK;
    if (r->connection->log->log_level >= ctx->conf->log_level) log_verdict(r, ctx);
    return NGX_OK;
}
