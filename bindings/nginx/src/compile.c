// Compiles rule files as the configuration loads, so that `nginx -t` reports their faults.

#include "compile.h"

// A line at a time, since nginx cuts long messages. Only the first names the directive's place.
static void log_lines(ngx_conf_t *cf, ngx_uint_t level, tamis_bytes text) {
    u_char *start = (u_char *)text.data, *end = start + text.len;
    for (u_char *line = start, *stop; line < end; line = stop + 1) {
        stop = ngx_strlchr(line, end, '\n');
        if (stop == NULL) stop = end;
        if (line == start) {
            ngx_conf_log_error(level, cf, 0, "tamis: %*s", (size_t)(stop - line), line);
        } else {
            ngx_log_error(level, cf->log, 0, "%*s", (size_t)(stop - line), line);
        }
    }
}

char *ngx_http_tamis_checked(ngx_conf_t *cf, tamis_status status) {
    if (status == TAMIS_OK) return NGX_CONF_OK;
    log_lines(cf, NGX_LOG_EMERG, tamis_str(tamis_last_error()));
    return NGX_CONF_ERROR;
}

// A path relative to nginx.conf. The library refuses the NULL of a failure.
const char *ngx_http_tamis_path(ngx_conf_t *cf, ngx_str_t name) {
    return ngx_conf_full_name(cf->cycle, &name, 1) == NGX_OK ? (const char *)name.data : NULL;
}

// Returns false if memory has run out. `more` may be NULL.
bool ngx_http_tamis_append(ngx_array_t *all, ngx_array_t *more) {
    if (all == NULL || more == NULL) return all != NULL;
    void *room = ngx_array_push_n(all, more->nelts);
    if (room) ngx_memcpy(room, more->elts, more->nelts * more->size);
    return room != NULL;
}

// Puts the outer block's files in the place of `inherit`.
static char *inherit_paths(ngx_conf_t *cf, ngx_http_tamis_loc_conf_t *conf, ngx_array_t *outer) {
    ngx_array_t *own = conf->paths;
    conf->paths = ngx_array_create(cf->pool, own->nelts, own->size);
    for (const char **it = own->elts; it < (const char **)own->elts + own->nelts; it++) {
        if (*it == NULL && outer == NULL) {
            ngx_conf_log_error(NGX_LOG_EMERG, cf, 0, "tamis: no outer block has rules to inherit");
            return NGX_CONF_ERROR;
        }
        ngx_array_t one = {.elts = it, .nelts = 1, .size = sizeof *it};
        if (!ngx_http_tamis_append(conf->paths, *it ? &one : outer)) return NGX_CONF_ERROR;
    }
    return NGX_CONF_OK;
}

static bool same_paths(ngx_array_t *a, ngx_array_t *b) {
    const char **these = a->elts, **those = b->elts;
    if (a->nelts != b->nelts) return false;
    for (ngx_uint_t n = 0; n < a->nelts; n++) {
        if (ngx_strcmp(these[n], those[n]) != 0) return false;
    }
    return true;
}

static char *load(ngx_conf_t *cf, ngx_http_tamis_main_conf_t *main, ngx_http_tamis_rules_t *it) {
    tamis_status status = tamis_rule_set_load(main->compiler, it->paths->elts, it->paths->nelts, &it->rules);
    if (status != TAMIS_OK) return ngx_http_tamis_checked(cf, status);

    tamis_bytes warning;
    for (size_t n = 0; tamis_rule_set_warning(it->rules, n, &warning) == TAMIS_OK; n++) {
        log_lines(cf, NGX_LOG_WARN, warning);
    }
#if (NGX_THREADS)
    if (main->thread_pool == NULL) {
        main->thread_pool = ngx_thread_pool_add(cf, main->thread_pool_name.len ? &main->thread_pool_name : NULL);
        if (main->thread_pool == NULL) return NGX_CONF_ERROR;
    }
#endif
    return NGX_CONF_OK;
}

char *ngx_http_tamis_compile(ngx_conf_t *cf, ngx_http_tamis_loc_conf_t *conf, ngx_array_t *outer_paths) {
    if (conf->paths == NULL || conf->rules != NULL) return NGX_CONF_OK;
    // The whole http block has been read by now, but messages should point to the directive.
    ngx_conf_t at_directive = *cf;
    at_directive.conf_file = &conf->named_at;
    if (inherit_paths(&at_directive, conf, outer_paths) != NGX_CONF_OK) return NGX_CONF_ERROR;

    ngx_http_tamis_main_conf_t *main = ngx_http_conf_get_module_main_conf(cf, ngx_http_tamis_module);
    ngx_http_tamis_rules_t **known = main->compiled.elts;
    for (ngx_uint_t n = 0; n < main->compiled.nelts; n++) {
        if (same_paths(known[n]->paths, conf->paths)) {
            conf->rules = known[n];
            return NGX_CONF_OK;
        }
    }
    conf->rules = ngx_pcalloc(cf->pool, sizeof *conf->rules);
    if (conf->rules == NULL || (known = ngx_array_push(&main->compiled)) == NULL) return NGX_CONF_ERROR;
    *known = conf->rules;
    conf->rules->paths = conf->paths;
    return load(&at_directive, main, conf->rules);
}

static void free_policy(void *policy) {
    tamis_policy_free(policy);
}

static tamis_status set_refuses(tamis_policy *policy, const char *failure, ngx_uint_t refuses) {
    return refuses == NGX_CONF_UNSET_UINT ? TAMIS_OK : tamis_policy_set_refuses(policy, failure, refuses);
}

// Makes the policy that a block's directives stand for.
char *ngx_http_tamis_add_policy(ngx_conf_t *cf, ngx_http_tamis_loc_conf_t *conf) {
    ngx_http_tamis_main_conf_t *main = ngx_http_conf_get_module_main_conf(cf, ngx_http_tamis_module);
    ngx_pool_cleanup_t *cleanup = ngx_pool_cleanup_add(cf->pool, 0);
    if (cleanup == NULL || tamis_policy_new(main->policy, &conf->policy) != TAMIS_OK) return NGX_CONF_ERROR;
    cleanup->handler = free_policy;
    cleanup->data = conf->policy;
    tamis_status status = tamis_policy_set_detect_only(conf->policy, conf->mode == NGX_HTTP_TAMIS_DETECT);
    if (status == TAMIS_OK) status = set_refuses(conf->policy, "invalid_host", conf->refuses_invalid_host);
    if (status == TAMIS_OK) status = set_refuses(conf->policy, "partial_request", conf->refuses_partial_request);
    if (status == TAMIS_OK) status = set_refuses(conf->policy, "partial_response", conf->refuses_partial_response);
    if (status == TAMIS_OK) status = set_refuses(conf->policy, "internal_error", conf->refuses_on_error);
    if (status == TAMIS_OK && conf->body_timeout != NGX_CONF_UNSET_MSEC) {
        status = tamis_policy_set_body_timeout(conf->policy, conf->body_timeout);
    }
    return ngx_http_tamis_checked(cf, status);
}
