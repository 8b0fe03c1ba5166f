// Describes nginx's request and response to the rules.

#include "fields.h"
#include "compile.h"

#define TRY(call)                                \
    do {                                         \
        tamis_status status_ = (call);           \
        if (status_ != TAMIS_OK) return status_; \
    } while (0)

char *ngx_http_tamis_find_field(ngx_conf_t *cf, const char *name, tamis_field **field) {
    ngx_http_tamis_main_conf_t *main = ngx_http_conf_get_module_main_conf(cf, ngx_http_tamis_module);
    tamis_field **owned = ngx_array_push(&main->fields);
    if (owned == NULL) return NGX_CONF_ERROR;
    *owned = NULL;
    tamis_status status = tamis_field_new(main->compiler, name, owned);
    *field = *owned;
    return ngx_http_tamis_checked(cf, status);
}

// A field's type is that of the sample which it accepts.
static bool learn_type(ngx_http_tamis_field_t *it) {
    tamis_value samples[] = {
        [NGX_HTTP_TAMIS_BYTES] = tamis_value_bytes(tamis_str("")),
        [NGX_HTTP_TAMIS_INT] = tamis_value_int(0),
        [NGX_HTTP_TAMIS_BOOL] = tamis_value_bool(false),
        [NGX_HTTP_TAMIS_IP] = tamis_value_ip(tamis_slice("\0\0\0", 4)),
    };
    tamis_request *request = NULL;
    tamis_request_new(tamis_str("GET"), tamis_str("/"), &request);
    it->type = NGX_HTTP_TAMIS_BYTES;
    while (it->type <= NGX_HTTP_TAMIS_IP && tamis_request_set_field(request, it->field, samples[it->type])) {
        it->type++;
    }
    tamis_request_free(request);
    return it->type <= NGX_HTTP_TAMIS_IP;
}

static char *add_field(ngx_conf_t *cf, ngx_http_tamis_loc_conf_t *conf, const char *name, ngx_str_t text,
                       const char *true_text) {
    if (conf->fields == NULL) conf->fields = ngx_array_create(cf->pool, 2, sizeof(ngx_http_tamis_field_t));
    ngx_http_tamis_field_t *it = conf->fields ? ngx_array_push(conf->fields) : NULL;
    if (it == NULL || ngx_http_tamis_find_field(cf, name, &it->field) != NGX_CONF_OK) return NGX_CONF_ERROR;
    it->name = name;
    it->true_text = true_text;
    if (!learn_type(it)) return "cannot supply an array or a map";
    ngx_http_compile_complex_value_t value = {.cf = cf, .value = &text, .complex_value = &it->value};
    return ngx_http_compile_complex_value(&value) == NGX_OK ? NGX_CONF_OK : NGX_CONF_ERROR;
}

// tamis_field NAME VALUE
char *ngx_http_tamis_field(ngx_conf_t *cf, ngx_command_t *cmd, void *conf) {
    ngx_str_t *arguments = cf->args->elts;
    return add_field(cf, conf, (char *)arguments[1].data, arguments[2], NULL);
}

static bool is_supplied(ngx_http_tamis_loc_conf_t *conf, const char *name) {
    for (ngx_uint_t n = 0; conf->fields && n < conf->fields->nelts; n++) {
        if (ngx_strcmp(((ngx_http_tamis_field_t *)conf->fields->elts)[n].name, name) == 0) return true;
    }
    return false;
}

// The outer block's come first, so that the inner block's take precedence.
char *ngx_http_tamis_inherit_fields(ngx_conf_t *cf, ngx_http_tamis_loc_conf_t *parent,
                                    ngx_http_tamis_loc_conf_t *conf) {
    if (parent->fields == NULL) return NGX_CONF_OK;
    ngx_array_t *own = conf->fields;
    conf->fields = ngx_array_create(cf->pool, parent->fields->nelts + 1, sizeof(ngx_http_tamis_field_t));
    bool has_room = ngx_http_tamis_append(conf->fields, parent->fields) && ngx_http_tamis_append(conf->fields, own);
    return has_room ? NGX_CONF_OK : NGX_CONF_ERROR;
}

static const struct {
    const char *name;
    ngx_str_t variable;
    const char *true_text;
} tls_fields[] = {
    {"cf.tls_version", ngx_string("$ssl_protocol"), NULL},
    {"cf.tls_cipher", ngx_string("$ssl_cipher"), NULL},
    {"cf.tls_client_auth.cert_presented", ngx_string("$ssl_client_fingerprint"), NULL},
    {"cf.tls_client_auth.cert_verified", ngx_string("$ssl_client_verify"), "SUCCESS"},
    {"cf.tls_client_auth.cert_revoked", ngx_string("$ssl_client_verify"), "FAILED:certificate revoked"},
    {"cf.tls_client_auth.cert_serial", ngx_string("$ssl_client_serial"), NULL},
    {"cf.tls_client_auth.cert_fingerprint_sha1", ngx_string("$ssl_client_fingerprint"), NULL},
    {"cf.tls_client_auth.cert_not_before", ngx_string("$ssl_client_v_start"), NULL},
    {"cf.tls_client_auth.cert_not_after", ngx_string("$ssl_client_v_end"), NULL},
    {"cf.tls_client_auth.cert_subject_dn", ngx_string("$ssl_client_s_dn"), NULL},
    {"cf.tls_client_auth.cert_subject_dn_rfc2253", ngx_string("$ssl_client_s_dn"), NULL},
    {"cf.tls_client_auth.cert_subject_dn_legacy", ngx_string("$ssl_client_s_dn_legacy"), NULL},
    {"cf.tls_client_auth.cert_issuer_dn", ngx_string("$ssl_client_i_dn"), NULL},
    {"cf.tls_client_auth.cert_issuer_dn_rfc2253", ngx_string("$ssl_client_i_dn"), NULL},
    {"cf.tls_client_auth.cert_issuer_dn_legacy", ngx_string("$ssl_client_i_dn_legacy"), NULL},
};

static bool ends_tls(ngx_conf_t *cf) {
    ngx_http_core_main_conf_t *core = ngx_http_conf_get_module_main_conf(cf, ngx_http_core_module);
    for (ngx_uint_t n = 0; core->ports && n < core->ports->nelts; n++) {
        ngx_array_t *addresses = &((ngx_http_conf_port_t *)core->ports->elts)[n].addrs;
        for (ngx_uint_t k = 0; k < addresses->nelts; k++) {
            if (((ngx_http_conf_addr_t *)addresses->elts)[k].opt.ssl) return true;
        }
    }
    return false;
}

static bool reads(ngx_http_tamis_loc_conf_t *conf, const char *name) {
    tamis_bytes read;
    for (size_t n = 0; tamis_rule_set_host_field(conf->rules->rules, n, &read) == TAMIS_OK; n++) {
        if (read.len == ngx_strlen(name) && ngx_memcmp(read.data, name, read.len) == 0) return true;
    }
    return false;
}

// Supplies the TLS fields that a block's rules read, and then checks that no field is left unset.
char *ngx_http_tamis_complete_fields(ngx_conf_t *cf, ngx_http_tamis_loc_conf_t *conf) {
    bool has_host_fields = tamis_rule_set_host_field(conf->rules->rules, 0, &(tamis_bytes){0}) == TAMIS_OK;
    for (size_t n = 0; has_host_fields && n < sizeof tls_fields / sizeof *tls_fields; n++) {
        const char *name = tls_fields[n].name;
        if (is_supplied(conf, name) || !reads(conf, name) || !ends_tls(cf)) continue;
        if (add_field(cf, conf, name, tls_fields[n].variable, tls_fields[n].true_text)) return NGX_CONF_ERROR;
    }
    static const char *always[] = {"cf.edge.client_port", "cf.edge.server_port", "cf.edge.server_ip"};
    size_t count = sizeof always / sizeof *always, given = conf->fields ? conf->fields->nelts : 0;
    const char **names = ngx_palloc(cf->temp_pool, (count + given) * sizeof *names);
    if (names == NULL) return NGX_CONF_ERROR;
    ngx_memcpy(names, always, sizeof always);
    for (size_t n = 0; n < given; n++) names[count++] = ((ngx_http_tamis_field_t *)conf->fields->elts)[n].name;
    ngx_conf_t at_directive = *cf;
    at_directive.conf_file = &conf->named_at;
    return ngx_http_tamis_checked(&at_directive, tamis_rule_set_check_for_server(conf->rules->rules, names, count));
}

// No bytes for a Unix socket.
static tamis_bytes address_of(struct sockaddr *address) {
    if (address->sa_family == AF_INET) return tamis_slice(&((struct sockaddr_in *)address)->sin_addr, 4);
#if (NGX_HAVE_INET6)
    if (address->sa_family == AF_INET6) {
        struct in6_addr *v6 = &((struct sockaddr_in6 *)address)->sin6_addr;
        return IN6_IS_ADDR_V4MAPPED(v6) ? tamis_slice(v6->s6_addr + 12, 4) : tamis_slice(v6, 16);
    }
#endif
    return tamis_slice(NULL, 0);
}

static bool spells(ngx_str_t text, const char *word) {
    return text.len == ngx_strlen(word) && ngx_strncasecmp(text.data, (u_char *)word, text.len) == 0;
}

// $ssl_client_verify is SUCCESS, NONE, or FAILED and a reason.
static bool is_true(ngx_http_tamis_field_t *it, ngx_str_t text) {
    if (it->true_text) return spells(text, it->true_text);
    static const char *false_texts[] = {"", "0", "false", "off", "no", "NONE", "FAILED"};
    u_char *colon = ngx_strlchr(text.data, text.data + text.len, ':');
    if (colon && spells((ngx_str_t){colon - text.data, text.data}, "FAILED")) return false;
    for (size_t n = 0; n < sizeof false_texts / sizeof *false_texts; n++) {
        if (spells(text, false_texts[n])) return false;
    }
    return true;
}

// A text that is not of the field's type leaves the field as it was.
static tamis_status supply(ngx_http_request_t *r, ngx_http_tamis_field_t *it, tamis_request *request) {
    ngx_str_t text;
    if (ngx_http_complex_value(r, &it->value, &text) != NGX_OK) return TAMIS_OK;
    tamis_value value = tamis_value_bytes(ngx_http_tamis_bytes(text));
    if (it->type == NGX_HTTP_TAMIS_INT) {
        bool negative = text.len > 0 && text.data[0] == '-';
        ngx_int_t number = ngx_atoi(text.data + negative, text.len - negative);
        if (number == NGX_ERROR) return TAMIS_OK;
        value = tamis_value_int(negative ? -number : number);
    } else if (it->type == NGX_HTTP_TAMIS_BOOL) {
        value = tamis_value_bool(is_true(it, text));
    } else if (it->type == NGX_HTTP_TAMIS_IP) {
        ngx_addr_t address;
        if (ngx_parse_addr(r->pool, &address, text.data, text.len) != NGX_OK) return TAMIS_OK;
        value = tamis_value_ip(address_of(address.sockaddr));
    }
    return tamis_request_set_field(request, it->field, value);
}

static tamis_status describe_connection(ngx_http_request_t *r, tamis_request *request) {
    ngx_http_tamis_main_conf_t *main = ngx_http_get_module_main_conf(r, ngx_http_tamis_module);
    ngx_connection_t *c = r->connection;
    tamis_bytes address = address_of(c->sockaddr);
    if (address.len > 0) {
        TRY(tamis_request_set_ip(request, address));
        TRY(tamis_request_set_field(request, main->client_port, tamis_value_int(ngx_inet_get_port(c->sockaddr))));
    }
    if (ngx_connection_local_sockaddr(c, NULL, 0) == NGX_OK && (address = address_of(c->local_sockaddr)).len > 0) {
        in_port_t port = ngx_inet_get_port(c->local_sockaddr);
        TRY(tamis_request_set_field(request, main->server_ip, tamis_value_ip(address)));
        TRY(tamis_request_set_field(request, main->server_port, tamis_value_int(port)));
    }
#if (NGX_SSL || NGX_COMPAT)
    TRY(tamis_request_set_https(request, c->ssl != NULL));
#endif
    return tamis_request_set_time(request, (uint64_t)r->start_sec * 1000 + r->start_msec);
}

static tamis_bytes version_of(ngx_http_request_t *r) {
    switch (r->http_version) {
    case 9: return tamis_str("HTTP/0.9");
    case 2000: return tamis_str("HTTP/2");
    case 3000: return tamis_str("HTTP/3");
    default: return ngx_http_tamis_bytes(r->http_protocol);
    }
}

// The caller frees `*out`, even after a failure.
tamis_status ngx_http_tamis_describe_request(ngx_http_request_t *r, tamis_request **out) {
    ngx_http_tamis_loc_conf_t *conf = ngx_http_get_module_loc_conf(r, ngx_http_tamis_module);
    TRY(tamis_request_new(ngx_http_tamis_bytes(r->method_name), ngx_http_tamis_bytes(r->unparsed_uri), out));
    tamis_request *request = *out;
    TRY(tamis_request_set_version(request, version_of(r)));
    TRY(describe_connection(r, request));

    // nginx goes by a host in the request line and ignores the header, so the rules must too.
    bool names_host = r->host_start && r->host_end;
    if (names_host) {
        TRY(tamis_request_add_header(request, tamis_str("Host"),
                                     tamis_slice(r->host_start, r->host_end - r->host_start)));
    }
    for (ngx_list_part_t *part = &r->headers_in.headers.part; part; part = part->next) {
        for (ngx_table_elt_t *it = part->elts; it < (ngx_table_elt_t *)part->elts + part->nelts; it++) {
            if (names_host && it == r->headers_in.host) continue;
            TRY(tamis_request_add_header(request, ngx_http_tamis_bytes(it->key), ngx_http_tamis_bytes(it->value)));
        }
    }
    for (ngx_uint_t n = 0; conf->fields && n < conf->fields->nelts; n++) {
        TRY(supply(r, (ngx_http_tamis_field_t *)conf->fields->elts + n, request));
    }
    return TAMIS_OK;
}

// The caller frees `*response`, even after a failure.
tamis_status ngx_http_tamis_describe_response(ngx_http_request_t *r, tamis_response **response) {
    ngx_http_headers_out_t *out = &r->headers_out;
    TRY(tamis_response_new(out->status, response));
#if (NGX_HTTP_CACHE)
    // `requests_to_origin` goes by the first such header. The client is not sent it.
    ngx_uint_t cached = r->upstream ? r->upstream->cache_status : 0;
    if (cached == NGX_HTTP_CACHE_HIT || cached == NGX_HTTP_CACHE_UPDATING) {
        TRY(tamis_response_add_header(*response, tamis_str("X-Cache-Status"), tamis_str("HIT")));
    }
#endif
    // nginx keeps these two apart from the list.
    if (out->content_type.len > 0) {
        TRY(tamis_response_add_header(*response, tamis_str("Content-Type"), ngx_http_tamis_bytes(out->content_type)));
    }
    if (out->content_length == NULL && out->content_length_n >= 0) {
        u_char digits[NGX_OFF_T_LEN];
        size_t len = ngx_sprintf(digits, "%O", out->content_length_n) - digits;
        TRY(tamis_response_add_header(*response, tamis_str("Content-Length"), tamis_slice(digits, len)));
    }
    for (ngx_list_part_t *part = &out->headers.part; part; part = part->next) {
        for (ngx_table_elt_t *it = part->elts; it < (ngx_table_elt_t *)part->elts + part->nelts; it++) {
            if (it->hash == 0) continue;
            TRY(tamis_response_add_header(*response, ngx_http_tamis_bytes(it->key), ngx_http_tamis_bytes(it->value)));
        }
    }
    return TAMIS_OK;
}
